"""From the label cells of a table to its task and one label a row."""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from hf_cat.data import label_cells as parse
from hf_cat.data.labelled import Label
from hf_cat.data.spelling import Spelling
from hf_cat.errors import CatError
from hf_cat.files.table import Table, is_blank, is_number, listing
from hf_cat.tasks import Task


class Labels(NamedTuple):
    task: Task
    values: list[Any]  # None where a row has no label
    declared: tuple[Label, ...] = ()


def read_labels(
    table: Table,
    columns: tuple[str, ...],
    cells: list[list[Any]],
    rows: list[int],
    task: Task | None,
    like: Sequence[Label],
) -> Labels:
    declared: Sequence[Label]
    if len(columns) > 1:
        values = [_ticked(table, columns, *row) for row in zip(cells, rows, strict=True)]
        task, declared = task or "multi_label", columns
    else:
        values = [row[0] for row in cells]
        declared = table.class_names.get(columns[0], []) if task != "regression" else []
    if declared and len(columns) == 1:
        # A model that was trained on the bare numbers knows no names.
        if like and all(type(label) is int for label in like):
            declared = []
        else:
            values = [_class_name(value, declared) for value in values]
        task = task or ("multi_label" if list in map(type, values) else "classification")
    if task is None:
        task = parse.infer_task(values, columns[0], table.notes)
        task = "classification" if like and task == "regression" else task
    if task == "regression":
        return Labels(task, parse.as_numbers(values, rows, table.name))

    lists = parse.as_lists(values) if task == "multi_label" else _singletons(values, like)
    for row, labels in zip(rows, lists, strict=True):
        if task == "classification" and labels and len(labels) > 1:
            raise CatError(f"{table.name}, row {row} has several labels. Pass --task multi_label.")
        if any(isinstance(x, list | dict) or x in (inf, -inf) for x in labels or ()):
            problem = f"{listing(labels or ())} is not a label"
            raise CatError(f"{table.name}, row {row}: {problem}. See --label-column.")
    given = [row for row in lists if row is not None]
    if task == "multi_label" and not declared and parse.is_indicator_matrix(given):
        table.notes.append("Lists of 0 and 1 are read as one position for each label.")
        lists = [row and [i for i, on in enumerate(row) if on] for row in lists]

    seen = [label for labels in lists for label in labels or ()]
    spelling = Spelling([*seen, *declared], like or declared, typed=table.typed or bool(declared))
    parse.check_class_count(spelling.count, f"The labels of {table.name}")
    table.notes += spelling.notes
    spelt = [row and list(dict.fromkeys(map(spelling, row))) for row in lists]
    classes = tuple(map(spelling, declared))
    if task == "classification":
        return Labels(task, [row[0] if row else None for row in spelt], classes)
    if empty := spelt.count([]):
        table.notes.append(f"Rows kept as having none of the labels: {empty:,}.")
    return Labels(task, spelt if seen or like else [None] * len(spelt), classes)


def _ticked(table: Table, columns: tuple[str, ...], cells: list[Any], row: int) -> Any:
    flags = [parse.as_flag(cell) for cell in cells]
    if None in flags:
        position = flags.index(None)
        raise CatError(
            f"{table.name}, row {row}: column {columns[position]!r} holds "
            f"{listing([cells[position]])}. With several --label-column, each holds 0 or 1."
        )
    return [column for column, flag in zip(columns, flags, strict=True) if flag]


def _class_name(value: Any, names: Sequence[Label]) -> Any:
    if isinstance(value, list):
        return [_class_name(item, names) for item in value]
    return names[value] if isinstance(value, int) and 0 <= value < len(names) else None


def _singletons(values: list[Any], like: Sequence[Label]) -> list[list[Any] | None]:
    placeholders = {value for value in values if parse.is_no_value(value)} - set(like)
    others = [value for value in values if not is_blank(value) and not parse.is_no_value(value)]
    if not all(map(is_number, others)):
        # Among words, NA may be North America. These two are only ever a program's leavings.
        placeholders &= {"nan", "NaN", "#N/A"}

    def labels(value: Any) -> list[Any] | None:
        if isinstance(value, list):
            return value
        missing = is_blank(value) or (isinstance(value, str) and value in placeholders)
        return None if missing else [value]

    return [labels(value) for value in values]
