"""Metrics and numbers as a reader sees them. Apart from `scored`, which is slow to import."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Metric(NamedTuple):
    name: str
    meaning: str
    percent: bool = False

    @property
    def in_sentence(self) -> str:
        is_named_after_someone = self.name.endswith("correlation")
        return self.name if is_named_after_someone else self.name[0].lower() + self.name[1:]


HEADLINE = {"classification": "accuracy", "multi_label": "f1_micro", "regression": "pearson"}
METRICS = {
    "accuracy": Metric("Accuracy", "The share of rows that it gets entirely right.", True),
    "f1_micro": Metric("Micro-F1", "Balances labels missed against labels wrongly given.", True),
    "f1_macro": Metric("Macro-F1", "Gives a rare label as much say as a common one.", True),
    "ece": Metric(
        "Calibration error", "The gap between how sure and how right it is. Lower is better.", True
    ),
    "pearson": Metric("Pearson correlation", "1 follows the labels perfectly, 0 not at all."),
    "spearman": Metric("Spearman correlation", "1 puts every row in the right order."),
    "mae": Metric("Mean absolute error", "How far off it is, in the labels' own units."),
    "rmse": Metric("Root mean squared error", "Like the mean error, but big misses count more."),
}

FLOOR = (
    "The estimate is a floor, and the model is probably better: each class has only a few rows, "
    "so a held-out row takes much of its class with it."
)


def figure(value: float, metric: str = "accuracy") -> str:
    if METRICS[metric].percent:
        return f"{value:.1%}"
    return in_units(value)(value) if metric in ("mae", "rmse") else f"{value:.3f}"


def difference(value: float, metric: str = "accuracy") -> str:
    return f"{100 * value:+z.1f} points" if METRICS[metric].percent else f"{value:+z.3f}"


def in_units(typical: float) -> Callable[[float], str]:
    """A format for the labels' units, which gives a typical difference three digits."""
    decimals = max(0, 2 - math.floor(math.log10(typical))) if typical > 0 else 2
    return lambda value: f"{value:z,.{min(decimals, 12)}f}"
