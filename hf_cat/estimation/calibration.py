"""The one place that decides how sure a model is.

A blend's weights and bias are fitted to held-out outputs, which calibrates it. A temperature is
the blend of one output.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from hf_cat.estimation.fitting import minimise, out_of_fold, summed_loss
from hf_cat.model.head import row_losses

BIAS_PRECISION = 10  # of the prior that holds the blend's bias near zero
FACTORS = np.linspace(1, 0.5, 26)
UNCALIBRATED_SPREAD = 1.5  # of the logits of a model that has only the classes' names


@dataclass(frozen=True)
class Blend:
    weights: Tensor
    bias: Tensor

    def __call__(self, outputs: Tensor) -> Tensor:
        """[examples, outputs, candidates] to logits."""
        return outputs @ self.weights + self.bias


def fit_blend(outputs: Tensor, prior: Tensor, targets: Tensor, weights: Tensor, task: str) -> Blend:
    """The likeliest positive weights, under a log-normal prior that prevails when rows are few."""
    if not weights.any():
        return Blend(prior, torch.zeros(targets.shape[1]))
    change = torch.zeros(len(prior), requires_grad=True)
    overall = torch.zeros((), requires_grad=True)
    bias = torch.zeros(targets.shape[1], requires_grad=True)
    # Squared error is a log-likelihood only once it is divided by twice the noise's variance.
    noise = torch.ones(())
    if task == "regression":
        noise = 2 * (outputs @ prior - targets).square().mean().clamp(min=1e-3)

    def blend() -> Blend:
        return Blend(prior * (change + overall).clamp(max=8).exp(), bias)

    def objective() -> Tensor:
        penalty = change.square().sum() + overall.square() + BIAS_PRECISION * bias.square().sum()
        loss = summed_loss(blend()(outputs), targets, weights, task) / noise
        return (loss + penalty / 2) / weights.sum()

    minimise(objective, [change, overall, bias], steps=40)
    return Blend(blend().weights.detach(), bias.detach())


def blend_out_of_fold(
    outputs: Tensor, prior: Tensor, targets: Tensor, weights: Tensor, task: str, folds: Tensor
) -> Tensor:
    """Each example's logits under a blend that was also fitted without it."""

    def predict(held: Tensor) -> Tensor:
        return fit_blend(outputs[~held], prior, targets[~held], weights[~held], task)(outputs[held])

    return out_of_fold(folds, predict)


def fit_temperature(logits: Tensor, targets: Tensor, weights: Tensor, task: str) -> Blend:
    if task == "regression":  # a predicted number stays as it is
        return Blend(torch.ones(1), torch.zeros(1))
    return fit_blend(logits[..., None], torch.ones(1), targets, weights, task)


def flattening(logits: np.ndarray, accuracy: float) -> float:
    """The factor, of at most 1, with which the mean confidence comes nearest to the accuracy."""
    gaps = [abs(softmax(x * logits, axis=1).max(1).mean() - accuracy) for x in FACTORS]
    return float(FACTORS[np.argmin(gaps)])


def calibrated_losses(logits: Tensor, targets: Tensor, weights: Tensor, task: str) -> Tensor:
    """Each row's weighted loss at the best temperature."""
    if logits.isfinite().all():  # a run can diverge
        logits = fit_temperature(logits, targets, weights, task)(logits[..., None])
    return row_losses(logits, targets, task) * weights
