"""Axes for the charts, which the templates draw as inline SVG."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    percent: bool = False

    @classmethod
    def around(cls, values: Iterable[float], percent: bool = False) -> Self:
        """About five round steps that cover the values."""
        values = list(values)
        low, high = min(values), max(values)
        if high - low < (least := 0.04 if percent else 1e-3 * abs(high) or 1):
            low = (low + high - least) / 2
            low = min(max(low, 0), 1 - least) if percent else low
            high = low + least
        rough = (high - low) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = power * next(size for size in (1, 2, 5, 10) if power * size >= rough * 0.999)
        first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
        return cls([step * count for count in range(first, last + 1)], percent)

    def at(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def name(self, tick: float) -> str:
        return f"{tick:.0%}" if self.percent else f"{tick:,.10g}"
