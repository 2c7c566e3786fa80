"""Dotted paths into nested cells, such as `annotations.0.result.choice`."""

from collections.abc import Iterator
from dataclasses import replace

from hf_cat.data.labelled import TrainedColumns
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Row, Table


def with_paths(table: Table, options: ReadOptions, trained: TrainedColumns) -> Table:
    """The table, with one more column for each wanted name that is a path into its cells."""
    known, names = set(table.columns), (*options.named_columns, *trained.texts, *trained.labels)
    steps = {n: n.replace("[", ".").replace("]", "").split(".") for n in names if n not in known}
    paths = {
        name: keys
        for name, keys in steps.items()
        if keys[0] in known and any(_follow(record, keys) is not None for _, record in table.rows())
    }

    def rows() -> Iterator[Row]:
        for row, record in table.rows():
            yield row, record and record | {name: _follow(record, paths[name]) for name in paths}

    return replace(table, columns=[*table.columns, *paths], rows=rows) if paths else table


def leaves(name: str, cell: Cell) -> list[str]:
    """The paths to the values in a cell, for a message to offer."""
    if isinstance(cell, list) and cell and isinstance(cell[0], dict):
        return leaves(f"{name}.0", cell[0])
    inner = cell.items() if isinstance(cell, dict) else ()
    return [path for key, value in inner for path in leaves(f"{name[:200]}.{key}", value)] or [name]


def _follow(cell: Cell, keys: list[str]) -> Cell:
    for depth, key in enumerate(keys):
        if not isinstance(cell, list):
            cell = cell.get(key) if isinstance(cell, dict) else None
        elif key.removeprefix("-").isdecimal() and len(key) < 10:
            cell = cell[int(key)] if -len(cell) <= int(key) < len(cell) else None
        else:  # with no index, the key is looked up in every item
            return [x for item in cell if (x := _follow(item, keys[depth:])) is not None]
    return cell
