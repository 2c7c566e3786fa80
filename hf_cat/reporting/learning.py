"""Whether more labels would help, and what each branch adds, from the frozen stage."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from hf_cat.inference.scores import to_scores
from hf_cat.metrics.scored import HEADLINE, measure, to_truth
from hf_cat.training.head.diagnostics import Diagnostics
from hf_cat.training.linear import ridge
from hf_cat.training.results import TrainingResult

DRAWS = {8: 4, 4: 3, 2: 2}  # a part of the rows, such as an eighth -> how many such parts to fit
MIN_TO_FIT = 8
MIN_TO_JUDGE = 100
CLEAR_GAIN = 0.015  # in the headline metric, from four times the rows


@dataclass(frozen=True)
class LearningCurve:
    """A ridge head's headline metric by training rows, always on rows that it was not fitted on."""

    points: list[tuple[int, float]]
    model_score: float  # the whole model's, which the ridge head's can trail

    @classmethod
    def of(cls, result: TrainingResult, diagnostics: Diagnostics) -> Self:
        examples, features, task = (
            diagnostics.examples,
            diagnostics.features,
            result.data.labelled.task,
        )
        truth = _truth(result, diagnostics)

        def score(outputs: Tensor, fitted: Tensor, held_out: Tensor) -> float:
            if task == "multi_label":  # ridge shrinks, so shift it to give labels at the usual rate
                rate = float(examples.targets[fitted].mean())
                outputs = outputs - float(np.quantile(outputs.numpy(), 1 - rate))
            rows = held_out[examples.of_row].numpy()
            scores = to_scores(outputs[examples.of_row], task)
            return measure(scores[rows], truth[rows], task, None)[HEADLINE[task]]

        def score_part(part: Tensor) -> float:
            head = ridge(features[part], slice(None), examples.select(part), task)
            return score(features @ head.weight + head.bias, part, ~part)

        points = []
        for parts, draws in DRAWS.items():
            if len(examples) // parts >= MIN_TO_FIT:
                folds = examples.folds(parts, result.settings.seed)
                mean = np.mean([score_part(folds == fold) for fold in range(draws)])
                points.append((round(len(truth) / parts), float(mean)))
        everything = torch.ones(len(examples), dtype=torch.bool)
        points.append((len(truth), score(diagnostics.ridge, everything, everything)))
        return cls(points, result.estimate.metrics[HEADLINE[task]])

    @property
    def trend(self) -> str:
        """Judged on the last two doublings of the rows, since one alone is noisy."""
        if len(self.points) < 3 or self.points[-1][0] < MIN_TO_JUDGE:
            return "unknown"
        if self.model_score > 1 - CLEAR_GAIN:
            return "no room"
        return "rising" if self.points[-1][1] - self.points[-3][1] >= CLEAR_GAIN else "flat"


def branch_scores(result: TrainingResult, diagnostics: Diagnostics) -> dict[str, float]:
    """The headline metric of the encoder's part of the head, of the CNN's, and of both."""
    task, truth, estimate = result.data.labelled.task, _truth(result, diagnostics), result.estimate
    return {
        name: measure(
            to_scores(logits[diagnostics.examples.of_row], task), truth, task, estimate.thresholds
        )[HEADLINE[task]]
        for name, logits in diagnostics.branches.items()
    }


def _truth(result: TrainingResult, diagnostics: Diagnostics) -> np.ndarray:
    data = result.data.labelled.select(diagnostics.examples.rows.tolist())
    return to_truth(data.labels, data.task, result.config.labels)
