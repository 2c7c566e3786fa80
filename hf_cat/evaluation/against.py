"""Whether a new model is better than an old one, from their answers on the same rows."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from hf_cat.data.labelled import Input, Label
from hf_cat.data.spelling import Spelling
from hf_cat.errors import CatError
from hf_cat.estimation.classes import class_scores
from hf_cat.estimation.scored import Scored
from hf_cat.evaluation.gaps import Gap, paired_gap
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
    old: Scored
    gap: Gap  # in the headline metric: the new model's less the old one's
    classes: list[ClassChange]  # the greatest loss first
    fixed: list[ChangedRow]  # which only the new model gets right
    broken: list[ChangedRow]

    @classmethod
    def of(cls, new: Scored, old: Scored) -> Self:
        spelling = Spelling(old.classes, [*new.classes, *new.unseen], typed=True)
        old = replace(old, data=new.data, classes=list(map(spelling, old.classes)))
        if len(set(new.data.inputs)) < 2:
            raise CatError("Comparing two models needs at least two different texts.")
        gap = paired_gap([new], [old], new.headline)
        if new.task == "regression":
            return cls(old, gap, [], [], [])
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
        return cls(old, gap, sorted(classes, key=lambda x: x.new_f1 - x.old_f1), fixed, broken)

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
        return [*super().notes, *(f"The old model: {note}" for note in older)]


def check_comparable(new: ModelSpec, old: ModelSpec) -> None:
    kinds = [
        (x.task.replace("_", "-"), "pairs" if x.pair_encoding else "texts") for x in (new, old)
    ]
    if kinds[0] != kinds[1]:
        one, other = (" of ".join(kind) for kind in kinds)
        raise CatError(
            f"One model is for {one} and the other for {other}, so they cannot be compared."
        )
