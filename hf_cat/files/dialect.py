"""Lines to cells: by the `csv` module, and one line at a time where a quote breaks its rules."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from hf_cat.files.attached_labels import Side, split_label
from hf_cat.files.limits import MAX_CELL_CHARACTERS

NO_SEPARATOR = "\uffff"  # a noncharacter, so that a line is one cell


class Parsed(NamedTuple):
    number: int
    lines: list[str]
    cells: list[str]
    broken: bool = False  # a quote opens a cell that none closes by the rules


class Dialect(NamedTuple):
    """The arguments of `csv.reader`, and for lines that split only once, the label's side."""

    delimiter: str
    quotechar: str = '"'
    escapechar: str | None = None
    skipinitialspace: bool = False
    label_side: Side | None = None

    def parse(self, lines: Iterable[str], literal_width: int = 0) -> Iterator[Parsed]:
        """Quotes are plain text in a line that has `literal_width` cells that way."""
        if len(self.delimiter) > 1 or self.label_side:  # which `csv` cannot do
            split = self.split if self.label_side else self._loosely
            yield from (Parsed(at, [each], split(each)) for at, each in enumerate(lines, 1))
            return
        # Above the limit on cells, so that a long one is refused and never taken for a stray quote.
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_CELL_CHARACTERS))
        settings = self._asdict()
        del settings["label_side"]
        rules = csv.reader((), strict=True, **settings).dialect
        source, number, retry = iter(lines), 1, ""
        while line := retry or next(source, ""):
            taken, cells, retry = [line], self.split(line), ""
            try:
                if self.quotechar in line and len(cells) != literal_width:
                    cells = next(csv.reader(chain([line], _recorded(source, taken)), rules))
                yield Parsed(number, taken, cells)
            except csv.Error:
                # Only the line where the row failed may start another, which keeps this linear.
                retry = taken.pop() if len(taken) > 1 else ""
                for at, each in enumerate(taken, number):
                    yield Parsed(at, [each], self._loosely(each), broken=self.quotechar in each)
            number += len(taken)

    def split(self, line: str) -> list[str]:
        if not line.strip("\r\n "):
            return []
        if self.label_side is None:
            return line.rstrip("\r\n").split(self.delimiter)
        text, label = split_label(line.strip(), self.delimiter, self.label_side)
        return [text, label] if self.label_side == "end" else [label, text]

    def unquoted(self, row: Parsed) -> list[str]:
        """The row's cells, with a lone quote standing for each that is quoted."""
        quote = self.quotechar
        return self.split(re.sub(f"(?>{quote}[^{quote}]*+{quote})++", quote, "".join(row.lines)))

    def _loosely(self, line: str) -> list[str]:
        """Quotes wrap a cell only where they stand at both of its ends."""
        mark, quote = re.escape(self.delimiter), self.quotechar
        wrapped = f"{quote}((?>[^{quote}]|{quote}(?!{mark}|$))*+)({quote}?)"
        cells = re.findall(f"(?:^|{mark})(?:{wrapped}|((?>(?!{mark}).)*+))", line.rstrip("\r\n"))
        if quote not in line or any(inner and not closed for inner, closed, _ in cells):
            return self.split(line)
        return [inner.replace(quote * 2, quote) or bare for inner, _, bare in cells]


def _recorded(lines: Iterator[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line
