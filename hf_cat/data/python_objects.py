"""Lists, dicts, NumPy and pandas objects and `datasets` objects, without importing any of those."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from hf_cat.data.labelled import Input, LabelledTexts, Task
from hf_cat.data.labels import check_class_count, numeric_task
from hf_cat.data.table import Record, Row, Table, is_blank, listing, unique_names
from hf_cat.errors import CatError

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "eval"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def from_python(inputs: Any, labels: Any, task: Task | None = None) -> LabelledTexts:
    """Take `X` and `y` as an estimator gets them. Nothing is merged or dropped."""
    items, values = as_inputs(inputs), _as_list(labels, "labels")
    if len(items) != len(values):
        raise CatError(f"There are {len(items)} texts but {len(values)} labels.")
    if not items:
        raise CatError("There are no texts to learn from.")
    is_matrix = len(getattr(labels, "shape", ())) == 2
    if is_matrix and labels.shape[1] == 1 and task != "multi_label":
        values, is_matrix = [row[0] for row in values], False
    declared: tuple[Any, ...] = ()
    if is_matrix or (task in (None, "multi_label") and _is_indicator_matrix(values)):
        if task not in (None, "multi_label") or not _is_indicator_matrix(values, least_width=1):
            raise CatError("A matrix of labels is for multi-label tasks, and holds only 0 and 1.")
        declared = tuple(_native(list(getattr(labels, "columns", range(len(values[0]))))))
        values = [[c for c, on in zip(declared, row, strict=True) if on] for row in values]
    if task is None:
        task = "multi_label" if any(isinstance(value, list) for value in values) else None
        numeric = all(type(value) in (int, float) for value in values)
        task = task or (numeric_task(values) if numeric else "classification")
    values = [_checked_label(value, task, position) for position, value in enumerate(values)]
    rows = list(range(1, len(items) + 1))
    data = LabelledTexts(items, values, task, rows, declared_classes=declared)
    check_class_count(len(data.class_counts), "The labels")
    return data


def as_inputs(inputs: Any) -> list[Input]:
    """Texts or pairs of texts, from any sequence, array or frame of them."""
    items: list[Input] = []
    for position, item in enumerate(_as_list(inputs, "texts")):
        parts = item if isinstance(item, list) else [item]
        if len(parts) not in (1, 2) or not all(isinstance(part, str) for part in parts):
            raise CatError(f"Input {position} is {listing([item])}, not a text or a pair of texts.")
        # Half an emoji, as a cut-off export leaves it, would crash the tokenizer.
        parts = [p.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for p in parts]
        items.append(parts[0] if len(parts) == 1 else (parts[0], parts[1]))
        if type(items[-1]) is not type(items[0]):
            raise CatError(f"Input {position} and input 0 mix a single text with a pair.")
    return items


def object_tables(source: Any, name: str = "the data") -> dict[str, Table]:
    """The tables in an object, by split."""
    if isinstance(source, Mapping):
        splits = {SPLIT_NAMES.get(str(key).lower()): part for key, part in source.items()}
        datasets = bool(source) and all(hasattr(part, "features") for part in source.values())
        if datasets or (None not in splits and splits):
            named = {split: part for split, part in splits.items() if split}
            if not named and len(source) > 1:
                raise CatError(f"{name} has splits {listing(source)}, and none is called train.")
            parts = named or {"train": next(iter(source.values()))}
            return {split: _table(part, f"{name} ({split})") for split, part in parts.items()}
    return {"train": _table(source, name)}


def records_table(
    name: str, values: Callable[[], Iterator[tuple[int, Any]]], notes: list[str]
) -> Table:
    """A table of dicts, sequences or texts. A first pass finds the keys that appear late."""

    def rows() -> Iterator[Row]:
        return ((number, _record(value)) for number, value in values())

    columns = list({key: None for _, record in rows() for key in record})
    return Table(name, columns, rows, notes=notes)


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """The names of each ClassLabel, or list of them, in features that are given as plain dicts."""
    inner = {
        column: feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        for column, feature in features.items()
    }
    return {c: f["names"] for c, f in inner.items() if f.get("_type") == "ClassLabel"}


def _table(source: Any, name: str) -> Table:
    if hasattr(source, "features") and hasattr(source, "with_format"):
        dataset = source.with_format(None)
        columns = list(source.features or next(iter(dataset), {}))
        names = class_names(source.features.to_dict()) if source.features else {}
        return Table(name, columns, lambda: enumerate(dataset, 1), class_names=names)
    if hasattr(source, "columns") and hasattr(source, "to_numpy"):
        columns = unique_names(source.columns)
        items = [dict(zip(columns, row, strict=True)) for row in _as_list(source, "rows")]
    else:
        items = _unwrap(source, name) if isinstance(source, Mapping) else _as_list(source, "rows")
    return records_table(name, lambda: enumerate(items, 1), [])


def _unwrap(source: Mapping[Any, Any], name: str) -> list[Any]:
    """The rows of a dict: of columns, of rows by key, around a list of rows, or itself a row."""
    source = {key: _native(value) for key, value in source.items()}
    if isinstance(source.get("columns"), list) and isinstance(source.get("data"), list):
        return [dict(zip(source["columns"], row, strict=False)) for row in source["data"]]
    lists = [value for value in source.values() if isinstance(value, list)]
    nested = [rows for rows in lists if rows and all(isinstance(row, dict) for row in rows)]
    if len(nested) == 1:
        return nested[0]
    if nested:
        raise CatError(f"{name} has several lists of rows among {listing(source)}. Keep one.")
    if source and all(isinstance(value, dict) for value in source.values()):
        keys = {key: None for value in source.values() for key in value}
        if not all(str(key).isdigit() for key in keys):
            return list(source.values())
        return [{column: cells.get(key) for column, cells in source.items()} for key in keys]
    if len(lists) < len(source):
        return [source]
    if len(lengths := {len(cells) for cells in lists}) > 1:
        raise CatError(f"The columns of {name} differ in length: {listing(sorted(lengths))}.")
    return [dict(zip(source, row, strict=True)) for row in zip(*lists, strict=True)]


def _record(value: Any) -> Record:
    if isinstance(value, Mapping):
        return {str(key): cell for key, cell in value.items()}
    if isinstance(value, list):
        return {f"column_{number}": cell for number, cell in enumerate(value, 1)}
    return {"text": value}


def _as_list(values: Any, what: str) -> list[Any]:
    if hasattr(values, "toarray"):
        values = values.toarray()
    elif hasattr(values, "columns") and hasattr(values, "astype"):
        values = values.astype(object).to_numpy()  # or whole numbers beside floats become floats
    unordered = isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable)
    if unordered or getattr(values, "ndim", 1) == 0:
        raise CatError(f"Expected a list of {what}, not one {type(values).__name__}.")
    return [_native(value) for value in values]


def _native(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return [_native(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _native(item) for key, item in value.items()}
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def _is_indicator_matrix(rows: list[Any], least_width: int = 2) -> bool:
    if not all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        return False
    return len(rows[0]) >= least_width and all(cell in (0, 1) for row in rows for cell in row)


def _checked_label(value: Any, task: Task, position: int) -> Any:
    parts = value if task == "multi_label" and isinstance(value, list) else [value]
    kinds = (int, float) if task == "regression" else (str, int, float)
    for part in parts:
        if is_blank(part) and not isinstance(part, str):
            raise CatError(f"Label {position} is missing. Leave out the rows that have none.")
        if not isinstance(part, kinds) or part in (float("inf"), float("-inf")):
            raise CatError(f"Label {position} is {listing([value])}, which does not suit {task}.")
    if task == "multi_label":
        return list(dict.fromkeys(parts))
    return float(value) if task == "regression" else value
