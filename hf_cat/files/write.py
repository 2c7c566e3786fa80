"""Rows to a file, streamed, in the format that its name asks for."""

import csv
import gzip
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple
from unicodedata import east_asian_width

from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file
from hf_cat.files.inputs import Inputs
from hf_cat.files.table import Cell, Record, as_text, finite, is_number

if TYPE_CHECKING:
    import pyarrow
    from xlsxwriter.workbook import Workbook, Worksheet

_TEXT_FORMATS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARACTERS = 1_048_576, 16_384, 32_767
_MIN_WIDTH, _MAX_WIDTH = 8, 80  # of a column in xlsx, in characters

Rows = Iterable[list[Cell]]
Choices = Mapping[str, list[str]]  # for a column, what its drop-down offers in a workbook


class Origin(NamedTuple):
    """What an output's rows were made from."""

    inputs: Inputs = ()
    schema: "pyarrow.Schema | None" = None  # if they were read from Parquet
    # For new columns, whose type must not depend on the rows, which may all be undecided.
    typical: Mapping[str, list[Cell]] | None = None


NO_ORIGIN = Origin()


def write_rows(
    path: Path | None,
    columns: list[str],
    rows: Iterable[Record],
    overwrite: bool = True,
    choices: Choices | None = None,
    origin: Origin = NO_ORIGIN,
) -> int:
    """Write the file whole or not at all, and count its rows. None is JSON Lines on stdout."""
    count = 0

    def cells() -> Iterator[list[Cell]]:
        nonlocal count
        for row in rows:
            count += 1
            yield list(map(row.get, columns))

    if path is None:
        unicode = (sys.stdout.encoding or "").lower() == "utf-8"
        sys.stdout.writelines(f"{line}\n" for line in _objects(columns, cells(), unicode))
        return count
    suffix = check_format(path)
    with atomic_file(path, overwrite=overwrite) as draft:
        if suffix == ".parquet":
            from hf_cat.files.parquet_output import write_parquet  # pyarrow is slow to import

            write_parquet(
                draft, columns, cells(), origin.schema, origin.inputs, origin.typical or {}
            )
        elif suffix == ".xlsx":
            _write_xlsx(draft, columns, cells(), choices or {})
        else:
            opener = gzip.open if str(path).lower().endswith(".gz") else open
            with opener(draft, "wt", encoding="utf-8", errors="replace", newline="") as stream:
                _write_text(stream, suffix, columns, cells())
    return count


def escape_formula(cell: Cell) -> str:
    """A cell of a CSV file, with an apostrophe before what a spreadsheet would run."""
    text = cell if type(cell) is str else as_text(cell)
    return f"'{text}" if text and not text[0].isalnum() and _needs_escape(text) else text


def unescape_formula(text: str) -> str:
    """The text that `escape_formula` was given."""
    return text.removeprefix("'") if _needs_escape(text) else text


def _needs_escape(text: str) -> bool:
    """A text that looks escaped already gets another apostrophe, so that it keeps its own."""
    bare = text.lstrip("'")
    return bool(_FORMULA.match(bare)) and not is_number(bare)


def has_format(path: Path) -> bool:
    name = Path(path).name.lower()
    return name.endswith((".parquet", ".xlsx")) or name.removesuffix(".gz").endswith(_TEXT_FORMATS)


def check_format(path: Path) -> str:
    """The suffix that says the format. A name that says no known one is refused."""
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix and has_format(path):
        return suffix
    raise CatError(
        f"The name {path} says no format that can be written. End it in .csv, .tsv, .jsonl or "
        ".json (each with or without .gz), .parquet or .xlsx."
    )


def check_fits(path: Path, rows: Iterable[tuple[int, Record]]) -> None:
    """For a file that will be written only after long work."""
    if check_format(path) == ".xlsx":
        for number, record in rows:
            if any(len(as_text(cell)) > _XLSX_CHARACTERS for cell in record.values()):
                raise _too_large_for_xlsx(number)


def _too_large_for_xlsx(row: int) -> CatError:
    return CatError(
        f"Row {row:,} does not fit in xlsx, which holds {_XLSX_ROWS:,} rows and "
        f"{_XLSX_CHARACTERS:,} characters a cell. Write .csv or .parquet instead."
    )


def _write_text(stream: IO[str], suffix: str, columns: list[str], rows: Rows) -> None:
    if suffix in (".csv", ".tsv"):
        writer = csv.writer(stream, delimiter="," if suffix == ".csv" else "\t")
        writer.writerow(map(escape_formula, columns))
        writer.writerows(map(escape_formula, row) for row in rows)
    elif suffix == ".json":
        stream.write("[")
        for position, line in enumerate(_objects(columns, rows)):
            stream.write(f"{',' if position else ''}\n{line}")
        stream.write("\n]\n")
    else:
        stream.writelines(f"{line}\n" for line in _objects(columns, rows))


def _objects(columns: list[str], rows: Rows, unicode: bool = True) -> Iterator[str]:
    for row in rows:
        record = dict(zip(columns, map(finite, row), strict=True))
        line = json.dumps(record, ensure_ascii=not unicode, default=str)
        # Escaped, since many readers end a line at the first three and UTF-8 lacks the rest.
        yield re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda odd: json.dumps(odd[0])[1:-1], line)


def _write_xlsx(path: Path, columns: list[str], rows: Rows, choices: Choices) -> None:
    import xlsxwriter

    settings = {"constant_memory": True, "tmpdir": str(path.parent), "remove_timezone": True}
    book = xlsxwriter.Workbook(path, settings)
    sheet = book.add_worksheet()
    top = {"valign": "top"}
    heading = book.add_format(top | {"bold": True, "bottom": 1, "text_wrap": True})
    wrapped, plain = book.add_format(top | {"text_wrap": True}), book.add_format(top)
    day = book.add_format(top | {"num_format": "yyyy-mm-dd"})
    moment = book.add_format(top | {"num_format": "yyyy-mm-dd hh:mm:ss"})
    widths = [0] * len(columns)

    def write(number: int, row: list[Cell]) -> None:
        for position, cell in enumerate(row):
            text = as_text(cell).encode(errors="replace").decode()
            if number >= _XLSX_ROWS or position >= _XLSX_COLUMNS or len(text) > _XLSX_CHARACTERS:
                raise _too_large_for_xlsx(number)
            if not text:
                continue
            widths[position] = max(widths[position], _display_width(text))
            if isinstance(cell, date) and cell.year >= 1900:
                sheet.write_datetime(number, position, cell, day if type(cell) is date else moment)
            elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
                sheet.write(number, position, cell, plain)  # longer ids would lose digits
            elif text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take this for its own markup and write it unescaped.
                sheet.write_rich_string(number, position, "<", "r", text[2:], wrapped)
            else:
                sheet.write_string(number, position, text, wrapped if number else heading)

    try:
        write(number := 0, columns)
        for number, row in enumerate(rows, 1):
            write(number, row)
        for name, values in choices.items():
            position = columns.index(name)
            widths[position] = max([widths[position], *map(_display_width, values)])
            _add_drop_down(book, sheet, position, number, values)
        sheet.freeze_panes(1, 0)
        for position, width in enumerate(widths):
            sheet.set_column(position, position, min(max(width + 2, _MIN_WIDTH), _MAX_WIDTH))
    finally:
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from error


def _add_drop_down(
    book: "Workbook", sheet: "Worksheet", column: int, rows: int, values: list[str]
) -> None:
    """From a hidden sheet, since a list that is written in place holds only 255 characters."""
    if rows and values:
        source = book.add_worksheet()
        source.hide()
        for row, value in enumerate(values):
            source.write_string(row, 0, value)
        cells = f"={source.name}!$A$1:$A${len(values)}"
        # Any other value is welcome too: a new class, or several.
        rule = {"validate": "list", "source": cells, "show_error": False}
        sheet.data_validation(1, column, rows, column, rule)


def _display_width(text: str) -> int:
    start = text[:_MAX_WIDTH]
    wide = 0 if start.isascii() else sum(east_asian_width(letter) in "WF" for letter in start)
    return len(start) + wide
