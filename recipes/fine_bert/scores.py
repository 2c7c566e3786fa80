"""What a cell records of a model, and the report's overall score."""

from collections.abc import Mapping
from typing import Any

from hf_cat.data.labelled import Splits
from hf_cat.inference.predictor import Predictor
from hf_cat.metrics.scored import HEADLINE
from hf_cat.training.run import Run


def scores_of(run: Run, splits: Splits) -> dict[str, Any]:
    """Accuracy, or Pearson's r, on the whole of the validation and the test split."""
    assert splits.validation and splits.test
    predictor, metric = Predictor(run.model), HEADLINE[run.task]
    return {
        "validation": predictor.scored(splits.validation).metrics[metric],
        "test": predictor.scored(splits.test).metrics[metric],
        "train_rows": len(splits.train),
        "best_epoch": run.findings.get("best_epoch"),
    }


def overall(scores: Mapping[str, float]) -> float:
    """The mean of the two accuracies and of Pearson's r, moved from [-1, 1] to [0, 1]."""
    return (scores["sst5"] + scores["quora"] + (1 + scores["stsb"]) / 2) / 3
