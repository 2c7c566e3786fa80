import math

Z_95 = 1.959964


def wilson_interval(rate: float, rows: float) -> tuple[float, float]:
    """The 95% interval of a rate. SciPy's takes only whole counts."""
    pull = Z_95**2 / rows
    middle, half = rate + pull / 2, math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return max(0.0, (middle - half) / (1 + pull)), min(1.0, (middle + half) / (1 + pull))
