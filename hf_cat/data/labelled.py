"""Labelled texts: what every reader gives, and what training and evaluation take."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from hf_cat.data.provenance import Provenance, ask_for_rows, missing_fair_rows, unfairness
from hf_cat.errors import CatError
from hf_cat.files.table import Cell, Record, listing
from hf_cat.tasks import Task

Label = str | int | float | bool
Target = Label | list[Label]  # a row's class, classes or number
Input = str | tuple[str, str]


@dataclass(frozen=True)
class Reading:
    """How a source was understood."""

    text_columns: tuple[str, ...] = ()
    pair_column: str | None = None
    label_columns: tuple[str, ...] = ()
    dropped: dict[str, int] = field(default_factory=dict)  # reason -> rows
    notes: tuple[str, ...] = ()
    unlabelled: int = 0  # rows with a text and no label yet, which `dropped` counts too
    ids: dict[str, dict[int, Cell]] = field(default_factory=dict, repr=False)  # column -> row -> id
    codes: dict[str, Label] = field(default_factory=dict, repr=False)  # as --labels gave them
    split: dict[str, list[Label]] = field(default_factory=dict)  # earlier classes, with their parts
    unscored: tuple[str, ...] = ()  # those, while their rows await their new labels

    @property
    def text_column(self) -> str | list[str] | None:
        return _one_or_all(self.text_columns)

    @property
    def label_column(self) -> str | list[str] | None:
        return _one_or_all(self.label_columns)

    @property
    def remarks(self) -> list[str]:
        """The notes, and a sentence for each kind of dropped row."""
        dropped = [
            f"Rows not yet labelled, and so left out: {count:,}."
            if why == "no label"
            else f"Rows dropped for {why}: {count:,}."
            for why, count in self.dropped.items()
        ]
        return [*self.notes, *dropped]

    def keeping_unlabelled(self) -> Self:
        """Training uses the unlabelled rows, so they do not count as dropped."""
        return replace(self, dropped={k: n for k, n in self.dropped.items() if k != "no label"})


@dataclass(frozen=True)
class LabelledTexts:
    """Texts or pairs, each with a class, a list of classes or a number, as `task` says."""

    inputs: list[Input]
    labels: list[Any]  # each a `Target`, of the one kind that `task` says
    task: Task
    rows: list[int]  # where a person finds each one in their file, counting from 1
    reading: Reading = Reading()
    declared_classes: tuple[Label, ...] = ()  # the source's own order, as in a ClassLabel
    provenance: Sequence[Provenance] = ()  # of each label. By default, a person's own file

    def __post_init__(self) -> None:
        if not self.provenance:
            object.__setattr__(self, "provenance", [Provenance()] * len(self.inputs))

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def has_pairs(self) -> bool:
        return bool(self.inputs) and isinstance(self.inputs[0], tuple)

    @property
    def texts(self) -> list[str]:
        """Every text, both halves of a pair included."""
        return [text for item in self.inputs for text in halves(item)]

    @property
    def label_lists(self) -> list[list[Label]]:
        return self.labels if self.task == "multi_label" else [[label] for label in self.labels]

    @property
    def labels_vary(self) -> bool:
        return len(set(map(frozenset, self.label_lists))) > 1

    @property
    def weights(self) -> list[float] | None:
        """None if every row counts once."""
        weights = [label.weight for label in self.provenance]
        return weights if set(weights) - {1} else None

    @property
    def class_counts(self) -> dict[Label, int]:
        """Rows of each class that occurs, in the one order that is used everywhere."""
        if self.task == "regression":
            return {}
        lists = self.labels if self.task == "multi_label" else [self.labels]
        counts = Counter(label for labels in lists for label in labels)
        declared = [label for label in self.declared_classes if label in counts]
        others = sorted(counts.keys() - declared, key=lambda label: (isinstance(label, str), label))
        return {label: counts[label] for label in declared + others}

    def select(self, indices: Iterable[int]) -> Self:
        kept = list(indices)
        return replace(
            self,
            inputs=[self.inputs[i] for i in kept],
            labels=[self.labels[i] for i in kept],
            rows=[self.rows[i] for i in kept],
            provenance=[self.provenance[i] for i in kept],
        )

    def where(self, is_kept: Iterable[object]) -> Self:
        return self.select(compress(range(len(self)), is_kept))

    def without_split_classes(self, split: Collection[str]) -> Self:
        """A label from before its class was split does not say which part is right."""
        keys = set(map(str.casefold, split))
        kept = self.where(
            keys.isdisjoint(str(x).casefold() for x in own) for own in self.label_lists
        )
        if len(kept) == len(self):
            return self
        why = f"{len(self) - len(kept):,} rows have the label {listing(split)}, which was split"
        if not kept:
            raise CatError(f"All {why}. Give them their new labels.")
        notes = (*self.reading.notes, f"{why}, so the score is of the other classes alone.")
        return replace(kept, reading=replace(self.reading, notes=notes))

    def for_testing(self) -> Self:
        """Without the rows that cannot score a model, and with a note on those."""
        fair = self.where(label.can_score for label in self.provenance)
        if len(fair) == len(self):
            return self
        why = f"{len(self) - len(fair):,} rows were {unfairness(self.provenance)}"
        if missing := missing_fair_rows(self.provenance):
            raise CatError(f"{why}, and so cannot test a model. {ask_for_rows(missing)}")
        notes = (*self.reading.notes, f"{why}, and so are not scored.")
        return replace(fair, reading=replace(self.reading, notes=notes))

    def weighted(self, weights: Iterable[float]) -> Self:
        """Without the rows of weight 0."""
        labels = [x._replace(weight=w) for x, w in zip(self.provenance, weights, strict=True)]
        return replace(self, provenance=labels).where(label.weight for label in labels)


class SourceRow(NamedTuple):
    number: int  # where a person finds it in their file
    record: Record  # every cell, as it came
    input: Input
    label: Target | None  # None if it has none yet
    provenance: Provenance = Provenance()


@dataclass(frozen=True)
class Splits:
    train: LabelledTexts
    validation: LabelledTexts | None = None
    test: LabelledTexts | None = None
    rows: list[SourceRow] = field(default_factory=list)  # of the training split, labelled or not
    overruled: list[SourceRow] = field(default_factory=list)  # models' answers that do not train
    to_relabel: list[Input] = field(default_factory=list)  # since their class was split

    @classmethod
    def of(
        cls, rows: list[SourceRow], task: Task, reading: Reading, declared: Sequence[Label]
    ) -> Self:
        """Those of the rows that have a label are the training split."""
        labelled = [row for row in rows if row.label is not None]
        train = LabelledTexts(
            [row.input for row in labelled],
            [row.label for row in labelled],
            task,
            [row.number for row in labelled],
            reading,
            tuple(declared),
            [row.provenance for row in labelled],
        )
        return cls(train, rows=rows)

    def with_rows(self, rows: list[SourceRow]) -> Self:
        old = self.train
        train = self.of(rows, old.task, old.reading, old.declared_classes).train
        return replace(self, train=train, rows=rows)

    @property
    def unlabelled(self) -> list[Input]:
        return [row.input for row in self.rows if row.label is None]


@dataclass(frozen=True)
class TrainedColumns:
    """What training read, so that later files are read alike. What is left unset is inferred."""

    texts: tuple[str, ...] = ()  # the pair column last
    labels: tuple[str, ...] = ()
    pairs: bool | None = None
    task: Task | None = None
    classes: tuple[Label, ...] = ()
    are_named: bool = False  # if so, a file may have no labels: a column with none of them is not
    codes: dict[str, Label] = field(default_factory=dict)  # what files may write for each class

    @classmethod
    def of(cls, data: LabelledTexts) -> Self:
        reading = data.reading
        texts = (*reading.text_columns, *filter(None, [reading.pair_column]))
        pairs = data.has_pairs or bool(reading.pair_column)
        classes = tuple(dict.fromkeys([*data.class_counts, *data.declared_classes]))
        return cls(texts, reading.label_columns, pairs, data.task, classes, codes=reading.codes)


def halves(item: Input) -> tuple[str, ...]:
    return (item,) if isinstance(item, str) else item


def identity(item: Input) -> tuple[str, ...]:
    """Equal for inputs that differ only in case, spacing or the order of a pair."""
    return tuple(sorted(" ".join(text.casefold().split()) for text in halves(item)))


def without_overlap(rows: LabelledTexts, other: LabelledTexts) -> LabelledTexts:
    seen = set(map(identity, other.inputs))
    return rows.where(identity(item) not in seen for item in rows.inputs)


def check_size(rows: int, classes: int, max_cells: int) -> None:
    """Refuse a table of scores that would not fit in a laptop's memory."""
    asked = os.environ.get("HF_CAT_MAX_CELLS", "")
    limit = int(asked) if asked.isdecimal() else max_cells
    if rows * classes > limit:
        raise CatError(
            f"{rows:,} rows times {classes:,} classes is over the limit of {limit:,}. Use fewer of "
            f"either or, with memory to spare, set HF_CAT_MAX_CELLS={rows * classes}."
        )


def to_truth(labels: Sequence, task: Task, classes: Sequence[Label]) -> np.ndarray:
    """A row of indicators, or one value, for each label."""
    if task == "regression":
        return np.array(labels, dtype=np.float64).reshape(-1, 1)
    column = {label: index for index, label in enumerate(classes)}
    truth = np.zeros((len(labels), len(classes)), dtype=np.float32)
    for row, label in enumerate(labels):
        truth[row, [column[one] for one in (label if task == "multi_label" else [label])]] = 1
    return truth


def as_record(item: Input) -> dict[str, str]:
    return dict(zip(("text", "text_pair"), halves(item), strict=False))


def _one_or_all(columns: tuple[str, ...]) -> str | list[str] | None:
    return list(columns) if len(columns) > 1 else next(iter(columns), None)
