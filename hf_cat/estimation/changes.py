"""Whether the classes' shares differ between parts of a file by more than chance."""

from collections.abc import Sequence
from enum import StrEnum
from statistics import NormalDist

import numpy as np

from hf_cat.estimation.shares import Shares

FALSE_ALARMS = 0.05  # the chance of any, over all the classes


class Change(StrEnum):
    RISES = "rises"
    FALLS = "falls"
    VARIES = "varies"
    NONE = "within chance"


def changes_between(parts: Sequence[Shares], times: Sequence[float] | None = None) -> list[Change]:
    """Each class's. With the parts' `times`, a trend goes before any other difference."""
    rows = np.array([part.rows for part in parts])
    best, draws = np.array([x.best for x in parts]), np.array([x.draws for x in parts])
    pooled = rows @ best / rows.sum()

    def z_scores(contrasts: np.ndarray) -> np.ndarray:
        """A draw has the same correction in every part, so doubt about that mostly cancels."""
        least = np.outer(contrasts**2 @ (1 / rows), pooled * (1 - pooled))
        variance = np.maximum(np.tensordot(contrasts, draws, 1).var(1), least)
        return contrasts @ best / np.sqrt(variance.clip(min=1e-12))

    tests = best.shape[1] * (1 if times is None or len(parts) == 2 else 2)
    freedom, normal = len(parts) - 1, NormalDist()
    chi_square = np.square(z_scores(np.eye(len(parts)) - rows / rows.sum())).mean(0) * freedom
    spread = 2 / (9 * freedom)  # its quantile, after Wilson and Hilferty
    limit = freedom * (1 - spread + normal.inv_cdf(1 - FALSE_ALARMS / tests) * spread**0.5) ** 3
    found = [Change.VARIES if x > limit else Change.NONE for x in chi_square]
    if times is not None:
        [trends] = z_scores((rows * (times - np.average(times, weights=rows)))[None])
        for i in np.flatnonzero(np.abs(trends) > normal.inv_cdf(1 - FALSE_ALARMS / tests / 2)):
            found[i] = Change.RISES if trends[i] > 0 else Change.FALLS
    return found
