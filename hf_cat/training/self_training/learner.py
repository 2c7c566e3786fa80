"""One round of self-training: score the texts, smooth, keep each class's surest, and refit.

A second round gained on some data and lost on other, as did soft labels.
"""

from typing import NamedTuple

import torch
from sklearn.linear_model import Ridge
from torch import Tensor
from torch.nn import functional

from hf_cat.training.heads.linear import NO_MEAN
from hf_cat.training.self_training.neighbours import neighbour_graph, smooth

NAME_WEIGHT = 2.0  # in labelled rows
MODEL_LABEL_WEIGHT = 0.3
KEPT_SHARE = 0.8  # of each class's texts
SHARPNESS = 4.0  # from scores to the logits that are smoothed
# Centring the texts hides which classes are common, and not centring favours the vaguest name.
UNCENTRED_SHARE = 0.3
RIDGE_PENALTY = 3.0  # in units of a feature's mean variance


class Linear(NamedTuple):
    weight: Tensor
    bias: Tensor

    def __call__(self, vectors: Tensor) -> Tensor:
        return vectors @ self.weight + self.bias


class SelfTrainer:
    """Works on the last layer's vectors, standardised on these very texts."""

    def __init__(self, vectors: Tensor, names: Tensor | None) -> None:
        variance = vectors.var(0, correction=0)
        variance = 0.9 * variance + 0.1 * variance.mean()
        self.mean, self.scale = vectors.mean(0), (variance * len(variance)).clamp(min=1e-9).rsqrt()
        self.vectors = (vectors - self.mean) * self.scale
        self.graph = neighbour_graph(self.vectors)
        self.names = self.name_bias = None
        if names is not None:  # they are all alike in being short, so take their own mean away
            self.names = functional.normalize((names - names.mean(0)) * self.scale)
            self.name_bias = (
                UNCENTRED_SHARE * self.names @ ((self.mean - names.mean(0)) * self.scale)
            )

    def fit(self, targets: Tensor, is_free: Tensor) -> Linear:
        """`targets` are weighted, and zero for a text with no label. Free texts may be given one.

        The result takes unstandardised vectors, and its scores have a spread of 1.
        """
        totals, is_labelled = targets.sum(0), targets.any(1)
        if totals.any() or self.names is None or self.name_bias is None:
            start = self._supervised(targets)
        else:
            start = self._unit_spread(Linear(self.names.T, self.name_bias))
        expected = functional.normalize(totals + NAME_WEIGHT, p=1, dim=0)
        probabilities = _toward_shares(SHARPNESS * start(self.vectors), expected)
        probabilities[is_labelled] = functional.normalize(targets[is_labelled], p=1)
        model_labels = _surest(smooth(probabilities, self.graph), is_free & ~is_labelled)
        weight, bias = self._supervised(targets + MODEL_LABEL_WEIGHT * model_labels)
        weight = weight * self.scale[:, None]
        return Linear(weight, bias - self.mean @ weight)

    def _supervised(self, targets: Tensor) -> Linear:
        """Class means do best with many classes, and ridge with few, so take both."""
        vectors, targets = self.vectors[targets.any(1)], targets[targets.any(1)]
        if self.names is not None:
            vectors = torch.cat([vectors, self.names])
            targets = torch.cat([targets, NAME_WEIGHT * torch.eye(len(self.names))])
        one, other = (self._unit_spread(fit(vectors, targets)) for fit in (_class_means, _ridge))
        return self._unit_spread(Linear(one.weight + other.weight, one.bias + other.bias))

    def _unit_spread(self, linear: Linear) -> Linear:
        weight, bias = (part - part.mean(-1, keepdim=True) for part in linear)
        size = spread(Linear(weight, bias)(self.vectors))
        return Linear(weight / size, bias / size)


def spread(scores: Tensor) -> float:
    """How far a text's score for one class typically is from its mean score."""
    return max(float(scores.var(1, correction=0).mean().sqrt()), 1e-6)


def _class_means(vectors: Tensor, targets: Tensor) -> Linear:
    totals = targets.sum(0)
    means = vectors.T @ targets / totals.clamp(min=1e-9)
    return Linear(means, torch.where(totals > 0, -means.square().sum(0) / 2, NO_MEAN))


def _ridge(vectors: Tensor, targets: Tensor) -> Linear:
    """Every class weighs the same, or the small ones would fade away."""
    balanced = targets / targets.sum(0).clamp(min=1e-9)
    weights, truth = (
        balanced.sum(1) / balanced.sum().clamp(min=1e-9),
        functional.normalize(balanced, p=1),
    )
    if not len(vectors):  # a fold can hold every labelled text
        return Linear(vectors.T @ truth, truth.sum(0))
    ridge = Ridge(RIDGE_PENALTY / vectors.shape[1]).fit(
        vectors.numpy(), truth.numpy(), weights.numpy()
    )
    return Linear(torch.tensor(ridge.coef_.T).float(), torch.tensor(ridge.intercept_).float())


def _toward_shares(logits: Tensor, expected: Tensor) -> Tensor:
    """Probabilities whose class shares are halfway to those expected, as a pool may be skewed."""
    wanted = functional.normalize((logits.softmax(1).mean(0) * expected).sqrt(), p=1, dim=0)
    for _ in range(10):
        shares = logits.softmax(1).mean(0)
        logits = logits + (wanted.clamp(min=1e-9) / shares.clamp(min=1e-9)).log()
    return logits.softmax(1)


def _surest(probabilities: Tensor, is_free: Tensor) -> Tensor:
    confidence, classes = probabilities.max(1)
    order = confidence.argsort(descending=True, stable=True)
    marks = (functional.one_hot(classes, probabilities.shape[1]) * is_free[:, None])[order]
    marks *= marks.cumsum(0) <= (KEPT_SHARE * marks.sum(0)).ceil()
    return marks[order.argsort()].float()
