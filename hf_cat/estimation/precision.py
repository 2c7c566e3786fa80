"""The confidence above which a model's answers are right often enough."""

from typing import NamedTuple

import numpy as np

from hf_cat.estimation.scored import Scored

MIN_ANSWERED_ROWS = 20


class Abstention(NamedTuple):
    min_confidence: float
    coverage: float  # the share of rows that are still answered
    precision: float  # the share of those answers that are right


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
