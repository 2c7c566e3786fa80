"""Where a regression model's predictions fall."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hf_cat.estimation.scored import Scored

MAX_POINTS = 1500
BANDS = 5


class Band(NamedTuple):
    low: float
    high: float
    rows: int
    predicted: float
    label: float
    error: float


@dataclass(frozen=True)
class Values:
    points: list[list[float]]  # prediction and label, of a sample of the rows
    bands: list[Band]  # equally many rows each, from the lowest predictions up
    within: dict[float, float]  # a share of the rows -> the error that they stay within

    @classmethod
    def of(cls, scored: Scored) -> Self:
        predicted, true = scored.scores[:, 0], scored.truth[:, 0]
        errors = np.abs(predicted - true)
        sample = np.random.default_rng(0).permutation(len(true))[:MAX_POINTS]
        bands = [
            Band(
                low=predicted[rows].min(),
                high=predicted[rows].max(),
                rows=len(rows),
                predicted=predicted[rows].mean(),
                label=true[rows].mean(),
                error=errors[rows].mean(),
            )
            for rows in np.array_split(predicted.argsort(), min(BANDS, len(true)))
        ]
        within = {share: float(np.quantile(errors, share)) for share in (0.5, 0.8, 0.95)}
        return cls(np.stack([predicted, true], axis=1)[sample].tolist(), bands, within)
