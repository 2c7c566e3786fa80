"""Estimates of the classes' shares, and the one that needs no trust in the model."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from hf_cat.estimation.intervals import wilson_interval
from hf_cat.tasks import Task

DRAWS = 240
MIN_ROWS_TO_WEIGH = 30  # the scores by. With fewer, they count in full


class Sample(NamedTuple):
    """Texts that were drawn at random from those that are counted, and labelled by a person."""

    rows: np.ndarray  # where each text is among those
    weights: np.ndarray  # the share of those that it stands for
    truth: np.ndarray  # [texts, the model's classes and then any others]
    # A text that fills much of the file stands for its own copies alone, and so is no draw.
    is_draw: np.ndarray
    missed: np.ndarray  # the shares of the other such texts, whose classes are unknown

    @classmethod
    def first_rows(cls, truth: np.ndarray) -> Self:
        """Of a file in a random order, in which no text repeats."""
        count = len(truth)
        return cls(
            np.arange(count), np.full(count, 1 / count), truth, np.ones(count, bool), np.zeros(0)
        )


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
    drawn = weights * sample.is_draw
    count, mix = int(sample.is_draw.sum()), drawn / max(drawn.sum(), 1e-9)
    centred, power = own - mix @ own, 1.0
    if count >= MIN_ROWS_TO_WEIGH:
        covariance, variance = (mix @ (centred * x).sum(1) for x in (truth, centred))
        power = np.clip(covariance / max(variance, 1e-9), 0, 1)
    residuals = truth - power * own
    best = (power * mean + weights @ residuals).clip(0, 1)
    if task == "classification":
        best /= best.sum()
    # A small sample can miss a class's errors, so allow for one each way (Bonett and Price, 2012).
    noise = drawn**2 @ (residuals - mix @ residuals) ** 2 + 2 / (count + 2) ** 2
    # The error on a text that the sample missed may be anything from -1 to 1.
    noise = noise * (1 - count / rows) + np.square(sample.missed).sum() / 3
    errors = np.sqrt(noise + best * (1 - best) / rows)
    normal = [NormalDist().inv_cdf((i + 0.5) / (DRAWS + 1)) for i in range(DRAWS // 2)]
    return Shares(
        best, best + rng.permutation([*normal, *np.negative(normal)])[:, None] * errors, rows
    )
