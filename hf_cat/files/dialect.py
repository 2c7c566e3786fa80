"""Lines to cells: by the `csv` module, and one line at a time where a quote breaks its rules."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from hf_cat.files.decoding import MAX_CELL_CHARACTERS

NO_SEPARATOR = "\uffff"  # a noncharacter, so that a line is one cell


class Parsed(NamedTuple):
    number: int
    lines: list[str]
    cells: list[str]
    broken: bool = False  # a quote opens a cell that none closes by the rules


class Dialect(NamedTuple):
    """The arguments of `csv.reader`."""

    delimiter: str
    quotechar: str = '"'
    escapechar: str | None = None
    skipinitialspace: bool = False

    def parse(self, lines: Iterable[str], literal_width: int = 0) -> Iterator[Parsed]:
        """Quotes are plain text in a line that has `literal_width` cells that way."""
        # Above the limit on cells, so that a long one is refused and never taken for a stray quote.
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_CELL_CHARACTERS))
        settings: dict[str, Any] = {"strict": True, **self._asdict()}
        source, number, retry = iter(lines), 1, ""
        while line := retry or next(source, ""):
            taken, cells, retry = [line], self.split(line), ""
            try:
                if self.quotechar in line and len(cells) != literal_width:
                    cells = next(csv.reader(chain([line], _recorded(source, taken)), **settings))
                yield Parsed(number, taken, cells)
            except csv.Error:
                # Only the line where the row failed may start another, which keeps this linear.
                retry = taken.pop() if len(taken) > 1 else ""
                for at, each in enumerate(taken, number):
                    yield Parsed(at, [each], self._loosely(each), broken=self.quotechar in each)
            number += len(taken)

    def split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.delimiter) if line.strip("\r\n ") else []

    def _loosely(self, line: str) -> list[str]:
        """Quotes wrap a cell only where they stand at both of its ends."""
        mark, quote = re.escape(self.delimiter), self.quotechar
        wrapped = f"{quote}((?:[^{quote}]|{quote}(?!{mark}|$))*+)({quote}?)"
        cells = re.findall(f"(?:^|{mark})(?:{wrapped}|([^{mark}]*+))", line.rstrip("\r\n"))
        if quote not in line or any(inner and not closed for inner, closed, _ in cells):
            return self.split(line)
        return [inner.replace(quote * 2, quote) or bare for inner, _, bare in cells]


def _recorded(lines: Iterator[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line
