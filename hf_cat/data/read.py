"""The one reader of labelled data, behind `read_dataset` and every command."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from hf_cat.data.labelled import LabelledTexts, Splits, TrainedColumns, halves
from hf_cat.data.model_labels import with_people_first, without_scored_answers
from hf_cat.data.paths import with_paths
from hf_cat.data.provenance import provenance_columns, unfairness
from hf_cat.data.rows import NoUsableRows, open_splits, read_rows
from hf_cat.errors import CatError
from hf_cat.files.names import SPLIT_NAMES, WEIGHT, find_pair, is_made_up, plain
from hf_cat.files.options import Blank, ReadOptions
from hf_cat.files.python_objects import Source
from hf_cat.files.table import Table, is_number, listing
from hf_cat.tasks import Task

if TYPE_CHECKING:
    import datasets

Tables = dict[str, Table]  # by split
_INFER_ALL = ReadOptions()
_UNTRAINED = TrainedColumns()


def read_splits(
    source: Source,
    options: ReadOptions = _INFER_ALL,
    validation: Source = None,
    test: Source = None,
) -> Splits:
    """Read a source's splits, and any given apart, with the columns and classes of the first."""
    tables = open_splits(source, options, _UNTRAINED)
    splits = with_people_first(read_rows(training_table(tables), options, _UNTRAINED))
    return with_other_splits(splits, tables, options, validation, test)


def training_table(tables: Tables) -> Table:
    return tables[_candidates(tables, "train")[0]]


def with_other_splits(
    splits: Splits, tables: Tables, options: ReadOptions, validation: Source, test: Source
) -> Splits:
    """Add the validation and test rows: those given apart, or else the source's own."""
    train, first = splits.train, training_table(tables)
    trained = TrainedColumns.of(train)
    others, notes = {}, list(train.reading.notes)
    for split, given in (("validation", validation), ("test", test)):
        if given is not None:
            apart = open_splits(given, options, trained)
            others[split] = _read_other(apart, split, first, options, trained)
        elif tables.get(split, first) is not first:
            try:
                others[split] = _read_like(tables[split], first, options, trained)
            except NoUsableRows:
                notes.append(f"The {split} split has no labels and is left out.")
    others = {name: x.without_split_classes(train.reading.split) for name, x in others.items()}
    if "test" in others and train.reading.split:
        notes += [f"Test: {x}" for x in others["test"].reading.notes if "was split" in x]
    train = replace(train, reading=replace(train.reading, notes=tuple(notes)))
    test_rows = others["test"].for_testing() if "test" in others else None
    splits = replace(splits, train=train, validation=others.get("validation"), test=test_rows)
    return without_scored_answers(splits)


def read_labelled(
    source: Source,
    options: ReadOptions = _INFER_ALL,
    trained: TrainedColumns = _UNTRAINED,
    *,
    split: str = "train",
) -> LabelledTexts:
    """Read one split, with the columns and classes of the source's training split."""
    tables = open_splits(source, options, trained)
    first = tables.get("train")
    if first is tables[_candidates(tables, split)[0]]:
        return with_people_first(read_rows(first, options, trained)).train
    if first and (options.named_columns or not trained.labels):
        learnt = TrainedColumns.of(read_rows(first, options, trained).train)
        texts = trained.texts if trained.texts and not options.named_columns else learnt.texts
        trained = replace(learnt, texts=texts, classes=trained.classes or learnt.classes)
    return _read_other(tables, SPLIT_NAMES[split], first, options, trained)


def read_for_model(source: Source, options: ReadOptions, trained: TrainedColumns) -> LabelledTexts:
    """Read a test split, with the columns, task and classes that a model trained on."""
    data = read_labelled(source, options, trained, split="test")
    found, classes = data.class_counts, trained.classes
    is_coded = bool(found) and all(is_number(x) and x not in classes for x in found)
    if is_coded and classes and not any(map(is_number, classes)):
        raise CatError(
            f"Column {listing(data.reading.label_columns)} holds the codes {listing(found)}, but "
            f"the model's classes are {listing(classes)}. Write the names in their place."
        )
    return data.for_testing()


def read_dataset(
    source: Source,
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
    blank: Blank | None = None,
) -> "datasets.Dataset":
    """Read a path, a Hub id or a Python object as a `Dataset` of text, [text_pair] and label.

    Whatever is not given is inferred. Labels are the source's own values, and a `ClassLabel`
    stays one. Several text columns are joined; several label columns are one 0/1 column a label.
    """
    import datasets

    texts, labels = several(text_column), several(label_column)
    options = ReadOptions(texts, pair_column, labels, task, sheet, encoding, separator, header)
    data = read_labelled(source, replace(options, blank=blank), split=split)
    remarks, cells = data.reading.remarks, {}
    if unfair := unfairness(data.provenance):
        rows = [label.cells for label in data.provenance]
        cells = {name: [row[name] for row in rows] for name in provenance_columns(data.provenance)}
        remarks.append(
            f"Rows that were {unfair} cannot score a model. Keep {listing(cells)}, by which "
            "hf_cat.train tells them apart."
        )
    if remarks:
        warnings.warn(" ".join(remarks), stacklevel=2)
    parts = zip(*map(halves, data.inputs), strict=True)
    columns = dict(zip(("text", "text_pair"), map(list, parts), strict=False))
    if not data.declared_classes or len(data.reading.label_columns) > 1:
        return datasets.Dataset.from_dict({**columns, "label": data.labels, **cells})
    columns |= cells
    features = {x: datasets.Value("float64" if x == WEIGHT else "string") for x in columns}
    label = datasets.ClassLabel(names=list(data.declared_classes))
    features["label"] = datasets.List(label) if data.task == "multi_label" else label
    columns["label"] = [label.str2int(value) for value in data.labels]
    return datasets.Dataset.from_dict(columns, features=datasets.Features(features))


def _read_other(
    tables: Tables, split: str, first: Table | None, options: ReadOptions, trained: TrainedColumns
) -> LabelledTexts:
    """A split, or the validation split in place of a test split that is absent or withheld."""
    *preferred, last = (tables[name] for name in _candidates(tables, split))
    for table in preferred:
        with suppress(NoUsableRows):
            return _read_like(table, first, options, trained)
    if split == "test" and last is tables.get("validation"):
        why = f"{preferred[0].name} has no labels" if preferred else "There is no test split"
        last.notes.append(f"{why}, so {last.name} is read.")
    return _read_like(last, first, options, trained)


def _read_like(
    table: Table, first: Table | None, options: ReadOptions, trained: TrainedColumns
) -> LabelledTexts:
    """Read a table as training read `first`."""
    withheld = NoUsableRows(f"{table.name} has no labelled rows.")
    present = set(map(plain, with_paths(table, options, trained).columns))
    if first:
        columns, labels = set(map(plain, first.columns)), set(map(plain, trained.labels))
        if labels <= columns and present <= columns - labels:
            raise withheld
        if not trained.pairs and find_pair(table.columns) and not find_pair(first.columns):
            raise CatError(f"{table.name} and {first.name} must both hold pairs, or neither.")
        # Flags were given for the first table, and may count or name columns that this one lacks.
        has_flagged = present >= set(map(plain, options.named_columns))
        if not has_flagged and not all(map(is_made_up, table.columns)):
            options = replace(options, text_columns=(), pair_column=None, label_columns=())
    data = read_rows(table, options, trained).train
    if set(data.class_counts) == {-1} and -1 not in trained.classes:
        raise withheld
    return data


def _candidates(tables: Tables, split: str) -> list[str]:
    name = SPLIT_NAMES.get(split)
    wanted = ("test", "validation") if name == "test" else (name,)
    if found := [other for other in wanted if other in tables]:
        return found
    if name and len(tables) == 1:
        return list(tables)
    raise CatError(f"There is no {split!r} split. The data has {listing(tables)}.")


def several(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    if columns is None:
        return ()
    return (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns))
