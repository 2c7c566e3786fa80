"""Weight candidates by how their out-of-fold outputs do. This also calibrates the result."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hf_cat.training.examples import Examples
from hf_cat.training.heads.linear import FOLDS, minimise, summed_loss

BIAS_PRECISION = 10  # of the prior that holds the blend's bias near zero
THRESHOLDS = torch.arange(1, 20) / 20
MIN_POSITIVES = 20  # for a label to have a threshold of its own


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
    noise = (
        2 * (outputs @ prior - targets).square().mean().clamp(min=1e-3)
        if task == "regression"
        else 1
    )

    def blend() -> Blend:
        return Blend(prior * (change + overall).clamp(max=8).exp(), bias)

    def objective() -> Tensor:
        surprise = change.square().sum() + overall.square() + BIAS_PRECISION * bias.square().sum()
        return (
            summed_loss(blend()(outputs), targets, weights, task) / noise + surprise / 2
        ) / weights.sum()

    minimise(objective, [change, overall, bias], steps=40)
    return Blend(blend().weights.detach(), bias.detach())


def cross_fitted(
    outputs: Tensor, prior: Tensor, examples: Examples, task: str, seed: int
) -> Tensor:
    """Each example's logits under a blend that was also fitted without it."""
    folds = examples.folds(FOLDS, seed)
    logits = torch.zeros_like(examples.targets)
    for fold in folds.unique():
        out = folds == fold
        blend = fit_blend(
            outputs[~out], prior, examples.targets[~out], examples.weights[~out], task
        )
        logits[out] = blend(outputs[out])
    return logits


def choose_thresholds(logits: Tensor, examples: Examples, task: str) -> list[float] | None:
    """The threshold with the best F1 for each common label, and the best overall for the rest."""
    if task != "multi_label":
        return None
    positives = examples.targets * examples.weights[:, None]
    probabilities = logits.sigmoid()
    hits = torch.stack([(positives * (probabilities >= t)).sum(0) for t in THRESHOLDS])
    chosen = torch.stack([examples.weights @ (probabilities >= t).float() for t in THRESHOLDS])
    totals = chosen + positives.sum(0)
    nearer_half = -0.02 * (THRESHOLDS - 0.5).abs()  # breaks near-ties
    shared = THRESHOLDS[(2 * hits.sum(1) / totals.sum(1).clamp(min=1e-9) + nearer_half).argmax()]
    own = THRESHOLDS[(2 * hits / totals.clamp(min=1e-9) + nearer_half[:, None]).argmax(0)]
    best = torch.where(positives.sum(0) >= MIN_POSITIVES, own, shared)
    return [round(threshold, 2) for threshold in best.tolist()]
