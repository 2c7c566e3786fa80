"""What a cell records of a model, and the report's overall score."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from hf_cat.data.labelled import Splits
from hf_cat.estimation.scored import score
from hf_cat.estimation.wording import HEADLINE
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.results import Fit


class Fitted(NamedTuple):
    model: BertWithDomainCNN
    best_epoch: int | None

    @classmethod
    def of(cls, model: BertWithDomainCNN, fit: Fit) -> Self:
        stage = fit.fine_tuning or fit.head
        return cls(model, stage.best_epoch if stage else None)


def scores_of(fitted: Fitted, splits: Splits) -> dict[str, Any]:
    """Accuracy, or Pearson's r, on the whole of the validation and the test split."""
    assert splits.validation and splits.test
    predictor, metric = torch_predictor(fitted.model), HEADLINE[splits.train.task]
    return {
        "validation": score(predictor, splits.validation).metrics[metric],
        "test": score(predictor, splits.test).metrics[metric],
        "train_rows": len(splits.train),
        "best_epoch": fitted.best_epoch,
    }


def overall(scores: Mapping[str, float]) -> float:
    """The mean of the two accuracies and of Pearson's r, moved from [-1, 1] to [0, 1]."""
    return (scores["sst5"] + scores["quora"] + (1 + scores["stsb"]) / 2) / 3
