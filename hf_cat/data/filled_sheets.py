"""A sheet from `suggest` or `label` that is read beside the file that its rows came from."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hf_cat.data.collection import Sources, as_sources
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.inputs import input_files
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source
from hf_cat.files.sources import open_tables
from hf_cat.files.table import Record


def with_sheets_read(data: Source, options: ReadOptions) -> Sources:
    """The sources, with each sheet after the first of them as its rows.

    --sheet, --separator, --encoding and --no-header describe the user's own file. They would
    garble a sheet, which has the layout that hf_cat gave it.
    """
    sources = as_sources(data)
    if replace(options, sheet=None, separator=None, encoding=None, header=None) == options:
        return sources
    read = [*sources[:1]]
    for source in sources[1:]:
        if rows := _sheet_rows(source, options.encoding):
            read.append(rows if options.sheet is None else {options.sheet: rows})
        else:
            read.append(source)
    return Sources(read)


def _sheet_rows(source: Source, encoding: str | None) -> list[Record] | None:
    if not any(isinstance(path, Path) and path.is_file() for path in input_files(source)):
        return None  # a pipe can be read only once
    for one in ("utf-8", encoding):  # a spreadsheet may have saved it as it did the user's file
        with suppress(CatError):
            table = open_tables(source, ReadOptions(encoding=one)).get("train")
            if table is None or names.PICKED not in table.columns:
                return None
            return [record for _, record in table.rows() if record]
    return None
