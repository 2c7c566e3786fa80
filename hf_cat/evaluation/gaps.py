"""Whether one method really beats another, from their scores on the same test rows.

A gap is uncertain because the test texts are a sample, and because training depends on the seed.
Seeds share test texts, so more seeds shrink only the second part. The first comes from a
jackknife that leaves a text out of every seed at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from hf_cat.data.labelled import identity
from hf_cat.estimation.scored import Scored


@dataclass(frozen=True)
class Gap:
    """A mean difference in a metric, and its 95% interval."""

    mean: float
    low: float
    high: float
    is_real: bool  # whether that excludes zero


def paired_gap(
    method: Sequence[Scored], baseline: Sequence[Scored], metric: str = "accuracy"
) -> Gap:
    """Each sequence has one `Scored` a seed, and a seed's two have the same rows."""
    numbers: dict[object, int] = {}
    texts = [
        np.array([numbers.setdefault(identity(item), len(numbers)) for item in run.data.inputs])
        for run in method
    ]
    count, seeds = len(numbers), len(texts)
    gaps, without_text = np.zeros(seeds), np.zeros((seeds, count))
    for sign, runs in ((1, method), (-1, baseline)):
        for seed, run in enumerate(runs):
            terms = _terms(run, by_class=metric == "f1_macro")
            by_text = np.zeros((count, terms.shape[1]))
            np.add.at(by_text, texts[seed], terms)
            gaps[seed] += sign * _headline(terms.sum(0), run.task)
            without_text[seed] += sign * _headline(terms.sum(0) - by_text, run.task)

    shifts = without_text - without_text.mean(1, keepdims=True)
    # One imagined disagreement keeps a few rows that all agree from looking certain.
    from_texts = np.square(shifts.mean(0)).sum() * (count - 1) / count + 1 / count**2
    from_seeds = 0.0
    if seeds > 1:  # seeds also differ by their test texts, which is counted above
        explained = shifts.var(0, ddof=1).sum() * (count - 1) / count
        from_seeds = max(0.0, gaps.var(ddof=1) - explained) / seeds
    variance = from_texts + from_seeds
    # Welch and Satterthwaite's degrees of freedom.
    freedom = variance**2 / (from_texts**2 / (count - 1) + from_seeds**2 / max(1, seeds - 1))
    half, mean = float(stats.t.ppf(0.975, freedom) * variance**0.5), float(gaps.mean())
    widest = 2.0 if method[0].task == "regression" else 1.0
    return Gap(mean, max(-widest, mean - half), min(widest, mean + half), abs(mean) > half)


def _terms(run: Scored, by_class: bool) -> np.ndarray:
    """Numbers for each row, whose sums give the headline metric."""
    if run.task == "regression":
        x, y = (column[:, 0] - column.mean() for column in (run.scores, run.truth))
        return np.stack([np.ones_like(x), x, y, x * x, y * y, x * y], axis=1)
    # With one label a row, micro-F1 is accuracy.
    terms = 2 * run.chosen * run.truth, run.chosen + run.truth
    return np.hstack([x if by_class else x.sum(1, keepdims=True) for x in terms]).astype(float)


def _headline(sums: np.ndarray, task: str) -> np.ndarray:
    if task != "regression":
        hits, totals = np.split(sums, 2, axis=-1)
        classes = (totals > 0).sum(-1)
        f1 = (hits / np.maximum(totals, 1)).sum(-1) / np.maximum(classes, 1)
        return np.where(classes > 0, f1, 1.0)
    rows, x, y, xx, yy, xy = sums.T
    spread = np.sqrt(np.maximum((rows * xx - x * x) * (rows * yy - y * y), 0))
    return np.clip((rows * xy - x * y) / np.where(spread > 0, spread, np.inf), -1, 1)
