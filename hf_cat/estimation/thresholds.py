"""Thresholds from held-out scores: where a label applies, and where to abstain."""

from typing import NamedTuple

import numpy as np

from hf_cat.estimation.scored import Scored

MIN_ANSWERED_ROWS = 20
LABEL_THRESHOLDS = np.arange(1, 20) / 20
MIN_POSITIVES = 20  # for a label to have a threshold of its own


class Abstention(NamedTuple):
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


def abstention_for(scored: Scored, target: float) -> Abstention | None:
    """The lowest threshold that reaches the target, with one more error imagined for caution."""
    sure = scored.confidence
    order = np.argsort(-sure, kind="stable")
    sure, right, rows = sure[order], scored.right[order].cumsum(), np.arange(1, len(sure) + 1)
    can_cut = np.append(sure[1:] < sure[:-1], True) & (rows >= MIN_ANSWERED_ROWS)
    if not len(reaching := np.flatnonzero(can_cut & (right / (rows + 1) >= target))):
        return None
    last = reaching[-1]
    threshold = 0.0 if rows[last] == len(sure) else float(sure[last])
    return Abstention(threshold, float(rows[last] / len(sure)), float(right[last] / rows[last]))


def note_on_abstention(found: Abstention | None, target: float) -> str:
    if found is None:
        return (
            f"No threshold is saved, since none is shown to reach a precision of {target:.1%} on "
            "the held-out rows. Label more rows, or lower the target."
        )
    return (
        f"For a precision of {target:.1%}, `predict` will answer from a score of "
        f"{found.min_confidence:.3f}. That is {found.coverage:.0%} of the held-out rows, and "
        f"{found.precision:.1%} of those are right."
    )
