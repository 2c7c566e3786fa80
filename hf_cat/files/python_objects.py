"""Lists, dicts, NumPy and pandas objects and `datasets` objects, without importing any of those."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from hf_cat.errors import CatError
from hf_cat.files.choosing import named_table, only_table
from hf_cat.files.names import SPLIT_NAMES
from hf_cat.files.table import Cell, Record, Row, Table, listing, unique_names

Source = object  # a path, a Hub id, or an object of a library that is not imported
_RASA_EXAMPLES = "rasa_nlu_data.common_examples"


def object_tables(
    source: Source, name: str = "the data", sheet: str | None = None
) -> dict[str, Table]:
    """The tables in an object, by split. `sheet` is the dotted path to one list of rows."""
    parts = source if isinstance(source, Mapping) else {}
    if sheet is not None:
        if not (lists := _row_lists(parts)):
            raise CatError(f"{name} has only one table, so leave out --sheet.")
        return {"train": _table(lists[named_table(lists, sheet, name)], name)}
    keys = {SPLIT_NAMES[str(key).lower()]: key for key in parts if str(key).lower() in SPLIT_NAMES}
    if parts and not keys and all(hasattr(part, "features") for part in parts.values()):
        if len(parts) > 1:
            raise CatError(f"{name} has splits {listing(parts)}, and none is called train.")
        keys = {"train": next(iter(parts))}
    unused = [key for key in parts if key not in keys.values()]
    if not keys or (unused and not all(_holds_rows(parts[key]) for key in keys.values())):
        return {"train": _table(source, name)}
    tables = {split: _table(parts[key], f"{name} ({split})") for split, key in keys.items()}
    if unused:
        for table in tables.values():
            table.notes.append(f"Only the splits are read. Left out: {listing(unused)}.")
    return tables


def is_table(source: Source) -> bool:
    """Whether this is a data frame or a data set. A dict may be one row instead."""
    return hasattr(type(source), "columns") or hasattr(type(source), "features")


def records_table(name: str, values: Callable[[], Iterator[tuple[int, Cell]]]) -> Table:
    """A table of dicts, sequences or texts. A first pass finds the keys that appear late."""

    def rows() -> Iterator[Row]:
        return ((number, _record(value)) for number, value in values())

    return Table(name, list({key: None for _, record in rows() for key in record}), rows)


def class_names(features: Mapping[str, Cell]) -> dict[str, list[str]]:
    """The names of each ClassLabel, or list of them, in features that are given as plain dicts."""
    inner = {
        column: feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        for column, feature in features.items()
    }
    return {c: f["names"] for c, f in inner.items() if f.get("_type") == "ClassLabel"}


def _holds_rows(part: Source) -> bool:
    """Whether this is a split, and not a column or a cell that happens to be called "train"."""
    items = part.values() if isinstance(part, Mapping) else part if isinstance(part, list) else [0]
    return hasattr(part, "column_names") or all(isinstance(x, list | tuple | dict) for x in items)


def _table(source: Source, name: str) -> Table:
    if hasattr(source, "features") and hasattr(source, "with_format"):
        dataset = source.with_format(None)
        columns = list(source.features or next(iter(dataset), {}))
        names = class_names(source.features.to_dict()) if source.features else {}
        return Table(name, columns, lambda: enumerate(dataset, 1), class_names=names)
    if hasattr(source, "columns") and hasattr(source, "to_numpy"):
        columns = unique_names(source.columns)
        items = [dict(zip(columns, row, strict=True)) for row in as_list(source, "rows")]
    elif isinstance(source, Mapping):
        return _mapping_table(native(source), name)
    else:
        items = as_list(source, "rows")
    return records_table(name, lambda: enumerate(items, 1))


def _mapping_table(source: Mapping[Cell, Cell], name: str) -> Table:
    """The list of rows that a dict is wrapped around, or else the dict's own rows."""
    lists = {} if _is_split_layout(source) else _row_lists(source)
    if not lists:
        return _table(_own_rows(source, name), name)
    if _RASA_EXAMPLES in lists:  # beside them are only synonyms and patterns
        path = _RASA_EXAMPLES
    else:
        path = only_table({p: [row.values() for row in rows] for p, rows in lists.items()}, name)
    table = _table(lists[path], name)
    if len(lists) > 1:
        table.notes.append(f"Read the list {path!r}; --sheet chooses another.")
    return table


def _row_lists(source: Mapping[Cell, Cell]) -> dict[str, list[Record]]:
    """Each list of objects, by its dotted path."""
    lists = {str(key): value for key, value in source.items() if _is_records(value)}
    inner = {key: value for key, value in source.items() if isinstance(value, dict)}
    if len({*map(frozenset, inner.values())}) == len(inner):  # objects with the same keys are rows
        for key, value in inner.items():
            deeper = _row_lists(value).items()
            lists |= {f"{key}.{path}": rows for path, rows in deeper if len(rows) > 1}
    return lists


def _is_split_layout(source: Mapping[Cell, Cell]) -> bool:
    return isinstance(source.get("columns"), list) and isinstance(source.get("data"), list)


def _own_rows(source: Mapping[Cell, Cell], name: str) -> list[Cell]:
    """The rows of a dict of columns, of a dict of rows by key, or of a dict that is one row."""
    if _is_split_layout(source):
        columns, rows = unique_names(source["columns"]), source["data"]
        return [dict(zip(columns, r, strict=False)) if isinstance(r, list) else r for r in rows]
    lists = [value for value in source.values() if isinstance(value, list)]
    inner = [value for value in source.values() if isinstance(value, dict)]
    if source and len(inner) == len(source):
        by_index: dict[Cell, Record] = {}
        for column, cells in source.items():
            for index, cell in cells.items():
                by_index.setdefault(index, {})[column] = cell
        return list(by_index.values()) if all(str(i).isdigit() for i in by_index) else inner
    if sum(len(str(key).split()) > 2 for key in source) > max(2, len(source) / 2) and not lists:
        problem = f"The keys of {name} seem to be texts, such as {listing(list(source)[:1])}"
        raise CatError(f'{problem}. Write a list of rows, each with a "text" and a "label".')
    if len(lists) < len(source):
        return [source]
    if len(lengths := {len(cells) for cells in lists}) > 1:
        problem = f"The columns of {name} differ in length: {listing(sorted(lengths))}"
        raise CatError(f'{problem}. If they are classes, write rows with a "text" and a "label".')
    return [dict(zip(source, row, strict=True)) for row in zip(*lists, strict=True)]


def _is_records(cell: Cell) -> bool:
    return isinstance(cell, list) and set(map(type, cell)) == {dict}


def _record(value: Cell) -> Record:
    if isinstance(value, Mapping):
        return {str(key): cell for key, cell in value.items()}
    if isinstance(value, list):
        return {f"column_{number}": cell for number, cell in enumerate(value, 1)}
    return {"text": value}


def as_list(values: Source, what: str) -> list[Cell]:
    if hasattr(values, "toarray"):
        values = values.toarray()
    elif hasattr(values, "columns") and hasattr(values, "astype"):
        values = values.astype(object).to_numpy()  # or whole numbers beside floats become floats
    is_one = isinstance(values, str | bytes | Mapping | set) or getattr(values, "ndim", 1) == 0
    if is_one or not isinstance(values, Iterable):
        raise CatError(f"Expected a list of {what}, not one {type(values).__name__}.")
    return [native(value) for value in values]


def native(value: Source) -> Cell:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return [native(item) for item in value]
    if isinstance(value, Mapping):
        return {key: native(item) for key, item in value.items()}
    return None if type(value).__name__ in ("NAType", "NaTType") else value
