"""TREC question classification: `COARSE:fine` and then the question."""

import re
from collections.abc import Iterator

from hf_cat.errors import CatError
from hf_cat.files.decoding import TextFile
from hf_cat.files.table import Row, Table

_LINE = re.compile(r"(?P<label>(?P<coarse>[A-Z_]++):[a-z_]++) (?P<text>.*)")


def read(text: TextFile, lines: list[str]) -> Table | None:
    matches = sum(bool(_LINE.match(line)) for line in lines)
    if matches < (1 if text.file.suffix == ".label" else max(3, 0.9 * len(lines))):
        return None

    def rows() -> Iterator[Row]:
        for number, line in enumerate(map(str.strip, text.lines()), 1):
            match = _LINE.match(line)
            if line and not match:
                raise CatError(
                    f"{text.name}, line {number} does not start with COARSE:fine, as TREC's "
                    "lines do. Correct it, or pass --separator none for one text a line."
                )
            yield number, match.groupdict() if match else {}

    note = "Read as TREC labels, COARSE:fine. --label-column coarse takes the first part alone."
    return Table(text.name, ["text", "label", "coarse"], rows, typed=False, notes=[note])
