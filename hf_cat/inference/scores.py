"""From logits to scores, and from scores to labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from hf_cat.data.labelled import Label
from hf_cat.tasks import Task

Target = Label | list[Label]  # a class, a number, or several classes
Thresholds = Sequence[float] | None  # for multi-label: the score at which each label applies


def to_scores(logits: ArrayLike, task: Task) -> np.ndarray:
    """Probabilities, or regression values, as the stock pipeline gives them."""
    logits = np.asarray(logits, dtype=np.float64)
    if task == "regression":
        return logits
    return special.softmax(logits, axis=1) if task == "classification" else special.expit(logits)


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
        return [classes[index] for index in scores.argmax(1)]
    return [
        [classes[int(i)] for i in np.flatnonzero(row)] for row in decide(scores, task, thresholds)
    ]


def confidence(scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The chance that a multi-label row's labels are all right, taking them as independent."""
    return np.where(chosen, scores, 1 - scores).prod(-1)
