"""Numerical checks of the paper's two theorems, on data built as their proofs build it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from hf_cat.evaluation.cca import REGULARISATIONS, cca_projection
from recipes.recipe import Cell, Recipe

Bound = Callable[[float, np.ndarray], float]


def cells(recipe: Recipe) -> Iterator[Cell]:
    for seed in range(recipe.seeds):
        first = {"instances": recipe.options["instances"], "seed": seed}
        yield Cell({"theorem": 1} | first, partial(check_theorem_1, **first))
        second = {"rows": recipe.options["rows"], "seed": seed}
        yield Cell({"theorem": 2} | second, partial(check_theorem_2, **second))


def paper_bound(sigma: float, weights: np.ndarray) -> float:
    """λ σ ‖(P†)ᵀ w*‖, where λ is 1 for the logistic loss."""
    return sigma * float(np.linalg.norm(weights))


def check_theorem_1(
    instances: int = 200, seed: int = 0, *, rows: int = 2000, bound: Bound = paper_bound
) -> dict[str, Any]:
    """Some linear classifier on the concatenation loses at most `bound` more than the true one."""
    rng = np.random.default_rng(seed)
    results = [_excess_loss_and_bound(rng, rows, bound) for _ in range(instances)]
    excess, bounds = np.array(results).T
    return {
        "instances": instances,
        "holds": bool((excess <= bounds).all()),
        "violations": int((excess > bounds).sum()),
        "largest_share_of_bound": float((excess / bounds).max()),
        "mean_excess_loss": float(excess.mean()),
        "mean_bound": float(bounds.mean()),
    }


def _excess_loss_and_bound(
    rng: np.random.Generator, rows: int, bound: Bound
) -> tuple[float, float]:
    size = rng.integers(2, 9)
    truth, true_weights = rng.normal(size=(rows, size)), rng.normal(size=size)
    signs = np.sign(truth @ true_weights)

    # Together the two views have at least `size` coordinates, so P has full column rank.
    view_sizes = rng.integers((size + 1) // 2, size + 1, size=2)
    mixing = rng.normal(size=(view_sizes.sum(), size))
    noise = np.hstack([rng.normal(0, 10 ** rng.uniform(-2, 1), (rows, n)) for n in view_sizes])
    concatenation = truth @ mixing.T + noise
    weights = np.linalg.pinv(mixing).T @ true_weights

    def loss(scores: np.ndarray) -> float:
        return float(np.logaddexp(0, -signs * scores).mean())

    # With these rows as the whole distribution, expectations are exact and need no tolerance.
    sigma = float(np.sqrt((noise**2).sum(1).mean()))
    return loss(concatenation @ weights) - loss(truth @ true_weights), bound(sigma, weights)


def check_theorem_2(rows: int = 4000, dimensions: int = 10, seed: int = 0) -> dict[str, Any]:
    """CCA keeps the `dimensions` that two views share, and so can lose all that the label needs.

    Accuracies are on `rows` fresh rows, after training on as many.
    """
    truth = np.random.default_rng(seed).normal(size=(2 * rows, dimensions + 2))
    labels = truth[:, 0] + truth[:, 1] >= 0
    first, second = truth.copy(), truth.copy()
    first[:, 1] = second[:, 0] = 0
    project = cca_projection(
        first[:rows], second[:rows], regularisation=min(REGULARISATIONS), dimensions=dimensions
    )

    def accuracy(features: np.ndarray) -> float:
        classifier = LogisticRegression().fit(features[:rows], labels[:rows])
        return float(classifier.score(features[rows:], labels[rows:]))

    # The projection is linear, so blanking one view leaves the other's half of it.
    halves = project(first, 0 * second)[rows:], project(0 * first, second)[rows:]
    correlations = np.corrcoef(*halves, rowvar=False).diagonal(dimensions)
    return {
        "rows": rows,
        "dimensions": dimensions,
        "concatenation_accuracy": accuracy(np.hstack([first, second])),
        "cca_accuracy": accuracy(project(first, second)),
        "smallest_correlation": float(correlations.min()),
    }
