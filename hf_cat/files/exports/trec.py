"""TREC question classification: `COARSE:fine` and then the question."""

import re
from collections.abc import Iterator

from hf_cat.errors import CatError
from hf_cat.files.decoding import TextFile
from hf_cat.files.table import Row, Table

_LINE = re.compile(r"(?P<label>(?P<coarse>[A-Z_]++):[a-z_]++) (?P<text>.*)")


def read(text: TextFile, lines: list[str]) -> Table | None:
    labels = [match["label"] for match in map(_LINE.match, lines) if match]
    # Lines of a log, such as "ERROR:disk is full", start alike but their first words seldom recur.
    is_usual = len(labels) >= max(3, 0.9 * len(lines), 2 * len(set(labels)))
    if not (labels and text.file.suffix == ".label") and not is_usual:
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
