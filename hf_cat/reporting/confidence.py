"""What a model's scores are worth: how true they are, and what waiting for a high one buys."""

from typing import NamedTuple

import numpy as np

from hf_cat.estimation.scored import Scored, claims, confidence_bins
from hf_cat.estimation.thresholds import precision_bound

MIN_CONFIDENCES = (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
MIN_ON_CURVE = 10  # rows; the accuracy of fewer is noise


class OperatingPoint(NamedTuple):
    """The rows that `predict --min-confidence` decides."""

    min_confidence: float
    rows: int
    coverage: float
    accuracy: float
    bound: float  # which the accuracy on new rows reaches 9 times in 10


class Bin(NamedTuple):
    claimed: float
    observed: float
    size: int


def operating_points(scored: Scored) -> list[OperatingPoint]:
    """Each round threshold that decides fewer rows than the one before it."""
    sure = scored.confidence
    found: list[OperatingPoint] = []
    for least in MIN_CONFIDENCES:
        decided = sure >= least
        if 0 < (rows := int(decided.sum())) < (found[-1].rows if found else np.inf):
            right, shares = scored.right[decided], scored.text_shares[decided]
            bound = float(precision_bound(shares @ right, shares.sum()))
            found.append(OperatingPoint(least, rows, rows / len(sure), float(right.mean()), bound))
    return found


def suggested(points: list[OperatingPoint]) -> OperatingPoint | None:
    """Of the thresholds that decide most rows, the lowest to halve the errors, or else the last."""
    usual = points[0].accuracy
    better = [point for point in points if point.coverage >= 0.5 and point.accuracy > usual]
    halving = [point for point in better if point.accuracy >= (1 + usual) / 2]
    return next(iter(halving or better[-1:]), None)


def coverage_curve(scored: Scored) -> list[tuple[float, float]]:
    """The accuracy of the surest rows, against their share of all rows."""
    hits = scored.right[np.argsort(-scored.confidence, kind="stable")].cumsum()
    sizes = np.unique(np.linspace(min(MIN_ON_CURVE, len(hits)), len(hits), 100).astype(int))
    return [(size / len(hits), hits[size - 1] / size) for size in sizes]


def reliability(scored: Scored) -> list[Bin]:
    """The bins behind the calibration error."""
    claimed, observed = claims(scored.scores, scored.truth, scored.right, scored.task)
    bins = confidence_bins(claimed)
    members = (bins == index for index in np.unique(bins))
    return [Bin(claimed[m].mean(), observed[m].mean(), int(m.sum())) for m in members]
