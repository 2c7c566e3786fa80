"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hf_cat.errors import CatError
from hf_cat.files.decoding import TextFile
from hf_cat.files.python_objects import records_table
from hf_cat.files.table import MAX_NESTING, Table

_DECODER = json.JSONDecoder(strict=False)  # people type tabs and line breaks into strings
_GAP = re.compile(r"[\s,]*")


def starts_like_json(head: str) -> bool:
    return bool(re.match(r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*(\{\s*"|\[\s*["\d]|"[^\n]*",))', head))


def read_json(text: TextFile) -> Table | Any:
    """A table that streams if there is a value on each line, and else the document's value."""
    if text.file.suffix != ".json" and _is_lines(text):
        return records_table(text.name, lambda: _line_values(text), text.notes)
    document = text.read()
    values, position = [], 0
    while (position := _after_gap(document, position)) < len(document):
        value, position = _decode(document, position, text.name)
        values.append(value)
    return values[0] if len(values) == 1 else values


def _is_lines(text: TextFile) -> bool:
    first = next((line.strip() for line in text.lines() if line.strip()), "")
    try:
        value = _DECODER.decode(first)
    except (ValueError, RecursionError):
        return False
    if isinstance(value, dict):
        return not all(isinstance(item, list | dict) for item in value.values())
    return not (isinstance(value, list) and value and isinstance(value[0], list | dict))


def _line_values(text: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.lines(), 1):
        position = 0
        while (position := _after_gap(line, position)) < len(line):
            value, position = _decode(line.rstrip(), position, text.name, number)
            yield number, value


def _after_gap(document: str, position: int) -> int:
    gap = _GAP.match(document, position)
    return gap.end() if gap else position


def _decode(document: str, start: int, name: str, line: int = 1) -> tuple[Any, int]:
    too_deep = f"{name} nests lists or objects deeper than the limit of {MAX_NESTING}."
    try:
        value, end = _DECODER.raw_decode(document, start)
    except json.JSONDecodeError as error:
        where = f"{name}, line {line + error.lineno - 1}, column {error.colno}"
        raise CatError(f"{where} is not valid JSON: {error.msg}.") from error
    except ValueError as error:  # a number of thousands of digits
        raise CatError(f"{name} is not usable JSON: {error}.") from error
    except RecursionError:
        raise CatError(too_deep) from None
    brackets = document.count("[", start, end) + document.count("{", start, end)
    if brackets > MAX_NESTING and _depth(value) > MAX_NESTING:
        raise CatError(too_deep)
    return value, end


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        depth += 1
        level = [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    return depth
