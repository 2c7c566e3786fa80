"""A model's scores beside the true labels, and the metrics that follow from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import stats

from hf_cat.data.labelled import Label, LabelledTexts, check_size, to_truth
from hf_cat.data.near_duplicates import near_duplicate_groups
from hf_cat.estimation.intervals import Z_95, wilson_interval
from hf_cat.estimation.wording import HEADLINE
from hf_cat.files.inputs import Inputs
from hf_cat.inference.predictor import Predictor
from hf_cat.inference.scores import Target, Thresholds, confidence_of, decide, to_labels
from hf_cat.inference.tokenization import Cut
from hf_cat.tasks import Task

IMBALANCED = 0.85  # of the rows, in one class
MAX_SCORED_CELLS = 50_000_000  # rows times classes
CALIBRATION_BINS = 10
BOUNDS = {"pearson": (-1, 1), "spearman": (-1, 1), "mae": (0, np.inf), "rmse": (0, np.inf)}


def measure(
    scores: np.ndarray, truth: np.ndarray, task: Task, thresholds: Thresholds
) -> dict[str, float]:
    """`truth` has a column for each score, then one for each label that the model lacks."""
    if task == "regression":
        return _regression_metrics(scores[:, 0], truth[:, 0])
    chosen = np.zeros_like(truth, dtype=bool)
    chosen[:, : scores.shape[1]] = decide(scores, task, thresholds)
    right = (chosen == truth).all(1)
    error = calibration_error(*claims(scores, truth, right, task))
    return {"accuracy": float(right.mean()), **_f1(chosen, truth > 0), "ece": error}


def _f1(chosen: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """Over the labels that occur. scikit-learn's input checks would take seconds in a bootstrap."""
    hits, totals = (chosen & true).sum(0), chosen.sum(0) + true.sum(0)
    if not totals.any():
        return {"f1_macro": 1.0, "f1_micro": 1.0}
    each = 2 * hits[totals > 0] / totals[totals > 0]
    return {"f1_macro": float(each.mean()), "f1_micro": float(2 * hits.sum() / totals.sum())}


def claims(
    scores: np.ndarray, truth: np.ndarray, right: np.ndarray, task: Task
) -> tuple[np.ndarray, np.ndarray]:
    """Each probability that the model states, and whether it came true."""
    if task == "classification":
        return scores.max(1), right
    return scores.ravel(), truth[:, : scores.shape[1]].ravel()


def confidence_bins(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over equally wide bins of confidence."""
    gaps = np.bincount(confidence_bins(confidence), weights=confidence - right)
    return float(np.abs(gaps).sum() / len(confidence))


@dataclass(frozen=True)
class Scored:
    """Labelled rows, each with the scores of a model that did not train on it."""

    data: LabelledTexts
    scores: np.ndarray
    classes: Sequence[Label]
    thresholds: Thresholds = None  # each row has its own, if others had to choose them
    how: str = ""  # where the scores came from, in words
    groups: np.ndarray | None = None  # a number for each row, the same for near-duplicates
    is_floor: bool = False  # whether classes were so small that a held-out row was sorely missed
    design_effect: float = 1  # how many of these rows are worth one that errs independently
    cut: Cut | None = None  # the rows that the model read only the start of
    input_files: Inputs = ()  # which a report must not replace

    def __repr__(self) -> str:
        return f"Scored({len(self.data):,} rows, metrics={self.metrics})"

    @property
    def task(self) -> Task:
        return self.data.task

    @property
    def headline(self) -> str:
        """The metric to lead with."""
        return "f1_macro" if self.is_imbalanced else HEADLINE[self.task]

    @cached_property
    def is_imbalanced(self) -> bool:
        """Whether one class is so common that accuracy says little."""
        counts = self.data.class_counts.values()
        is_single_label = self.task == "classification" and len(counts) > 1
        return is_single_label and max(counts) >= IMBALANCED * len(self.data)

    @cached_property
    def unseen(self) -> list[Label]:
        """Labels that the model lacks. Their rows count as errors."""
        known = set(self.classes)
        return [label for label in self.data.class_counts if label not in known]

    @cached_property
    def truth(self) -> np.ndarray:
        return to_truth(self.data.labels, self.task, [*self.classes, *self.unseen])

    @cached_property
    def predicted(self) -> list[Target]:
        return to_labels(self.scores, self.task, self.classes, self.thresholds)

    @cached_property
    def chosen(self) -> np.ndarray:
        """The predicted classes, in the shape of `truth`."""
        chosen = decide(self.scores, self.task, self.thresholds)
        return np.pad(chosen, ((0, 0), (0, len(self.unseen))))

    @cached_property
    def confidence(self) -> np.ndarray:
        """Each row's `score`, as `predict` gives it."""
        return confidence_of(self.scores, self.task, self.thresholds)

    @cached_property
    def right(self) -> np.ndarray:
        """Whether each row has all its labels and no other."""
        return (self.chosen == self.truth).all(1)

    @property
    def squared_errors(self) -> np.ndarray:
        """Of each row's scores. They vary less than accuracy does, and serve any task."""
        return np.square(np.pad(self.scores, ((0, 0), (0, len(self.unseen)))) - self.truth).sum(1)

    @cached_property
    def metrics(self) -> dict[str, float]:
        return measure(self.scores, self.truth, self.task, self.thresholds)

    def interval(self, metric: str | None = None) -> tuple[float, float]:
        """A 95% interval, for the headline metric by default."""
        metric = metric or self.headline
        if metric == "accuracy":
            return wilson_interval(float(self.right.mean()), self._independent_rows)
        return self._bootstrap_intervals[metric]

    @cached_property
    def text_shares(self) -> np.ndarray:
        """How much each row counts, if it and its near-duplicates are one text together."""
        _, group, sizes = np.unique(self._groups, return_inverse=True, return_counts=True)
        return 1 / sizes[group] / self.design_effect

    @cached_property
    def _independent_rows(self) -> int:
        """Kish's effective size, since near-duplicates err together."""
        _, sizes = np.unique(self._groups, return_counts=True)
        return math.ceil(sizes.sum() ** 2 / np.square(sizes).sum() / self.design_effect)

    @cached_property
    def _groups(self) -> np.ndarray:
        return near_duplicate_groups(self.data.inputs) if self.groups is None else self.groups

    @cached_property
    def _bootstrap_intervals(self) -> dict[str, tuple[float, float]]:
        """Resample at most 2,000 rows, and scale the spread to that of all the independent rows."""
        size = min(len(self.data), 2000)
        draws = np.random.default_rng(0).integers(len(self.data), size=(100, size))
        samples = [
            measure(self.scores[i], self.truth[i], self.task, self._thresholds_of(i)) for i in draws
        ]
        intervals = {}
        for name, value in self.metrics.items():
            spread = float(np.std([sample[name] for sample in samples]))
            variance = spread**2 * size / self._independent_rows
            if name == "f1_macro":  # resampling cannot show that a class never found might be
                rows = np.array(list(self.data.class_counts.values()))
                variance += np.square(1 / (rows + 1)).sum() / max(1, len(rows)) ** 2
            half = Z_95 * float(variance) ** 0.5
            low, high = BOUNDS.get(name, (0.0, 1.0))
            intervals[name] = max(value - half, float(low)), min(value + half, float(high))
        return intervals

    @property
    def notes(self) -> list[str]:
        """How the rows were read, and what to know of the scores."""
        from hf_cat.estimation.baseline import with_warning_first
        from hf_cat.estimation.classes import remarks_on

        cut = self.cut.notes if self.cut else []
        return with_warning_first([*self.data.reading.remarks, *cut, *remarks_on(self)], self)

    def select(self, indices: Sequence[int]) -> Self:
        kept = list(indices)
        return replace(
            self,
            data=self.data.select(kept),
            scores=self.scores[kept],
            thresholds=self._thresholds_of(kept),
            groups=self._groups[kept],
        )

    def _thresholds_of(self, rows: list[int] | np.ndarray) -> Thresholds:
        return self.thresholds[rows] if isinstance(self.thresholds, np.ndarray) else self.thresholds


def score(predictor: Predictor, data: LabelledTexts, how: str = "") -> Scored:
    spec = predictor.spec
    check_size(len(data), len(spec.labels), MAX_SCORED_CELLS)
    scores, cut = predictor.scores_and_cut(data.inputs)
    return Scored(data, scores, spec.labels, spec.thresholds, how, cut=cut)


def _regression_metrics(predicted: np.ndarray, true: np.ndarray) -> dict[str, float]:
    varies = np.ptp(predicted) > 0 and np.ptp(true) > 0
    return {
        "pearson": float(np.corrcoef(predicted, true)[0, 1]) if varies else 0.0,
        "spearman": float(stats.spearmanr(predicted, true).statistic) if varies else 0.0,
        "mae": float(np.abs(predicted - true).mean()),
        "rmse": float(np.sqrt(np.square(predicted - true).mean())),
    }
