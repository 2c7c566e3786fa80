"""Rows as JSON, from which the cells of a Parquet file or a workbook return with their types."""

import json
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from hf_cat.files.table import Cell, Record

MARK = "hf_cat type"
# To JSON, and back. A datetime is a date too, so it comes first.
KINDS: dict[type, tuple[Callable[[Any], object], Callable[[Any], Cell]]] = {
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (timedelta.total_seconds, lambda seconds: timedelta(seconds=seconds)),
    Decimal: (str, Decimal),
    bytes: (bytes.hex, bytes.fromhex),
}


def dump_rows(rows: list[Record]) -> str:
    return json.dumps(rows, default=_marked)


def load_rows(text: str) -> list[Record]:
    return json.loads(text, object_hook=_restored)


def _marked(cell: Cell) -> object:
    for kind, (write, _) in KINDS.items():
        if isinstance(cell, kind):
            return {MARK: kind.__name__, "value": write(cell)}
    return str(cell)


def _restored(found: Record) -> Cell:
    for kind, (_, read) in KINDS.items():
        if found.get(MARK) == kind.__name__:
            return read(found["value"])
    return found
