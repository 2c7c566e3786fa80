"""Dotted paths into nested cells, such as `annotations.0.result.choice`."""

import re
import shlex
from collections.abc import Iterator, Sequence

from hf_cat.data.labelled import TrainedColumns
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Table, is_blank

_MAX_PATHS, _MAX_PATH_CHARACTERS, _MAX_ITEMS, _MAX_FLAGS_SHOWN = 200, 200, 4, 3


def with_paths(table: Table, options: ReadOptions, trained: TrainedColumns) -> Table:
    """The table, with one more column for each wanted name that is a path into its cells."""
    known, names = set(table.columns), (*options.named_columns, *trained.texts, *trained.labels)
    steps = {n: n.replace("[", ".").replace("]", "").split(".") for n in names if n not in known}
    paths = {
        name: keys
        for name, keys in steps.items()
        if keys[0] in known and any(_follow(record, keys) is not None for _, record in table.rows())
    }
    if not paths:
        return table
    return table.with_cells(paths, lambda row: {name: _follow(row, paths[name]) for name in paths})


def has_objects(cell: Cell) -> bool:
    return isinstance(cell, dict) or (isinstance(cell, list) and dict in map(type, cell))


def nested_cells(records: list[Record]) -> dict[str, list[Cell]]:
    """Each path into these rows' objects, with the filled cells that it leads to."""
    found: dict[str, list[Cell]] = {}
    for record in records:
        for name, cell in record.items():
            for path, value in _leaves(name, cell) if has_objects(cell) else ():
                is_listed = path in found or len(found) < _MAX_PATHS
                if is_listed and not is_blank(value) and value != []:
                    found.setdefault(path, []).append(value)
    return found


def path_advice(flag: str, column: str, cell: Cell) -> str:
    paths = list(nested_cells([{column: cell}]))
    if not paths:
        return f"Give {flag} another column."
    return f"Name a part of it, as in {as_flags(flag, paths)}."


def as_flags(flag: str, columns: Sequence[str]) -> str:
    """The first few columns, each as a person would type it."""
    return " or ".join(f"{flag} {shlex.quote(name)}" for name in columns[:_MAX_FLAGS_SHOWN])


def _leaves(path: str, cell: Cell) -> Iterator[tuple[str, Cell]]:
    if not has_objects(cell):
        yield path, cell
    elif len(path) < _MAX_PATH_CHARACTERS:
        items = cell.items() if isinstance(cell, dict) else enumerate(cell[:_MAX_ITEMS])
        for key, value in items:
            if not re.search(r"[][.]", str(key)):  # no path can name such a key
                yield from _leaves(f"{path}.{key}", value)


def _follow(cell: Cell, keys: list[str]) -> Cell:
    for depth, key in enumerate(keys):
        if not isinstance(cell, list):
            cell = cell.get(key) if isinstance(cell, dict) else None
        elif key.removeprefix("-").isdecimal() and len(key) < 10:
            cell = cell[int(key)] if -len(cell) <= int(key) < len(cell) else None
        else:  # with no index, the key is looked up in every item
            return [x for item in cell if (x := _follow(item, keys[depth:])) is not None]
    return cell
