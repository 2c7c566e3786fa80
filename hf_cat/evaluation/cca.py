"""CCA and kernel CCA, the alternatives to concatenation in "Beyond Fine-tuning" (section 2.2).

Each function takes two matrices of features for the same training rows. It gives a function
that combines the two features of any rows into one vector each.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.decomposition import KernelPCA
from sklearn.metrics import euclidean_distances

from hf_cat.errors import CatError

# The paper's ranges, [0.00001, 10] and [0.05, 10], in its steps of ten.
REGULARISATIONS = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0)
SIGMAS = (0.05, 0.5, 5.0)
MAX_KCCA_ROWS = 2000

CCA = Any  # a fitted model of cca-zoo, which is optional
Combine = Callable[[np.ndarray, np.ndarray], np.ndarray]
Candidates = Iterator[tuple[dict[str, float], Combine]]


def cca_projection(
    first: np.ndarray, second: np.ndarray, *, regularisation: float, dimensions: int | None = None
) -> Combine:
    """The mean of the two projections, by default as wide as the narrower features."""
    return partial(_mean_projection, fit_cca(first, second, regularisation, dimensions))


def cca_candidates(first: np.ndarray, second: np.ndarray) -> Candidates:
    """The settings and projection of each point on the paper's grid."""
    for regularisation in REGULARISATIONS:
        project = cca_projection(first, second, regularisation=regularisation)
        yield {"regularisation": regularisation}, project


def kcca_candidates(first: np.ndarray, second: np.ndarray) -> Candidates:
    """As `cca_candidates`, with a Gaussian kernel.

    Sigma is in units of the median distance between rows, so that one grid suits any features.
    """
    check_kcca_rows(len(first))
    return (candidate for sigma in SIGMAS for candidate in _with_kernel(first, second, sigma))


def check_installed() -> None:
    try:
        import_module("cca_zoo.linear")
    except ImportError as error:
        raise CatError("CCA needs the `cca` extra: pip install 'hf_cat[cca]'.") from error


def check_kcca_rows(rows: int) -> None:
    if rows > MAX_KCCA_ROWS:
        raise CatError(
            f"KCCA takes at most {MAX_KCCA_ROWS:,} training rows, not {rows:,}, because its "
            "time grows with their cube. Use fewer rows, or CCA."
        )


def _with_kernel(first: np.ndarray, second: np.ndarray, sigma: float) -> Candidates:
    # KCCA is CCA on kernel PCA's coordinates. cca-zoo's KCCA class would find those again for each
    # regularisation, and spend far longer still on the importance of every feature.
    maps = _kernel_map(first, sigma), _kernel_map(second, sigma)
    dimensions = min(first.shape[1], second.shape[1])

    def coordinates(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return maps[0].transform(first.astype(float)), maps[1].transform(second.astype(float))

    def project(cca: CCA, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _mean_projection(cca, *coordinates(first, second))

    training = coordinates(first, second)
    for regularisation in REGULARISATIONS:
        cca = fit_cca(*training, regularisation, dimensions)
        yield {"sigma": sigma, "regularisation": regularisation}, partial(project, cca)


def _kernel_map(features: np.ndarray, sigma: float) -> KernelPCA:
    _check_varies(features)
    distances = euclidean_distances(np.unique(features, axis=0).astype(float))
    width = sigma * np.median(distances[np.triu_indices_from(distances, k=1)])
    return KernelPCA(kernel="rbf", gamma=0.5 / width**2).fit(features.astype(float))


def fit_cca(
    first: np.ndarray, second: np.ndarray, regularisation: float, dimensions: int | None
) -> CCA:
    check_installed()
    from cca_zoo import linear

    _check_varies(first)
    _check_varies(second)
    views: list[ArrayLike] = [first.astype(float), second.astype(float)]
    narrowest = min(first.shape[1], second.shape[1])
    size = min(dimensions or narrowest, narrowest)
    # Shrinking by r / (1 + r) adds r to the covariances' diagonal, up to a common factor.
    shrinkage = regularisation / (1 + regularisation)
    if older := getattr(linear, "rCCA", None):  # cca-zoo 3, the last that runs on scikit-learn 1.6
        return older(size, c=shrinkage).fit(views)

    class ProjectionOnly(linear.RidgeCCA):
        def _fit_maps_and_importances(self, views: object) -> None:
            """Skip the inverse maps, which are never used here and take half of the fit."""

    return ProjectionOnly(size, shrinkage=shrinkage).fit(views)


def _mean_projection(cca: CCA, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.mean(cca.transform([first, second]), axis=0)


def _check_varies(features: np.ndarray) -> None:
    if (features == features[:1]).all():
        raise CatError("CCA needs rows that differ, and these all have the same features.")
