"""One file, in whichever format its contents show it to be."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager

from hf_cat.errors import CatError
from hf_cat.files.decoding import File, TextFile
from hf_cat.files.delimited import delimited_table
from hf_cat.files.exports import read_text_export
from hf_cat.files.grid import grid_table
from hf_cat.files.json_files import json_tables, starts_like_json
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import class_names
from hf_cat.files.table import Cell, Row, Table, is_blank, listing, unique_names

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)


def file_tables(file: File, options: ReadOptions) -> dict[str, Table]:
    """The file's table, under "train" unless the file names several splits."""
    magic = file.head(4)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return {"train": _sheet_table(file, options)}
    if options.sheet is not None:
        raise CatError(f"--sheet is for workbooks, and {file.name} is not one.")
    if magic == b"PAR1" or file.suffix == ".parquet":
        return {"train": _parquet_table(file)}

    text = TextFile(file, options.encoding)
    head = file.head(65536).decode(text.encoding, "replace").lstrip("\ufeff")
    if not head.strip():
        raise CatError(f"{file.name} is empty.")
    if options.separator is None and (export := read_text_export(text, head)):
        tables = {"train": export}
    elif file.suffix in JSON_SUFFIXES or (options.separator is None and starts_like_json(head)):
        tables = json_tables(text)
    else:
        tables = {"train": delimited_table(text, options)}
    for table in tables.values():
        table.notes += text.notes
    return tables


def _parquet_table(file: File) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    @contextmanager
    def opened() -> Iterator[pq.ParquetFile]:
        try:
            with file.open() as stream:
                yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        except pa.ArrowException as error:
            raise CatError(f"{file.name} is not a readable Parquet file: {error}") from error

    with opened() as parquet:
        schema = parquet.schema_arrow
    columns = unique_names(schema.names)

    def rows() -> Iterator[Row]:
        with opened() as parquet:
            batches = parquet.iter_batches(1024, use_threads=False)
            records = (row for b in batches for row in b.rename_columns(columns).to_pylist())
            yield from enumerate(records, 1)

    described = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    features = described.get("info", {}).get("features", {})
    fields = (field.with_name(name) for field, name in zip(schema, columns, strict=True))
    renamed = pa.schema(fields, schema.metadata)
    return Table(file.name, columns, rows, class_names=class_names(features), schema=renamed)


def _sheet_table(file: File, options: ReadOptions) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.head(-1)))
        if options.sheet is None:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            chosen = [n for n in shown if book.get_sheet_by_name(n).height > 1] or shown[:1]
        else:
            chosen = [_named_sheet(book.sheet_names, str(options.sheet), file.name)]
        sheets = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in chosen}
    except CalamineError as error:
        raise CatError(f"{file.name} is not a readable xlsx, xls or ods file: {error}.") from error

    # A cover page or a sheet of notes is no rival to a sheet that has a table.
    tabular = [n for n, rows in sheets.items() if sum(_is_wide(row) for row in rows[:50]) > 1]
    candidates = tabular or chosen
    if len(candidates) != 1:
        raise CatError(f"{file.name} has sheets {listing(candidates)}. Choose one with --sheet.")
    name = candidates[0]
    notes = [f"Read sheet {name!r}; --sheet chooses another."] if len(chosen) > 1 else []
    rows = [[_as_shown(cell) for cell in row] for row in sheets[name]]
    return grid_table(file.name, lambda: enumerate(rows, 1), options, notes)


def _named_sheet(sheets: list[str], wanted: str, name: str) -> str:
    known = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    known |= {sheet.strip().casefold(): sheet for sheet in sheets}
    if (key := wanted.strip().casefold()) not in known:
        raise CatError(f"{name} has no sheet {wanted!r}. Give --sheet one of {listing(sheets)}.")
    return known[key]


def _is_wide(row: list[Cell]) -> bool:
    return sum(not is_blank(cell) for cell in row) > 1


def _as_shown(cell: Cell) -> Cell:
    """Workbooks keep every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
