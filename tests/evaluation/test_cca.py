import sys
from importlib.metadata import version

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from scipy.spatial.distance import pdist

from hf_cat.errors import CatError
from hf_cat.evaluation.cca import MAX_KCCA_ROWS, cca_candidates, kcca_candidates
from recipes.beyond_fine_tuning.residuals import cca_residuals

kernel_models = pytest.importorskip("cca_zoo.nonparametric")

GRID = [1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 10]


def views(seed, rows=40):
    rng = np.random.default_rng(seed)
    first = rng.normal(3, 2, size=(rows, 5))
    return first, first[:, :3] + rng.normal(size=(rows, 3))


def textbook_cca(first, second, regularisation):
    whiten = [
        fractional_matrix_power(np.cov(v.T) + regularisation * np.eye(v.shape[1]), -0.5)
        for v in (first, second)
    ]
    cross = np.cov(first.T, second.T)[:5, 5:]
    left, _, right = np.linalg.svd(whiten[0] @ cross @ whiten[1], full_matrices=False)
    return whiten[0] @ left, whiten[1] @ right.T


def assert_equal_up_to_scale(actual, expected):
    assert actual.shape == expected.shape
    ratio = actual / expected
    np.testing.assert_allclose(ratio / ratio[0], 1, rtol=1e-3)


def test_cca_matches_the_textbook_over_the_papers_grid():
    (first, second), fresh = views(0), views(1)
    candidates = list(cca_candidates(first, second))
    assert [settings["regularisation"] for settings, _ in candidates] == GRID
    for settings, project in candidates:
        left, right = textbook_cca(first, second, **settings)
        expected = (fresh[0] - first.mean(0)) @ left + (fresh[1] - second.mean(0)) @ right
        assert_equal_up_to_scale(project(*fresh), expected)


def test_residuals_follow_the_papers_formula():
    training = views(0)
    centred = [view - view.mean(0) for view in training]
    weights = textbook_cca(*training, 0.1)
    expected = np.hstack([v - v @ w @ w.T for v, w in zip(centred, weights, strict=True)])
    np.testing.assert_allclose(cca_residuals(*training, regularisation=0.1)(*training), expected)


@pytest.mark.skipif(version("cca-zoo") < "4", reason="the reference is the KCCA of cca-zoo 4")
def test_kcca_matches_cca_zoos_own():
    training, fresh = views(0), views(1)
    found = {(s["sigma"], s["regularisation"]): p for s, p in kcca_candidates(*training)}
    assert list(found) == [(sigma, r) for sigma in (0.05, 0.5, 5) for r in GRID]
    for sigma, r in [(0.5, 0.01), (5, 1)]:
        gammas = [0.5 / (sigma * np.median(pdist(view))) ** 2 for view in training]
        kcca = kernel_models.KCCA(3, kernel="rbf", gamma=gammas, shrinkage=r / (1 + r))
        expected = sum(kcca.fit(list(training)).transform(list(fresh)))
        assert_equal_up_to_scale(found[sigma, r](*fresh), expected)


@pytest.mark.parametrize("candidates", [cca_candidates, kcca_candidates])
def test_few_repeated_rows_and_dead_features_stay_finite(candidates):
    first, second = np.random.default_rng(0).normal(size=(2, 6, 20)).astype(np.float32)
    first[1], second[1], second[:, :5] = first[0], second[0], 0
    for _, project in candidates(first, second):
        assert np.isfinite(project(first + 1, second)).all()
    with pytest.raises(CatError, match="rows that differ"):
        next(candidates(first, 0 * second))


def test_kcca_refuses_many_rows_at_once():
    with pytest.raises(CatError, match="at most 2,000 training rows"):
        kcca_candidates(*views(0, MAX_KCCA_ROWS + 1))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cca_zoo.linear", None)
    with pytest.raises(CatError, match=r"hf_cat\[cca\]"):
        next(cca_candidates(*views(0)))
