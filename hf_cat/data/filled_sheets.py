"""A sheet from `suggest` or `label` that is read beside the file that its rows came from."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.inputs import input_files
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source
from hf_cat.files.sources import open_tables
from hf_cat.files.table import Table


def with_sheets_read(sources: Sequence[Source], options: ReadOptions) -> Sequence[Source]:
    """The sources, with each sheet after the first of them opened as a table.

    --sheet, --separator, --encoding and --no-header describe the user's own file. They would
    garble a sheet, which has the layout that hf_cat gave it.
    """
    if replace(options, sheet=None, separator=None, encoding=None, header=None) == options:
        return sources
    later = (_opened_sheet(source, options.encoding) or source for source in sources[1:])
    return [*sources[:1], *later]


def _opened_sheet(source: Source, encoding: str | None) -> Table | None:
    if not any(isinstance(path, Path) and path.is_file() for path in input_files(source)):
        return None  # a pipe can be read only once
    for one in ("utf-8", encoding):  # a spreadsheet may have saved it as it did the user's file
        with suppress(CatError):
            table = open_tables(source, ReadOptions(encoding=one)).get("train")
            if table is None or names.PICKED not in table.columns:
                return None
            deque(table.rows(), maxlen=0)  # a wrong encoding may show only in a late row
            return table
    return None
