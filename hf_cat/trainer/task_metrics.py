import tempfile
from typing import Any

import datasets
import evaluate
import numpy as np

from hf_cat.estimation.scored import measure
from hf_cat.inference.scores import Thresholds
from hf_cat.tasks import Task


class TaskMetrics(evaluate.Metric):
    """Every metric that fits a task. It is defined here, so that scoring needs no network."""

    def _info(self) -> evaluate.MetricInfo:
        row = datasets.List(datasets.Value("float64"))
        features = datasets.Features({"predictions": row, "references": row})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: Any, references: Any, **how: Any) -> dict[str, float]:
        return measure(np.array(list(predictions)), np.array(list(references)), **how)


def compute(
    scores: np.ndarray, truth: np.ndarray, task: Task, thresholds: Thresholds
) -> dict[str, float]:
    # A metric makes its folder even when it works in memory, and the default may be read-only.
    with tempfile.TemporaryDirectory() as scratch:
        metric = TaskMetrics(keep_in_memory=True, seed=0, cache_dir=scratch)
        return metric.compute(
            predictions=scores, references=truth, task=task, thresholds=thresholds
        )
