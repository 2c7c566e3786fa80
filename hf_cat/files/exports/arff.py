"""Weka's ARFF: a line for each attribute, then rows with backslash escapes."""

import re
from collections.abc import Iterator

from hf_cat.errors import CatError
from hf_cat.files.decoding import TextFile
from hf_cat.files.table import Row, Table, unique_names

_QUOTED = r"""'(?>[^'\\]|\\.)*+'|"(?>[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)", re.IGNORECASE)
_VALUE = re.compile(rf""" *+({_QUOTED}|(?!['"])[^,\t]*+) *+(?:[,\t]|$)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read(text: TextFile, lines: list[str]) -> Table | None:
    start = [line.lstrip().lower() for line in lines if not line.lstrip().startswith("%")][:2]
    if [line.split()[0] for line in start] != ["@relation", "@attribute"]:
        return None
    names, data_line = [], 0
    for data_line, line in _content(text):  # noqa: B007
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            names.append(_unquoted(attribute[1]))
    columns = unique_names(names)

    def rows() -> Iterator[Row]:
        for number, line in _content(text):
            if number > data_line:
                values = _values(line)
                if line.startswith("{") or len(values) != len(columns):
                    raise CatError(
                        f"{text.name}, line {number} is not a plain ARFF row of {len(columns)} "
                        "values. Sparse and weighted rows are not read: save it from Weka as CSV."
                    )
                yield number, dict(zip(columns, values, strict=True))

    return Table(text.name, columns, rows, typed=False, notes=["Read as Weka's ARFF."])


def _content(text: TextFile) -> Iterator[tuple[int, str]]:
    lines = enumerate(map(str.strip, text.lines()), 1)
    return ((number, line) for number, line in lines if line and not line.startswith("%"))


def _values(line: str) -> list[str | None]:
    """The row's values, or none at all if a quote is left open."""
    values, position = [], 0
    while position < len(line):
        if not (value := _VALUE.match(line, position)):
            return []
        values.append(_unquoted(value[1].strip()))
        position = value.end()
    return values


def _unquoted(value: str) -> str | None:
    if not value.startswith(("'", '"')):
        return None if value == "?" else value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
