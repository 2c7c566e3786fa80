"""From logits to scores, and from scores to labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hf_cat.data.labelled import Label
from hf_cat.tasks import Task

Target = Label | list[Label]  # a class, a number, or several classes
# For multi-label: the score at which each label applies. An array has those of each row.
Thresholds = Sequence[float] | np.ndarray | None


def to_scores(logits: ArrayLike, task: Task) -> np.ndarray:
    """Probabilities, or regression values, as the stock pipeline gives them."""
    logits = np.asarray(logits, dtype=np.float64)
    if task == "regression":
        return logits
    # By hand, since importing SciPy would take longer than answering a text.
    if task == "multi_label":
        return np.exp(-np.logaddexp(0, -logits))
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def decide(scores: np.ndarray, task: Task, thresholds: Thresholds) -> np.ndarray:
    """Which classes each row is given."""
    if task == "multi_label":
        return scores >= np.asarray(0.5 if thresholds is None else thresholds)
    return scores.argmax(1)[:, None] == np.arange(scores.shape[1])


def to_labels(
    scores: np.ndarray, task: Task, classes: Sequence[Label], thresholds: Thresholds
) -> list[Target]:
    if task == "regression":
        return scores[:, 0].tolist()
    if task == "classification":
        return [classes[index] for index in scores.argmax(1).tolist()]
    return [
        [classes[int(i)] for i in np.flatnonzero(row)] for row in decide(scores, task, thresholds)
    ]


def confidence_of(scores: np.ndarray, task: Task, thresholds: Thresholds) -> np.ndarray:
    """The chance that each row's answer is right. Several labels are taken as independent."""
    if task == "classification":
        return scores.max(1)
    return np.where(decide(scores, task, thresholds), scores, 1 - scores).prod(1)
