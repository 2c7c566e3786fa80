"""fastText: a text a line, with words such as `__label__spam` before or after it."""

import re
from collections.abc import Iterable, Iterator

from hf_cat.files import names
from hf_cat.files.decoding import TextFile
from hf_cat.files.dialect import NO_SEPARATOR, Dialect
from hf_cat.files.exports.common import single_labels
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Row, Table, is_blank

_PREFIX = "__label__"
_NOTE = "Read as fastText: the labels are the words that start with __label__."
_MARKS = ",\t;|"
_LABEL = re.compile(r"(?<![^\s,;|])__label__((?>(?![,;|]__label__)\S)++)(?:[,;|]|\s++,\s|\s*+)")


def read(text: TextFile, lines: list[str]) -> Table | None:
    lines = [line for _, line in _unquoted(f"{line}\n" for line in lines)]
    labelled = [line for line in lines if _has_label(line)]
    if not labelled or lines[0].lstrip().startswith(("{", "[")):
        return None
    mark = next((mark for mark in _MARKS if _ends_labels(mark, labelled)), None)
    first = re.split(f"[{_MARKS}]", lines[0])
    is_header = any(map(names.is_familiar, first)) or (mark and mark in lines[0])
    if is_header and _PREFIX not in lines[0]:
        return None

    if mark and len(labelled) > 2:  # as many further cells on each line make a table
        counts = {line.count(mark) - line.count(mark + _PREFIX) for line in labelled}
        if len(counts) == 1 and min(counts) > 1 and not any('"' in line for line in labelled):
            return None

    def rows() -> Iterator[Row]:
        for number, line in _unquoted(text.lines()):
            labels, words = _parse(line, mark)
            label = labels if len(labels) > 1 else next(iter(labels), None)
            yield number, {"text": words, "label": label} if line else {}

    return Table(text.name, ["text", "label"], rows, typed=False, notes=[_NOTE])


def read_column(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    """fastText that has been through a spreadsheet, and has its labels in a column with no name."""
    for column in filter(names.is_made_up, table.columns):
        cells = [row[column] for row in sample if not is_blank(row.get(column))]
        if sum(bool(_labels_in(cell)) for cell in cells) > len(cells) / 2:
            break
    else:
        return None

    def labels(row: Record) -> Record:
        return {column: _labels_in(row.get(column)) or row.get(column)}

    table.notes.append(_NOTE)
    return single_labels(table.with_cells([], labels), [column], options)


def _unquoted(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """doccano writes each line as a CSV cell: the labels, a space, the text, then any comments."""
    for row in Dialect(NO_SEPARATOR).parse(lines):
        is_quoted = row.lines[0].startswith((f'"{_PREFIX}', '" ')) and not row.broken
        for number, line in enumerate(row.cells if is_quoted else row.lines, row.number):
            yield number, line.partition(" __comment__")[0].strip()


def _labels_in(cell: Cell) -> list[str]:
    words = str(cell).split()
    is_labels = all(word.lower().startswith(_PREFIX) for word in words)
    return [word[len(_PREFIX) :] for word in words] if is_labels else []


def _has_label(line: str) -> bool:
    words = re.split(r"[\s,;|]+", line.strip())
    return words[0].startswith(_PREFIX) or words[-1].startswith(_PREFIX)


def _ends_labels(mark: str, lines: list[str]) -> bool:
    """Whether this follows the labels on every line, and is not just part of one class's name."""
    heads = [line.partition(mark)[0] for line in lines if mark in line]
    bare = sum(all(word.startswith(_PREFIX) for word in head.split(" ")) for head in heads)
    return len(heads) == len(lines) and bare > len(lines) / 2


def _parse(line: str, mark: str | None) -> tuple[list[str], str]:
    labels = []
    if mark and line.startswith(_PREFIX) and mark in line:
        head, _, line = line.partition(mark)
        labels = [label.strip() for label in head.split(_PREFIX)[1:]]
    labels += [label.rstrip(",") for label in _LABEL.findall(line)]
    words = _LABEL.sub("", line).strip()
    if not mark and _PREFIX in line and not line.endswith(words):  # the labels follow the text
        words, mark = words.rstrip(_MARKS), words[-1:] if words.endswith(tuple(_MARKS)) else None
    inner = words[1:-1]
    if mark and mark != "\t" and words == f'"{inner}"' and '"' not in inner.replace('""', ""):
        words = inner.replace('""', '"')  # a spreadsheet has quoted it
    return labels, words
