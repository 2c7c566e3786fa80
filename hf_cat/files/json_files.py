"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from hf_cat.errors import CatError
from hf_cat.files.decoding import TextFile
from hf_cat.files.exports.chat import is_chat
from hf_cat.files.python_objects import object_tables, records_table
from hf_cat.files.table import Cell, Table

MAX_NESTING = 100
_DECODER = json.JSONDecoder(strict=False)  # people type tabs and line breaks into strings
_VALUE_START = re.compile(r"[^\s,]")


def starts_like_json(head: str) -> bool:
    return bool(re.match(r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*(\{\s*"|\[\s*["\d]|"[^\n]*",))', head))


def json_tables(text: TextFile, sheet: str | None) -> dict[str, Table]:
    """A table that streams if there is a value on each line, and else those of the document."""

    def line_values() -> Iterator[tuple[int, Cell]]:
        for number, line in enumerate(text.lines(), 1):
            yield from ((number, value) for value in _values(line.rstrip(), text.name, number))

    if text.file.suffix != ".json" and sheet is None and _is_lines(text):
        return {"train": records_table(text.name, line_values)}
    values = list(_values(text.read(), text.name))
    return object_tables(values[0] if len(values) == 1 else values, text.name, sheet)


def _is_lines(text: TextFile) -> bool:
    lines = list(islice(filter(str.strip, text.lines()), 2))
    try:
        value = _DECODER.decode(lines[0])
    except (ValueError, RecursionError, IndexError):
        return False
    if isinstance(value, dict) and is_chat(value):
        return True
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [0]
    return len(lines) > 1 or not all(isinstance(item, list | dict) for item in items)


def _values(document: str, name: str, line: int = 1) -> Iterator[Cell]:
    too_deep = f"{name} nests lists or objects deeper than the limit of {MAX_NESTING}."
    end = 0
    while start := _VALUE_START.search(document, end):
        try:
            value, end = _DECODER.raw_decode(document, start.start())
        except json.JSONDecodeError as error:
            where = f"{name}, line {line + error.lineno - 1}, column {error.colno}"
            raise CatError(f"{where} is not valid JSON: {error.msg}.") from error
        except ValueError as error:  # a number of thousands of digits
            raise CatError(f"{name} is not usable JSON: {error}.") from error
        except RecursionError:
            raise CatError(too_deep) from None
        if _depth(value) > MAX_NESTING:
            raise CatError(too_deep)
        yield value


def _depth(value: Cell) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        depth += 1
        level = [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    return depth
