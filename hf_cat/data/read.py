"""The one reader of labelled data, behind `read_dataset` and every command."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hf_cat.data.columns import Columns
from hf_cat.data.labelled import Label, LabelledTexts, Reading, Splits, halves
from hf_cat.data.labels import read_labels
from hf_cat.errors import CatError
from hf_cat.files.names import SPLIT_NAMES, plain
from hf_cat.files.options import ReadOptions
from hf_cat.files.sources import open_tables
from hf_cat.files.table import SAMPLE_ROWS, Table, is_blank, listing
from hf_cat.tasks import Task

if TYPE_CHECKING:
    import datasets

_INFER_ALL = ReadOptions()
_STAND_INS = {
    "train": ("train",),
    "validation": ("validation",),
    "test": ("test", "validation"),
}


class _NoUsableRows(CatError):
    pass


def read_splits(source: Any, options: ReadOptions = _INFER_ALL) -> Splits:
    """Read every split that a source has, with the columns, task and classes of its first."""
    tables = open_tables(source, options)
    first = tables.pop(_candidates(tables, "train")[0])
    train = _labelled(first, options)
    others, notes = {}, list(train.reading.notes)
    for split, table in tables.items():
        if data := _labelled_like(table, first, train, options):
            others[split] = data
        else:
            notes.append(f"The {split} split has no labels and is left out.")
    return Splits(replace(train, reading=replace(train.reading, notes=tuple(notes))), **others)


def read_labelled(
    source: Any,
    options: ReadOptions = _INFER_ALL,
    *,
    split: str = "train",
    like: Sequence[Label] | None = None,
) -> LabelledTexts:
    """Read one split. Labels that differ from one in `like` only in spelling become that one."""
    return _read_split(open_tables(source, options), options, split, like or ())[0]


def read_for_model(
    source: Any,
    options: ReadOptions,
    *,
    pairs: bool,
    trained_columns: tuple[str, ...],
    like: Sequence[Label],
) -> LabelledTexts:
    """Read a test split, from the columns that a model trained on if the source has them."""
    trained = options.preferring(trained_columns, pairs=pairs)
    tables = open_tables(source, trained)
    columns = Columns(next(iter(tables.values())), SAMPLE_ROWS)
    chosen = trained if columns.has(trained) else options
    if pairs and not chosen.pair_column:
        texts = columns.texts(chosen, pairs=True)
        chosen = replace(chosen, text_columns=texts.texts, pair_column=texts.pair)
    return _read_split(tables, chosen, "test", like)[0]


def read_dataset(
    source: Any,
    *,
    split: str = "train",
    text_column: str | Sequence[str] | None = None,
    pair_column: str | None = None,
    label_column: str | Sequence[str] | None = None,
    task: Task | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> "datasets.Dataset":
    """Read a path, a Hub id or a Python object as a `Dataset` of text, [text_pair] and label.

    Whatever is not given is inferred. Labels are the source's own values, and a `ClassLabel`
    stays one. Several text columns are joined; several label columns are one 0/1 column a label.
    """
    import datasets

    texts, labels = several(text_column), several(label_column)
    options = ReadOptions(texts, pair_column, labels, task, sheet, encoding, separator, header)
    data, table = _read_split(open_tables(source, options), options, split, ())
    if remarks := data.reading.remarks:
        warnings.warn(" ".join(remarks), stacklevel=2)
    parts = zip(*map(halves, data.inputs), strict=True)
    columns = dict(zip(("text", "text_pair"), map(list, parts), strict=False))
    features = {name: datasets.Value("string") for name in columns}
    first, *others = data.reading.label_columns
    names = table.class_names.get(first)
    if not names or others or data.task == "regression":
        return datasets.Dataset.from_dict({**columns, "label": data.labels})
    label = datasets.ClassLabel(names=names)
    features["label"] = datasets.List(label) if data.task == "multi_label" else label
    columns["label"] = [label.str2int(value) for value in data.labels]
    return datasets.Dataset.from_dict(columns, features=datasets.Features(features))


def _read_split(
    tables: dict[str, Table], options: ReadOptions, split: str, like: Sequence[Label]
) -> tuple[LabelledTexts, Table]:
    candidates = [tables[name] for name in _candidates(tables, split)]
    if SPLIT_NAMES.get(split) == "test" and "test" not in tables and "validation" in tables:
        candidates[0].notes.append(f"There is no test split, so {candidates[0].name} is read.")
    first = tables.get("train", candidates[0])
    reference = _labelled(first, options, like)
    if candidates[0] is first:
        return reference, first
    for table in candidates:
        if table is not candidates[0]:
            table.notes.append(f"{candidates[0].name} has no labels, so {table.name} is read.")
        if data := _labelled_like(table, first, reference, options, like):
            return data, table
    raise CatError(f"{candidates[0].name} has no labelled rows.")


def _candidates(tables: dict[str, Table], split: str) -> list[str]:
    wanted = _STAND_INS.get(SPLIT_NAMES.get(split, ""), ())
    if found := [name for name in wanted if name in tables]:
        return found
    if wanted and len(tables) == 1:
        return list(tables)
    raise CatError(f"There is no {split!r} split. The data has {listing(tables)}.")


def _labelled_like(
    table: Table,
    train_table: Table,
    train: LabelledTexts,
    given: ReadOptions,
    like: Sequence[Label] = (),
) -> LabelledTexts | None:
    """Another split, read as `train` was. None if its labels are withheld."""
    reading, present = train.reading, set(map(plain, table.columns))
    if present <= set(map(plain, train_table.columns)) - set(map(plain, reading.label_columns)):
        return None
    same = replace(
        given,
        text_columns=reading.text_columns,
        pair_column=reading.pair_column,
        label_columns=reading.label_columns,
        task=train.task,
    )
    has_same = present >= set(map(plain, same.named_columns))
    options = same if has_same else replace(given, task=train.task)
    try:
        data = _labelled(table, options, like or list(train.class_counts))
    except _NoUsableRows:
        return None
    if data.has_pairs != train.has_pairs:
        raise CatError(f"{table.name} and the training split must both hold pairs, or neither.")
    withheld = set(data.class_counts) == {-1} and -1 not in train.class_counts
    return None if withheld else data


def _labelled(table: Table, options: ReadOptions, like: Sequence[Label] = ()) -> LabelledTexts:
    records = list(table.rows())
    if not any(record for _, record in records):
        raise _NoUsableRows(f"{table.name} has no rows.")
    columns = Columns(replace(table, rows=lambda: iter(records)))
    texts = columns.texts(options)
    label_columns = columns.labels(options, texts)

    dropped: Counter[str] = Counter()
    inputs, cells, rows = [], [], []
    for row, record in records:
        item = texts.input(record, table.name, row)
        if all(map(is_blank, record.values())):
            dropped["blank row"] += 1
        elif all(str(record.get(c)).strip() == c for c in (*texts.all, *label_columns)):
            dropped["repeated header"] += 1
        elif not all(halves(item)):
            dropped["no text"] += 1
        else:
            inputs.append(item)
            cells.append([record.get(column) for column in label_columns])
            rows.append(row)

    task, labels, declared = read_labels(table, label_columns, cells, rows, options.task, like)
    kept = [position for position, label in enumerate(labels) if label is not None]
    dropped += Counter({"no label": len(labels) - len(kept)})
    if not kept:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
        raise _NoUsableRows(
            f"{table.name} has no usable rows ({reasons}), with text from {listing(texts.all)} and "
            f"labels from {listing(label_columns)}. See --text-column and --label-column."
        )
    reading = Reading(texts.texts, texts.pair, label_columns, dict(dropped), tuple(table.notes))
    return LabelledTexts(inputs, labels, task, rows, reading, declared).select(kept)


def several(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    if columns is None:
        return ()
    return (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns))
