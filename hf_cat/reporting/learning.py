"""Whether more labels would help, and what each branch adds, from the frozen stage."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from hf_cat.data.labelled import to_truth
from hf_cat.estimation.scored import Scored, measure
from hf_cat.inference.scores import to_scores
from hf_cat.training.heads.diagnostics import Diagnostics
from hf_cat.training.heads.linear import ridge
from hf_cat.training.results import TrainingResult

DRAWS = {8: 4, 4: 3, 2: 2}  # a part of the rows, such as an eighth -> how many such parts to fit
MIN_TO_FIT = 8
MIN_TO_JUDGE = 100
MIN_RARE_ROWS_TO_JUDGE = 20  # of a class, where macro-F1 leads
CLEAR_GAIN = 0.015  # in the headline metric, from four times the rows


@dataclass(frozen=True)
class LearningCurve:
    """A ridge head's headline metric by training rows, always on rows that it was not fitted on."""

    points: list[tuple[int, float]]
    model_score: float  # the whole model's, which the ridge head's can trail
    has_enough_rows: bool = True

    @classmethod
    def of(cls, result: TrainingResult, scored: Scored) -> Self | None:
        diagnostics = result.fit.diagnostics
        if not (result.estimate and diagnostics) or diagnostics.features is None:
            return None
        examples, features, task = diagnostics.examples, diagnostics.features, scored.task
        truth = _truth(result, diagnostics)

        def score(outputs: Tensor, fitted: Tensor, held_out: Tensor) -> float:
            # Ridge shrinks, so shift it to give rare labels at their usual rate.
            rates = examples.targets[fitted].mean(0).numpy()
            if task == "multi_label":
                outputs = outputs - float(np.quantile(outputs.numpy(), 1 - rates.mean()))
            elif scored.is_imbalanced:
                cuts = [np.quantile(x, 1 - rate) for x, rate in zip(outputs.T, rates, strict=True)]
                outputs = outputs - torch.tensor(cuts)
            rows = (held_out & examples.can_score)[examples.of_row].numpy()
            scores = to_scores(outputs[examples.of_row], task)
            return measure(scores[rows], truth[rows], task, None)[scored.headline]

        def score_part(part: Tensor) -> float:
            head = ridge(features[part], slice(None), examples.select(part))
            return score(features @ head.weight + head.bias, part, ~part)

        points, texts = [], len(examples.groups[examples.can_score].unique())
        for parts, draws in DRAWS.items():
            if texts // parts >= MIN_TO_FIT:
                folds = examples.folds(result.settings.seed, parts)
                mean = np.mean([score_part(folds == fold) for fold in range(draws)])
                points.append((round(len(truth) / parts), float(mean)))
        everything = torch.ones(len(examples), dtype=torch.bool)
        points.append((len(truth), score(diagnostics.ridge, everything, everything)))
        is_too_rare = scored.is_imbalanced and truth.sum(0).min() < MIN_RARE_ROWS_TO_JUDGE
        has_enough_rows = texts >= MIN_TO_JUDGE and not is_too_rare
        return cls(points, scored.metrics[scored.headline], has_enough_rows)

    @property
    def verdict(self) -> str:
        """Judged on the last two doublings of the rows, since one alone is noisy."""
        if len(self.points) < 3 or not self.has_enough_rows:
            return "unknown"
        if self.model_score > 1 - CLEAR_GAIN:
            return "no room"
        quarter, half, whole = (value for _, value in self.points[-3:])
        if whole - min(quarter, half) < CLEAR_GAIN:
            return "flat"
        if whole > max(quarter, half) and whole - half > CLEAR_GAIN / 5:
            return "rising"
        return "unclear"


def branch_scores(
    result: TrainingResult, diagnostics: Diagnostics, metric: str
) -> dict[str, float]:
    """The score of the encoder's part of the head, of the CNN's, and of both."""
    examples, task, held_out = diagnostics.examples, result.config.task, result.fit.held_out
    is_fair = examples.can_score[examples.of_row]
    rows, truth = examples.of_row[is_fair], _truth(result, diagnostics)[is_fair.numpy()]
    by_fold = held_out.fold_thresholds
    thresholds = None if by_fold is None else by_fold[rows.numpy()]
    return {
        name: measure(to_scores(logits[rows], task), truth, task, thresholds)[metric]
        for name, logits in diagnostics.branches.items()
    }


def _truth(result: TrainingResult, diagnostics: Diagnostics) -> np.ndarray:
    data = result.data.labelled.select(diagnostics.examples.rows.tolist())
    return to_truth(data.labels, data.task, result.config.labels)
