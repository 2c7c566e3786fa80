"""How each class fares."""

from dataclasses import dataclass

import numpy as np

from hf_cat.data.labelled import Label
from hf_cat.estimation.baseline import baseline_warning
from hf_cat.estimation.scored import Scored
from hf_cat.estimation.wording import FLOOR
from hf_cat.files.table import listing

MIN_ROWS_TO_MISS = 3  # fewer rows of a class may all be missed by chance


@dataclass(frozen=True)
class ClassScore:
    label: Label
    found: int
    missed: int
    wrongly_given: int

    @property
    def rows(self) -> int:
        return self.found + self.missed

    @property
    def recall(self) -> float | None:
        return self.found / self.rows if self.rows else None

    @property
    def precision(self) -> float | None:
        given = self.found + self.wrongly_given
        return self.found / given if given else None

    @property
    def f1(self) -> float:
        return 2 * self.found / (2 * self.found + self.missed + self.wrongly_given)


def class_scores(scored: Scored) -> list[ClassScore]:
    """Every class that the rows have or were given, weakest first."""
    true, given = scored.truth > 0, scored.chosen
    found = (true & given).sum(0)
    counts = np.stack([found, true.sum(0) - found, given.sum(0) - found], axis=1).tolist()
    labels = [*scored.classes, *scored.unseen]
    scores = [
        ClassScore(label, *row) for label, row in zip(labels, counts, strict=True) if any(row)
    ]
    return sorted(scores, key=lambda score: (score.f1, -score.rows))


def remarks_on(scored: Scored, is_balanced: bool = False) -> list[str]:
    """What a reader of these scores should know. `is_balanced` is how the model was trained."""
    notes = []
    if warning := baseline_warning(scored):
        notes.append(warning)
    if scored.is_floor:
        notes.append(FLOOR)
    if never := _never_predicted(scored):
        notes.append(f"The model never predicts {listing(never, 20)} for the scored rows.")
    if scored.unseen:
        names = listing(scored.unseen, 20)
        notes.append(f"Labels that the model never saw count as errors: {names}.")
    if scored.is_imbalanced:
        present = (one for one in class_scores(scored) if one.rows)
        rare, *_, common = sorted(present, key=lambda one: one.rows)
        share = common.rows / len(scored.data)
        note = (
            f"Go by macro-F1, since accuracy says little beside always answering {common.label!r}, "
            f"which gets {share:.1%}. The model finds {rare.found:,} of the {rare.rows:,} rows of "
            f"{rare.label!r}, with {rare.wrongly_given:,} false alarms. More rows of it help most: "
            "look among its highest scores in `predict --top-k`."
        )
        if not is_balanced:
            note += " --class-weight balanced finds more, with more false alarms."
        notes.append(note)
    return notes


def _never_predicted(scored: Scored) -> list[Label]:
    if scored.task == "regression":
        return []
    missed = (x for x in class_scores(scored) if x.precision is None and x.rows >= MIN_ROWS_TO_MISS)
    return [one.label for one in missed if one.label not in scored.unseen]
