"""Splitting lines into cells, in files that follow the CSV rules and in those that nearly do."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from hf_cat.files.table import MAX_CELL_CHARACTERS, is_number

NO_SEPARATOR = "\uffff"  # a noncharacter, so that a line is one cell


class Parsed(NamedTuple):
    line: int
    cells: list[str]
    quoted: bool = False  # a cell is wrapped in quotes by the rules
    stray: bool = False  # a quote is there against the rules


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    width: int | None = None
    literal: bool = False  # quotes are text wherever the line has the right width that way
    repeated: frozenset[tuple[int, str]] = frozenset()  # (column, value): labels, most likely

    def parse(self, lines: Iterable[str]) -> Iterator[Parsed]:
        # Above the limit on cells, so that a long one is refused and never taken for a stray quote.
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_CELL_CHARACTERS))
        source = iter(lines)
        returned: deque[str] = deque()

        def next_line() -> str | None:
            return returned.popleft() if returned else next(source, None)

        def continuation(taken: list[str]) -> Iterator[str]:
            yield taken[0]
            while (line := next_line()) is not None:
                taken.append(line)
                yield line

        number = 1
        while (line := next_line()) is not None:
            taken, cells = [line], self._split(line)
            if self.quote not in line or (self.literal and len(cells) == self.width):
                yield Parsed(number, cells if line.strip("\r\n ") else [])
            elif (strict := self._strictly(continuation(taken))) and not self._are_rows(taken):
                quoted = any(cell.lstrip(" ").startswith(self.quote) for cell in cells)
                yield Parsed(number, strict, quoted=quoted, stray=not quoted)
                number += len(taken) - 1
            else:
                returned.extendleft(reversed(taken[1:]))
                yield Parsed(number, self._leniently(line), stray=True)
            number += 1

    def _split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.separator)

    def _strictly(self, lines: Iterator[str]) -> list[str] | None:
        first = next(lines)
        spaced = f"{self.separator} {self.quote}" in first and self.separator not in " \t"
        reader = csv.reader(
            chain([first], lines),
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=spaced,
            strict=True,
        )
        try:
            return next(reader)
        except csv.Error:
            return None

    def _leniently(self, line: str) -> list[str]:
        """Quotes wrap a cell only where they stand at both of its ends."""
        separator, quote = re.escape(self.separator), self.quote
        wrapped = f"{quote}((?:{quote * 2}|.)*?){quote} *(?={separator}|$)"
        cells = re.findall(f"(?:^|{separator})(?:{wrapped}|([^{separator}]*))", line.rstrip("\r\n"))
        return [inner.replace(quote * 2, quote) or bare for inner, bare in cells]

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether two stray quotes only happen to enclose these lines, each a row of its own."""
        rows = [self._split(line) for line in lines if line.strip()]
        if len(rows) < 2 or any(len(row) != self.width for row in rows):
            return False
        return any(
            all((i, cell) in self.repeated or is_number(cell) for cell in column)
            for i, column in enumerate(zip(*rows, strict=True))
        )
