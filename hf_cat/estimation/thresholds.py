"""Thresholds from held-out scores: where a label applies, and where to abstain."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from hf_cat.estimation.scored import Scored

MIN_ANSWERED_ROWS = 20
# A promise is to hold 9 times in 10. The boldest of many thresholds is taken, so each is stricter.
RISK_OF_EACH_BOUND = 0.04
UNSEEN_LOSS = 0.5  # of one imagined row, since a small sample may happen to hold none
LABEL_THRESHOLDS = np.arange(1, 20) / 20
MIN_POSITIVES = 20  # for a label to have a threshold of its own


class ConfidenceThreshold(NamedTuple):
    min_confidence: float
    coverage: float  # the share of rows that are still answered
    precision: float  # the share of those answers that are right


def label_thresholds(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> list[float]:
    """The threshold with the best F1 for each common label, and the best overall for the rest."""
    positives = targets * weights[:, None]
    hits = np.stack([(positives * (scores >= t)).sum(0) for t in LABEL_THRESHOLDS])
    chosen = np.stack([weights @ (scores >= t) for t in LABEL_THRESHOLDS])
    totals = (chosen + positives.sum(0)).clip(min=1e-9)
    nearer_half = -0.02 * np.abs(LABEL_THRESHOLDS - 0.5).round(2)  # breaks near-ties
    shared = (2 * hits.sum(1) / totals.sum(1) + nearer_half).argmax()
    own = (2 * hits / totals + nearer_half[:, None]).argmax(0)
    return LABEL_THRESHOLDS[np.where(positives.sum(0) >= MIN_POSITIVES, own, shared)].tolist()


def precision_bound(right: ArrayLike, answered: ArrayLike) -> np.ndarray:
    """The least precision that these counts make likely, by Clopper and Pearson."""
    wrong = np.subtract(answered, right)
    return np.nan_to_num(stats.beta.ppf(RISK_OF_EACH_BOUND, right, wrong + 1))


def mean_loss_bound(losses: np.ndarray) -> np.ndarray:
    """The most that a row is likely to lose on average, if only the first 1, 2, ... lose at all."""
    variance = np.square(losses).cumsum() + UNSEEN_LOSS**2
    return (losses.cumsum() + stats.norm.isf(RISK_OF_EACH_BOUND) * np.sqrt(variance)) / len(losses)


def abstention_for(scored: Scored, target: float) -> ConfidenceThreshold | None:
    """The lowest threshold whose precision bound reaches the target."""
    order = np.argsort(-scored.confidence, kind="stable")
    sure, right, shares = scored.confidence[order], scored.right[order], scored.text_shares[order]
    bounds = precision_bound((right * shares).cumsum(), shares.cumsum())
    can_cut = np.append(sure[1:] < sure[:-1], True)
    if not len(reaching := np.flatnonzero(can_cut & (bounds >= target))):
        return None
    rows = int(reaching[-1]) + 1
    threshold = 0.0 if rows == len(sure) else float(sure[rows - 1])
    return ConfidenceThreshold(threshold, rows / len(sure), float(right[:rows].mean()))


def note_on_abstention(
    found: ConfidenceThreshold | None, target: float, scored: Scored | None
) -> str:
    if found is None:
        design_effect = scored.design_effect if scored else 1
        needed = math.ceil(design_effect * math.log(RISK_OF_EACH_BOUND, target))
        return (
            f"No threshold is saved, since none is shown to reach a precision of {target:.1%}, and "
            f"`predict` will answer every row. It takes at least {needed:,} scored rows, even if "
            "all are right. Label more rows at random, or lower the target."
        )
    return (
        f"`hf-cat predict` will answer from a score of {found.min_confidence:.3f}, for a precision "
        f"of at least {target:.1%} on new rows 9 times in 10. Of the held-out rows it answers "
        f"{found.coverage:.0%}, and {found.precision:.1%} of those rightly."
    )
