"""The classes' shares in new texts, which may differ from their shares in the training rows.

A model expects the shares that it was trained on, so counting its answers errs towards those.
Expectation-maximisation finds the shares that make its scores likeliest (Saerens, Latinne and
Decaestecker, 2002). That needs scores which are calibrated class by class (Alexandari, Kundaje
and Shrikumar, 2020), and it assumes that each class's texts look as they did.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from statistics import NormalDist
from typing import Self

import numpy as np

from hf_cat.estimation.shares import DRAWS, Shares
from hf_cat.tasks import Task

MIN_SCORE = 1e-6
SHARPNESS_SPREAD, BIAS_SPREAD = 0.3, 0.5  # of the prior, round scores that need no change
PSEUDO_ROWS = 0.5  # of each class, since a few rows may lack one
SHARED_ERROR = 1.5**0.5  # widens the doubt, since held-out rows trained each other's models
PRIOR_ROWS, MAX_PRIOR_SHARE = 0.5, 0.1  # for each class among the new texts, and of them all
LEVELS = 8  # of sharpness among the draws, since each takes a pass over the scores
MAX_CALIBRATION_ROWS, MAX_RESAMPLED_ROWS = 3000, 5000
NEWTON_STEPS, MAX_EM_STEPS, TOLERANCE = 20, 500, 2e-5


@dataclass(frozen=True)
class Correction:
    """A text's likelihood under class k is `score[k] ** sharpness * exp(offsets[k])`.

    A checkpoint keeps this in place of its held-out scores, since those could identify a row.
    """

    sharpness: float
    offsets: np.ndarray
    # The doubt about both.
    sharpness_error: float
    slopes: np.ndarray  # of the offsets, against the sharpness
    offset_errors: np.ndarray  # beyond that

    @classmethod
    def fit(cls, scores: np.ndarray, truth: np.ndarray) -> Self:
        """From labelled rows that the model did not train on. Both are [rows, classes]."""
        rng, classes = np.random.default_rng(0), scores.shape[1]
        kept = rng.permutation(len(scores))[:MAX_CALIBRATION_ROWS]
        logs, pseudo = _logs(scores[kept]), np.full(classes, PSEUDO_ROWS)
        best, covariance = _calibrate(logs, truth[kept])

        def offsets(parameters: np.ndarray, weights: np.ndarray, pseudo: np.ndarray) -> np.ndarray:
            expected = weights @ _softmax(parameters[0] * logs + parameters[1:]) + pseudo
            found = parameters[1:] - np.log(expected)
            return found - found.mean()

        draws = rng.multivariate_normal(best, covariance, DRAWS, method="cholesky")
        drawn = np.array(
            [offsets(x, rng.exponential(size=len(logs)), rng.gamma(pseudo)) for x in draws]
        )
        slopes, _ = np.polyfit(draws[:, 0], drawn, 1)
        errors = (drawn - draws[:, :1] * slopes).std(0) * (classes / (classes - 1)) ** 0.5
        own = offsets(best, np.ones(len(logs)), pseudo)
        return cls(best[0], own, covariance[0, 0] ** 0.5, slopes, errors)

    @classmethod
    def of(cls, saved: Mapping[str, object]) -> Self:
        return cls(*(np.array(saved[one.name]) for one in fields(cls)))  # type: ignore[arg-type]

    def to_dict(self) -> dict[str, object]:
        return {name: np.round(value, 3).tolist() for name, value in vars(self).items()}

    def shares(
        self, scores: np.ndarray, rng: np.random.Generator, usual: np.ndarray | None = None
    ) -> Shares:
        """`rng` resamples the rows. The nth draw has the same correction in every call.

        :param usual: The shares that a few rows are drawn towards. By default, the mean scores.
        """
        rows, classes = scores.shape
        same = np.random.default_rng(0)
        usual = scores.mean(0) if usual is None else usual
        pseudo = min(PRIOR_ROWS * classes, MAX_PRIOR_SHARE * rows) * usual[None]
        logs, start = _logs(scores), np.full(classes, 1 / classes)

        def solve(logs: np.ndarray, start: np.ndarray) -> np.ndarray:
            likelihoods = _softmax(self.sharpness * logs + self.offsets)
            return _maximise(likelihoods, np.ones((1, len(logs))), pseudo, np.ones(classes), start)[
                0
            ]

        best = centre = solve(logs, start)
        if rows > MAX_RESAMPLED_ROWS:  # by then, nearly all the doubt is about the correction
            logs = logs[rng.permutation(rows)[:MAX_RESAMPLED_ROWS]]
            centre = solve(logs, best)
        draws, count = [], DRAWS // LEVELS
        for level in range(LEVELS):
            change = (
                SHARED_ERROR * self.sharpness_error * NormalDist().inv_cdf((level + 0.5) / LEVELS)
            )
            sharpness = max(0, self.sharpness + change)
            likelihoods = _softmax(sharpness * logs + self.offsets + change * self.slopes)
            factors = np.exp(SHARED_ERROR * same.normal(0, self.offset_errors, (count, classes)))
            weights = rng.exponential(size=(count, len(logs)))
            extra = rng.gamma(pseudo, size=(count, classes))
            draws.append(_maximise(likelihoods, weights, extra, factors, centre))
        return Shares(best, np.concatenate(draws) - centre + best, rows)


def fit_corrections(scores: np.ndarray, truth: np.ndarray, task: Task) -> list[Correction]:
    """One, or with several labels a row, one for each label."""
    if task == "multi_label":
        return list(map(Correction.fit, _yes_or_no(scores), _yes_or_no(truth)))
    is_usable = (scores * truth).any(1)  # not if the model lacks the row's class
    return [Correction.fit(scores[is_usable], truth[is_usable])]


def corrected_shares(
    scores: np.ndarray,
    corrections: Sequence[Correction],
    task: Task,
    rng: np.random.Generator,
    whole: np.ndarray | None = None,
) -> Shares:
    """:param whole: The shares in the file that these rows are a part of."""
    if task != "multi_label":
        return corrections[0].shares(scores, rng, whole)
    usual = [None] * len(corrections) if whole is None else np.c_[whole, 1 - whole]
    labels = zip(corrections, _yes_or_no(scores), usual, strict=True)
    each = [one.shares(own, rng, prior) for one, own, prior in labels]
    best, draws = [x.best[0] for x in each], [x.draws[:, 0] for x in each]
    return Shares(np.array(best), np.array(draws).T, len(scores))


def _yes_or_no(scores: np.ndarray) -> np.ndarray:
    return np.stack([scores.T, 1 - scores.T], axis=2)


def _logs(scores: np.ndarray) -> np.ndarray:
    return np.log(scores.clip(min=MIN_SCORE), dtype=np.float32)


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(1, keepdims=True), dtype=np.float32)
    return odds / odds.sum(1, keepdims=True)


def _calibrate(logs: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sharpness and then each class's bias, by Newton's method, with their covariance."""
    prior = np.r_[1.0, np.zeros(logs.shape[1])]
    precision = 1 / np.r_[SHARPNESS_SPREAD, np.full(logs.shape[1], BIAS_SPREAD)] ** 2
    best = prior.copy()
    for _ in range(NEWTON_STEPS):
        chances = _softmax(best[0] * logs + best[1:]).astype(float)
        centred, misses = logs - (chances * logs).sum(1, keepdims=True), truth - chances
        gradient = np.r_[(misses * centred).sum(), misses.sum(0)] - precision * (best - prior)
        curvature = np.diag(precision + np.r_[(chances * centred**2).sum(), chances.sum(0)])
        curvature[0, 1:] = curvature[1:, 0] = (chances * centred).sum(0)
        curvature[1:, 1:] -= chances.T @ chances
        step = np.linalg.solve(curvature, gradient)
        best += step / max(1, 4 * abs(step[0]), np.abs(step).max())  # a long step can overshoot
        if np.abs(step).max() < 1e-3:
            break
    return best, np.linalg.inv(curvature)


def _maximise(
    likelihoods: np.ndarray,
    weights: np.ndarray,
    pseudo_rows: np.ndarray,
    factors: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    """The likeliest shares of several draws, which weigh the rows and classes their own way."""
    shares, weights = np.tile(start, (len(weights), 1)), weights.astype(np.float32)
    for _ in range(MAX_EM_STEPS):
        priors = (shares * factors).clip(min=1e-12).astype(np.float32)
        rows = priors * (weights / (priors @ likelihoods.T) @ likelihoods) + pseudo_rows
        before, shares = shares, rows / rows.sum(1, keepdims=True)
        if np.abs(shares - before).max() < TOLERANCE:
            break
    return shares
