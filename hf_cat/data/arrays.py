"""An estimator's `X` and `y`, checked, as labelled texts."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from hf_cat.data.label_cells import check_class_count, numeric_task
from hf_cat.data.label_lists import as_vectors, parse_list
from hf_cat.data.labelled import Input, Label, LabelledTexts, Target
from hf_cat.errors import CatError
from hf_cat.files.python_objects import as_list, native
from hf_cat.files.table import Cell, is_blank, listing, whole_characters
from hf_cat.tasks import Task


def from_python(inputs: object, labels: object, task: Task | None = None) -> LabelledTexts:
    """Take `X` and `y` as an estimator gets them. Nothing is merged or dropped."""
    items = as_inputs(inputs)
    values = _one_for_each(labels, len(items))
    if not items:
        raise CatError("There are no texts to learn from.")
    shape: tuple[int, ...] = getattr(labels, "shape", ())
    is_matrix = len(shape) == 2
    if is_matrix and shape[1] == 1 and task != "multi_label":
        values, is_matrix = [row[0] for row in values], False
    declared: tuple[Label, ...] = ()
    parsed = list(map(parse_list, values)) if task in (None, "multi_label") else []
    has_rows = set(map(type, parsed)) == {list} and all(parsed)
    vectors = as_vectors(parsed, min_width=1 if is_matrix else 2) if has_rows else None
    if is_matrix or vectors:
        if not vectors or any(set(row.values()) - {0, 1} for row in vectors):
            raise CatError(
                "A matrix of labels is for multi-label tasks, and holds only 0 and 1. "
                "For scores, pass each row's likeliest class."
            )
        declared = tuple(native(list(getattr(labels, "columns", vectors[0]))))
        values = [list(compress(declared, row.values())) for row in vectors]
    task = task or _task_of(values)
    values = [_checked_label(value, task, position) for position, value in enumerate(values)]
    rows = list(range(1, len(items) + 1))
    data = LabelledTexts(items, values, task, rows, declared_classes=declared)
    check_class_count(len(data.class_counts), "The labels")
    return data


def without_missing(labels: Iterable[object], rows: int) -> tuple[np.ndarray, Iterable[object]]:
    """Which rows have a label, and those labels. None and NaN stand for none."""
    values = _one_for_each(labels, rows)
    is_there = np.array([isinstance(x, str) or not is_blank(x) for x in values], dtype=bool)
    is_whole = is_there.all() and hasattr(labels, "shape")  # a matrix keeps its columns' names
    return is_there, labels if is_whole else list(compress(values, is_there))


def class_label_names(labels: object) -> list[str]:
    """The names behind a `Dataset` column of ClassLabels, or of lists of them."""
    feature = getattr(labels, "features", None)
    return list(getattr(getattr(feature, "feature", feature), "names", None) or [])


def with_names(data: LabelledTexts, names: list[str]) -> LabelledTexts:
    """Replace a ClassLabel's indices with its names, if there are any."""
    if not names:
        return data
    known = dict(enumerate(names)) | {name: name for name in names}
    if unknown := [label for label in data.class_counts if label not in known]:
        raise CatError(f"The ClassLabel has no name for {listing(unknown)}. Leave out those rows.")
    several = data.task == "multi_label"
    labels = [[known[one] for one in x] if several else known[x] for x in data.labels]
    return replace(data, labels=labels, declared_classes=tuple(names))


def as_inputs(inputs: object) -> list[Input]:
    """Texts or pairs of texts, from any sequence, array or frame of them."""
    items: list[Input] = []
    for position, item in enumerate(as_list(inputs, "texts")):
        parts = item if isinstance(item, list) else [item]
        if len(parts) not in (1, 2) or not all(isinstance(part, str) for part in parts):
            raise CatError(f"Input {position} is {listing([item])}, not a text or a pair of texts.")
        parts = list(map(whole_characters, parts))
        items.append(parts[0] if len(parts) == 1 else (parts[0], parts[1]))
        if type(items[-1]) is not type(items[0]):
            raise CatError(f"Input {position} and input 0 mix a single text with a pair.")
    return items


def _one_for_each(labels: object, rows: int) -> list[Cell]:
    values = as_list(labels, "labels")
    if len(values) != rows:
        raise CatError(f"There are {rows} texts but {len(values)} labels.")
    return values


def _task_of(values: list[Cell]) -> Task:
    if any(isinstance(value, list) for value in values):
        return "multi_label"
    is_numeric = all(type(value) in (int, float) for value in values)
    return numeric_task(values) if is_numeric else "classification"


def _checked_label(value: Cell, task: Task, position: int) -> Target:
    parts = value if task == "multi_label" and isinstance(value, list) else [value]
    kinds = (int, float) if task == "regression" else (str, int, float)
    for part in parts:
        if is_blank(part) and not isinstance(part, str):
            raise CatError(f"Label {position} is missing. Leave out the rows that have none.")
        if not isinstance(part, kinds) or (not isinstance(part, str) and abs(part) > 1e308):
            raise CatError(f"Label {position} is {listing([value])}, which does not suit {task}.")
    if task == "multi_label":
        return list(dict.fromkeys(parts))
    return float(value) if task == "regression" else value
