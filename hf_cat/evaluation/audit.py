"""Find the rows of a data set that deserve a second look."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hf_cat.data.labelled import Input, LabelledTexts, halves
from hf_cat.data.splits import identity
from hf_cat.metrics.scored import Scored
from hf_cat.training.pipeline import train
from hf_cat.training.settings import Settings

UNUSUAL_ERROR = 2  # times the root mean squared error


class Suspect(NamedTuple):
    """A row on which the model and the label disagree."""

    row: int
    input: Input
    label: Any
    suggested: Any
    doubt: float  # how sure the model is of its side, or for regression how far off the label is


class Repeat(NamedTuple):
    """Rows whose texts differ at most in case and spacing."""

    input: Input
    rows: list[int]
    labels: list[Any]

    @property
    def conflicts(self) -> bool:
        sets = [set(label) if isinstance(label, list) else label for label in self.labels]
        return any(label != sets[0] for label in sets)


@dataclass(frozen=True)
class Audit:
    suspects: list[Suspect]  # most doubtful first
    duplicates: list[Repeat]  # whose labels agree
    conflicts: list[Repeat]
    notes: list[str]


def audit(data: LabelledTexts, settings: Settings) -> Audit:
    """Judge every row by a model that did not train on it."""
    trained = train(data, replace(settings, method="frozen"))
    suspects, repeated = mistakes(trained.estimate), repeats(data)
    if data.task == "regression":  # where every prediction is a little off
        usual = UNUSUAL_ERROR * trained.estimate.metrics["rmse"]
        suspects = [suspect for suspect in suspects if suspect.doubt > usual]
    return Audit(
        suspects,
        duplicates=[repeat for repeat in repeated if not repeat.conflicts],
        conflicts=[repeat for repeat in repeated if repeat.conflicts],
        notes=trained.notes,
    )


def mistakes(scored: Scored, most: int | None = None) -> list[Suspect]:
    """The rows whose prediction is not their label, surest first."""
    data, doubts = scored.data, _doubts(scored)
    order = np.argsort(-doubts, kind="stable")[:most]
    return [
        Suspect(data.rows[i], data.inputs[i], data.labels[i], scored.predicted[i], float(doubts[i]))
        for i in order[doubts[order] > 0]
    ]


def repeats(data: LabelledTexts) -> list[Repeat]:
    groups = defaultdict(list)
    for index, item in enumerate(data.inputs):
        # Half by half, since a pair and its reverse can rightly have different labels.
        groups[tuple(map(identity, halves(item)))].append(index)
    parts = (data.select(indices) for indices in groups.values() if len(indices) > 1)
    return [Repeat(part.inputs[0], part.rows, part.labels) for part in parts]


def _doubts(scored: Scored) -> np.ndarray:
    """Zero where the prediction is the label."""
    if scored.task == "regression":
        return np.abs(scored.scores - scored.truth)[:, 0]
    scores = np.pad(scored.scores, ((0, 0), (0, len(scored.unseen))))
    wrong = scored.chosen != scored.truth
    if scored.task == "classification":
        return scores.max(1) * wrong.any(1)
    return (np.abs(scores - scored.truth) * wrong).max(1)
