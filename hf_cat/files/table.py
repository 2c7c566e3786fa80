"""The one shape that every source takes before its columns mean anything."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import pyarrow

SAMPLE_ROWS = 2_000  # what dialects, headers and columns are inferred from

Cell = Any  # as its source gives it: text, a number, a date, nested lists and dicts
Record = dict[str, Cell]
Row = tuple[int, Record]  # with the number under which a person finds it; {} is an empty line

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
# Only a decimal part after another mark shows that this one groups thousands.
_GROUPED_NUMBER = re.compile(r"[-+−]?\d{1,3}([.,'\s])\d{3}(\1\d{3})*(?!\1)[.,]\d+")


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: Callable[[], Iterator[Row]]  # each call streams the source again
    typed: bool = True  # False where 1 and "1" are written alike
    notes: list[str] = field(default_factory=list)
    class_names: dict[str, list[str]] = field(default_factory=dict)  # of ClassLabel columns
    schema: "pyarrow.Schema | None" = None  # of a Parquet file, so that an output can keep it

    def with_cells(self, columns: Iterable[str], cells: Callable[[Record], Record]) -> Self:
        """With these columns too, and each row updated with its `cells`."""

        def rows() -> Iterator[Row]:
            return ((number, record and record | cells(record)) for number, record in self.rows())

        return replace(self, columns=list(dict.fromkeys([*self.columns, *columns])), rows=rows)


def is_blank(cell: Cell) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and cell != cell)


def is_number(cell: Cell) -> bool:
    text = str(cell).strip()
    return bool(_NUMBER.fullmatch(text) or _GROUPED_NUMBER.fullmatch(text))


def as_number(cell: Cell) -> float:
    """The value of a cell that `is_number`."""
    text = str(cell).strip()
    if grouped := _GROUPED_NUMBER.fullmatch(text):
        text = text.replace(grouped[1], "")
    return float(text.replace(",", ".").replace("−", "-"))


def finite(cell: Cell) -> Cell:
    """None in place of NaN or infinity, which JSON and spreadsheets lack."""
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def as_text(cell: Cell) -> str:
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if finite(cell) is None else str(cell)


def whole_characters(text: str) -> str:
    """A cut-off export can leave half an emoji, which no tokenizer accepts."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def free_name(name: str, taken: Iterable[str]) -> str:
    """`name`, or else `name_2`, `name_3`...: the first that is not taken, in any case."""
    folded = {other.casefold() for other in taken}
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(free for free in names if free.casefold() not in folded)


def unique_names(header: Iterable[object]) -> list[str]:
    names: dict[str, None] = {}
    suffixes: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for number, cell in enumerate(header, 1):
        name = stem = f"column_{number}" if is_blank(cell) else str(cell).strip()
        while name in names:
            name = f"{stem}_{next(suffixes[stem])}"
        names[name] = None
    return list(names)


def listing(values: Iterable[object], limit: int = 10) -> str:
    """Values as a message shows them."""
    shown = [repr(value) if len(repr(value)) < 60 else f"{repr(value)[:56]}..." for value in values]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more
