"""Whether a new model is better than an old one, from their answers on the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from hf_cat.data.labelled import Input, Label
from hf_cat.data.spelling import Spelling, class_key
from hf_cat.errors import CatError
from hf_cat.estimation.classes import class_scores
from hf_cat.estimation.scored import Scored
from hf_cat.evaluation.gaps import Gap, paired_gap
from hf_cat.files.table import listing
from hf_cat.inference.scores import Target
from hf_cat.inference.spec import ModelSpec


class ChangedRow(NamedTuple):
    row: int
    text: Input
    label: Target
    old: Target
    new: Target


class ClassChange(NamedTuple):
    label: Label
    rows: int
    old_f1: float
    new_f1: float
    fixed: int
    broken: int


@dataclass(frozen=True)
class Against:
    new: Scored  # both on what both can answer
    old: Scored
    gap: Gap  # in the headline metric: the new model's less the old one's
    classes: list[ClassChange]  # the greatest loss first
    fixed: list[ChangedRow]  # which only the new model gets right
    broken: list[ChangedRow]

    @classmethod
    def of(cls, new: Scored, old: Scored, renamed: Mapping[str, Label] | None = None) -> Self:
        """:param renamed: The new model's names for classes of the old one."""
        new_names = {class_key(name): label for name, label in (renamed or {}).items()}
        names = [new_names.get(class_key(label), label) for label in old.classes]
        spelling = Spelling(names, [*new.classes, *new.unseen], typed=True)
        old = replace(old, data=new.data, classes=list(map(spelling, names)))
        if new.task != "regression":
            old = _with_each_class_once(old)
            shared = [label for label in new.classes if label in old.classes]
            if not shared:
                raise CatError("The models have no class in common, so they cannot be compared.")
            new, old = _only(new, shared), _only(old, shared)
        if len(set(new.data.inputs)) < 2:
            raise CatError(
                "Comparing two models needs two different texts of classes that both have."
            )
        gap = paired_gap([new], [old], new.headline)
        if new.task == "regression":
            return cls(new, old, gap, [], [], [])
        data, changes = new.data, (new.right & ~old.right, old.right & ~new.right)
        fixed, broken = (
            [
                ChangedRow(
                    data.rows[i], data.inputs[i], data.labels[i], old.predicted[i], new.predicted[i]
                )
                for i in np.flatnonzero(rows)
            ]
            for rows in changes
        )
        old_f1 = {one.label: one.f1 for one in class_scores(old)}
        has_label = dict(zip([*new.classes, *new.unseen], new.truth.T > 0, strict=True))
        classes = [
            ClassChange(
                x.label,
                x.rows,
                old_f1[x.label],
                x.f1,
                *(int(rows[has_label[x.label]].sum()) for rows in changes),
            )
            for x in class_scores(new)
            if x.rows
        ]
        return cls(new, old, gap, sorted(classes, key=lambda x: x.new_f1 - x.old_f1), fixed, broken)

    @property
    def verdict(self) -> str:
        if not self.gap.is_real:
            return "These rows do not show which model is better."
        return f"The new model is {'better' if self.gap.mean > 0 else 'worse'}."


@dataclass(frozen=True, repr=False)
class Compared(Scored):
    """The new model's scores, and how they differ from the old one's."""

    against: Against = field(kw_only=True)

    @property
    def notes(self) -> list[str]:
        cut = self.against.old.cut
        older = cut.notes if cut and cut != self.cut else []
        both = self.against.new
        left_out = [
            label for label in self.data.class_counts if label not in both.data.class_counts
        ]
        shared = (
            f"The comparison leaves out {listing(left_out)}, which one of the models lacks, and "
            f"is of {len(both.data):,} rows. If a class was renamed, say so with `replaces` in "
            "the file for --labels."
        )
        return [
            *super().notes,
            *([shared] if left_out else []),
            *(f"The old model: {note}" for note in older),
        ]


def _with_each_class_once(scored: Scored) -> Scored:
    """Classes that have since been merged have one name."""
    classes = list(dict.fromkeys(scored.classes))
    if len(classes) == len(scored.classes):
        return scored
    members = np.array([[one == other for other in classes] for one in scored.classes], float)
    if scored.task == "classification":
        return replace(scored, classes=classes, scores=scored.scores @ members)
    chosen = scored.chosen[:, : len(scored.classes)] @ members
    return replace(scored, classes=classes, scores=chosen.clip(max=1), thresholds=None)


def _only(scored: Scored, classes: list[Label]) -> Scored:
    """The rows of these classes or, with several labels a row, these labels of every row."""
    data, kept = scored.data, set(classes)
    if scored.task == "classification":
        rows = [i for i, label in enumerate(data.labels) if label in kept]
        return scored if len(rows) == len(data) else scored.select(rows)
    columns = list(map(list(scored.classes).index, classes))
    return replace(
        scored,
        data=replace(data, labels=[[x for x in labels if x in kept] for labels in data.labels]),
        scores=scored.scores[:, columns],
        classes=classes,
        thresholds=None if scored.thresholds is None else [scored.thresholds[i] for i in columns],
    )


def check_comparable(new: ModelSpec, old: ModelSpec) -> None:
    kinds = [
        (x.task.replace("_", "-"), "pairs" if x.pair_encoding else "texts") for x in (new, old)
    ]
    if kinds[0] != kinds[1]:
        one, other = (" of ".join(kind) for kind in kinds)
        raise CatError(
            f"One model is for {one} and the other for {other}, so they cannot be compared."
        )
