"""Several files of labelled and unlabelled rows, read as one."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from hf_cat.data.corpus import Corpus
from hf_cat.data.filled_sheets import with_sheets_read
from hf_cat.data.labelled import Input, LabelledTexts, SourceRow, Splits, TrainedColumns, identity
from hf_cat.data.model_labels import (
    as_model_labelled,
    check_label_column,
    has_answers,
    is_declined,
    is_model_labelled,
    read_answers,
    with_people_first,
)
from hf_cat.data.named_classes import NamedClass, check_covers
from hf_cat.data.provenance import Selection
from hf_cat.data.read import training_table, with_other_splits
from hf_cat.data.replaced_classes import (
    columns_for,
    split_classes,
    with_rows_relabelled,
    without_split_labels,
)
from hf_cat.data.rows import open_splits, read_rows
from hf_cat.data.stray_labels import refuse_stray_labels
from hf_cat.data.unlabelled import open_inputs
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.formats import SUFFIXES
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source, is_table
from hf_cat.files.table import Table, free_name, listing

if TYPE_CHECKING:
    import pyarrow


class Sources(tuple[Source, ...]):
    """Several sources, where a plain list could also be the texts of one."""


@dataclass(frozen=True)
class Collection:
    splits: Splits
    columns: list[str]  # of all the files
    classes: tuple[NamedClass, ...]
    schema: "pyarrow.Schema | None" = None  # of the first Parquet file

    @property
    def sheet_columns(self) -> tuple[list[str], str]:
        """The user's columns that a sheet repeats, and the name of its one column of labels."""
        reading = self.splits.train.reading
        labels = reading.label_columns
        is_ours = names.PICKED in self.columns or names.answer_columns(self.columns)
        ours = names.predicted(self.columns) if is_ours else []
        rows = (*self.splits.rows, *self.splits.overruled)
        if any(row.provenance.is_model_labelled for row in rows):
            ours.append(names.LABELLED_BY)  # or a person's answer would be marked as the model's
        every = dict.fromkeys([*self.columns, *reading.text_columns])  # a path becomes a column
        own = [name for name in every if name not in (*labels, *ours)]
        return own, labels[0] if len(labels) == 1 else free_name("label", own)

    def rows_of(self, inputs: Iterable[Input]) -> list[SourceRow]:
        """The first row of each, with its text even if its file has other columns."""
        first = {row.input: row for row in reversed(self.splits.rows)}
        texts = self.splits.train.reading.text_columns
        return [
            x
            if x.record.keys() >= set(texts)
            else x._replace(record=x.record | {texts[0]: x.input})
            for x in map(first.__getitem__, inputs)
        ]

    @property
    def corpus(self) -> Corpus:
        splits = self.splits
        held = [*(splits.test.inputs if splits.test else ())]
        held += splits.validation.inputs if splits.validation else ()
        scored = set(map(identity, held))
        return Corpus(
            splits.train,
            splits.validation,
            [x for x in splits.unlabelled if not scored or identity(x) not in scored],
            classes=self.classes,
            overruled=splits.overruled,
            to_relabel=splits.to_relabel,
        )


def as_sources(data: Source) -> Sources:
    """A list is of sources if each item is a table or names a file, and else of texts or rows."""

    def is_source(item: object) -> bool:
        if not isinstance(item, str):
            return isinstance(item, os.PathLike) or is_table(item)
        return os.path.exists(os.path.expanduser(item)) or item.lower().endswith(tuple(SUFFIXES))  # noqa: PTH110, PTH111

    if isinstance(data, list | tuple) and data and all(map(is_source, data)):
        return Sources(data)
    return data if isinstance(data, Sources) else Sources([data])


def check_one_source(data: Source) -> None:
    """For a call that takes one source, and would read a list of files as texts."""

    def is_data_file(item: object) -> bool:
        if not isinstance(item, str):
            return isinstance(item, os.PathLike) or is_table(item)
        return item.lower().endswith(tuple(SUFFIXES)) and os.path.isfile(os.path.expanduser(item))  # noqa: PTH111, PTH113

    if isinstance(data, list | tuple) and data and all(map(is_data_file, data)):
        raise CatError(
            "This takes one file or table, and was given a list of them. Pass one by itself, or "
            "use predict_shards to predict on several. If these are texts, put them in a column."
        )


def read_collection(
    data: Source,
    options: ReadOptions,
    classes: tuple[NamedClass, ...] = (),
    *,
    unlabelled: Source = None,
    model_labelled: Source = None,
    validation: Source = None,
    test: Source = None,
    require_labels: bool = True,
) -> Collection:
    """A labelled row replaces its unlabelled repeats, and a later file's label an earlier one's.

    A model's label never replaces a person's.
    """
    known, split = columns_for(classes), split_classes(classes)
    own, others = as_sources(data), () if model_labelled is None else as_sources(model_labelled)
    sources = with_sheets_read([*own, *others], options)
    opened = [open_splits(source, options, TrainedColumns()) for source in sources]
    tables = list(map(training_table, opened))
    answered = [i for i, table in enumerate(tables) if has_answers(table, options)]
    needs_labels = require_labels and not (classes or answered) and len(tables) == 1
    parts = _read_alike(tables, options, known, needs_labels)
    for i in range(len(own), len(tables)):
        if not parts[i].train:
            raise CatError(f"{tables[i].name} has no labels for --model-labelled to mark.")
        parts[i] = as_model_labelled(parts[i], PurePath(tables[i].name).name)
    for i in answered:
        if parts[i].train and not (options.label_columns or classes):
            check_label_column(parts[i].train, tables[i])
        lead, texts = max((x.train for x in parts), key=len), parts[i].train.reading.text_columns
        like = replace(TrainedColumns.of(lead) if lead else known, texts=texts, labels=())
        tables.append(tables[i])
        parts.append(read_answers(tables[i], options, like))
    earlier: list[SourceRow] = []
    for i, table in enumerate(tables):
        parts[i], old_rows = without_split_labels(parts[i], split)
        earlier += old_rows
        check_covers(classes, parts[i].train.class_counts, table.name)
    merged = with_people_first(_merged(parts, tables) if len(parts) > 1 else parts[0])
    merged = with_rows_relabelled(merged, earlier, split)
    declined = [row for part in parts for row in part.rows if is_declined(row)]
    merged = replace(merged, overruled=merged.overruled + declined)
    if require_labels and not (merged.train or classes):
        problem = "No row has a label. Name the classes with --labels, or see --label-column."
        raise CatError(" ".join([problem, *merged.train.reading.notes]))
    if require_labels and not classes:
        refuse_stray_labels(merged.train)
    train = replace(
        merged.train, reading=replace(merged.train.reading.keeping_unlabelled(), split=split)
    )
    if classes:
        train = replace(train, declared_classes=tuple(one.name for one in classes))
    rows = list(merged.rows)
    if unlabelled is not None:
        for source in as_sources(unlabelled):
            rows += _texts_alone(source, options, train)
    splits = replace(merged, train=train, rows=rows)
    splits = with_other_splits(splits, opened[0], options, validation, test)
    columns = [name for table in tables for name in table.columns]
    schema = next((table.schema for table in tables if table.schema), None)
    return Collection(splits, list(dict.fromkeys(columns)), classes, schema)


def read_for_labelling(
    data: Source, options: ReadOptions, classes: tuple[NamedClass, ...]
) -> Collection:
    """As training reads it, but there need be no label yet."""
    collection = read_collection(data, options, classes, require_labels=False)
    train = collection.splits.train
    if train.task == "regression" or train.reading.pair_column:
        raise CatError(
            "Rows are chosen for classes of single texts, not for pairs or numbers. "
            "See --task and --labels."
        )
    return collection


def _read_alike(
    tables: list[Table], options: ReadOptions, known: TrainedColumns, needs_labels: bool
) -> list[Splits]:
    """The first table that has labels says what to look for in the others."""
    flagged = set(map(names.plain, options.label_columns))

    def has_flagged(table: Table) -> bool:
        return flagged <= set(map(names.plain, table.columns))

    def surely_has_labels(table: Table) -> tuple[bool, ...]:
        has_name = any(map(names.is_class_column, table.columns))
        return has_flagged(table), names.PICKED in table.columns, has_name

    parts: dict[int, Splits] = {}
    is_guess = False  # whether nothing but their look spoke for the first labels
    like, is_flagged_somewhere = known, any(map(has_flagged, tables))
    for i in sorted(range(len(tables)), key=lambda i: surely_has_labels(tables[i]), reverse=True):
        lacks_flagged = is_flagged_somewhere and not has_flagged(tables[i])
        own = replace(options, label_columns=()) if lacks_flagged else options
        table = replace(tables[i], notes=list(tables[i].notes))  # it may be read again
        parts[i] = read_rows(table, own, like, require_labels=needs_labels)
        train = parts[i].train
        alone = replace(table, notes=[]), own, known
        if is_guess and not train and (rival := read_rows(*alone, require_labels=False).train):
            both = listing([*like.labels, *rival.reading.label_columns])
            raise CatError(f"The labels could be in {both}. Choose with --label-column.")
        if train and like is known:
            is_guess = not (flagged or known.classes or any(surely_has_labels(table)[1:]))
            found = TrainedColumns.of(train)
            task = None if train.task == "classification" else train.task
            like = replace(found, task=task, classes=known.classes or found.classes, are_named=True)
    if len(tasks := {part.train.task for part in parts.values() if part.train}) > 1:
        task = "multi_label" if "multi_label" in tasks else "regression"
        return _read_alike(tables, replace(options, task=task), known, needs_labels)
    if len({bool(part.train.reading.pair_column) for part in parts.values()}) > 1:
        raise CatError(f"{listing(x.name for x in tables)} must all hold pairs, or none.")
    return [parts[i] for i in range(len(tables))]


def _merged(parts: Sequence[Splits], tables: Sequence[Table]) -> Splits:
    rows: list[SourceRow] = []
    notes: list[str] = []
    for part, table in zip(parts, tables, strict=True):
        rows = _without_removed_labels(rows, part.rows)
        newer = {_key(row): row for row in part.rows if row.label is not None}
        repeats = [(row, newer.get(_key(row))) for row in rows]
        changed = [new.number for old, new in repeats if new and _conflict(old, new)]
        rows, earlier = [old for old, new in repeats if not new], {row.input for row in rows}
        rows += [row for row in part.rows if row.label is not None or row.input not in earlier]
        reading = part.train.reading.keeping_unlabelled()
        notes += [f"{table.name}: {line}" for line in reading.remarks]
        if changed:
            notes.append(
                f"{table.name} gives another label than an earlier file, and wins, in row "
                f"{listing(dict.fromkeys(changed))}."
            )
    labelled = [row for row in rows if row.label is not None]
    done = {identity(row.input) for row in labelled}
    rows = [row for row in rows if row.label is not None or identity(row.input) not in done]
    lead = max((part.train for part in parts), key=len)
    reading = replace(
        lead.reading, dropped={}, notes=tuple(notes), unlabelled=len(rows) - len(labelled), ids={}
    )
    return Splits.of(rows, lead.task, reading, lead.declared_classes)


def _without_removed_labels(rows: list[SourceRow], later: list[SourceRow]) -> list[SourceRow]:
    blank = (row for row in later if row.label is None)
    removed = {row.input for row in blank if row.provenance.selection == Selection.REMOVED}
    return [
        SourceRow(x.number, x.record, x.input, None)
        if x.input in removed and not is_model_labelled(x)
        else x
        for x in rows
    ]


def _key(row: SourceRow) -> tuple[object, ...]:
    """A row replaces an earlier one only if the same kind of labeller gave both."""
    return identity(row.input), is_model_labelled(row) and row.provenance.labelled_by


def _conflict(old: SourceRow, new: SourceRow) -> bool:
    one, other = (set(x) if isinstance(x, list) else x for x in (old.label, new.label))
    return one is not None and one != other


def _texts_alone(source: Source, options: ReadOptions, like: LabelledTexts) -> list[SourceRow]:
    """Whatever labels the source has are not read."""
    options, trained = replace(options, label_columns=()), TrainedColumns.of(like)
    done = set(map(identity, like.inputs))
    rows = enumerate(open_inputs(source, options, trained, split="train"), 1)
    return [
        SourceRow(number, record, item, None)
        for number, (record, item) in rows
        if all(identity(item)) and identity(item) not in done
    ]
