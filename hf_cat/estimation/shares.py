"""Estimates of the classes' shares, and the one that needs no trust in the model."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hf_cat.estimation.intervals import wilson_interval
from hf_cat.tasks import Task

DRAWS = 240


class Sample(NamedTuple):
    """Texts that were drawn at random from those that are counted, and labelled by a person."""

    rows: np.ndarray  # where each text first is among those
    copies: np.ndarray  # and how often
    truth: np.ndarray  # [texts, the model's classes and then any others]

    @property
    def weights(self) -> np.ndarray:
        return self.copies / self.copies.sum()


@dataclass(frozen=True)
class Shares:
    best: np.ndarray
    draws: np.ndarray  # [DRAWS, classes]: what else they might be
    rows: int

    @property
    def intervals(self) -> np.ndarray:
        """[classes, 2], at 95%. Never narrower than if every row had a true label."""
        exact = np.array([wilson_interval(float(share), self.rows) for share in self.best])
        low, high = np.quantile(self.draws, [0.025, 0.975], axis=0)
        low, high = np.minimum(low, exact[:, 0]), np.maximum(high, exact[:, 1])
        return np.c_[np.where(low * self.rows < 1, 0, low), high.clip(max=1)]


def prediction_powered(
    scores: np.ndarray, sample: Sample, task: Task, rng: np.random.Generator
) -> Shares:
    """The mean scores, less their mean error on a random sample (Angelopoulos et al., 2023).

    The scores count as far as they follow the labels, so a bad model leaves the sample's shares.
    """
    rows, truth = len(scores), sample.truth
    lacking = truth.shape[1] - scores.shape[1]
    mean = np.pad(scores.mean(0, dtype=float), (0, lacking))
    own, weights = np.pad(scores[sample.rows], ((0, 0), (0, lacking))), sample.weights
    centred = own - weights @ own
    covariance, variance = (weights @ (centred * x).sum(1) for x in (truth, centred))
    power = np.clip(covariance / max(variance, 1e-9), 0, 1)
    residuals = truth - power * own
    best = (power * mean + weights @ residuals).clip(0, 1)
    if task == "classification":
        best /= best.sum()
    # A small sample can miss a class's errors, so allow for one each way (Bonett and Price, 2012).
    noise = weights**2 @ (residuals - weights @ residuals) ** 2 + 2 / (len(weights) + 2) ** 2
    errors = np.sqrt(noise * (1 - sample.copies.sum() / rows) + best * (1 - best) / rows)
    normal = [NormalDist().inv_cdf((i + 0.5) / (DRAWS + 1)) for i in range(DRAWS // 2)]
    return Shares(
        best, best + rng.permutation([*normal, *np.negative(normal)])[:, None] * errors, rows
    )
