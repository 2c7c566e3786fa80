"""scikit-learn's own checks. They make up numbers, which are spelt as words on the way in."""

import string
from functools import partial

import numpy as np
import pytest
from sklearn.utils import estimator_checks

from hf_cat import CatClassifier, CatRegressor, estimator
from hf_cat.data import arrays
from hf_cat.data.arrays import as_inputs
from recipes.tiny import WORDS

CANNOT_APPLY = {
    "check_array_api_input": "texts are in no array namespace",
    "check_sample_weight_equivalence_on_sparse_data": "texts are not numbers",
    "check_complex_data": "texts are not numbers",
    "check_estimators_nan_inf": "texts are not numbers",
    "check_estimators_empty_data_messages": "texts have no number of features",
    "check_n_features_in": "texts have no number of features",
    "check_n_features_in_after_fitting": "texts have no number of features",
    "check_fit1d": "it wants one dimension refused, which is what a list of texts has",
    "check_fit2d_predict1d": "it wants one dimension refused, which is what a list of texts has",
}
TOKENS = list(dict.fromkeys([*WORDS, *string.ascii_lowercase, *string.digits, *string.punctuation]))
SIZES, MAX_COLUMNS = 8, 30


def name_of(check):
    return getattr(check, "func", check).__name__


def cases():
    """Each check once: its variants differ in the dtype and memory of numbers that become words."""
    for kind in (CatClassifier, CatRegressor):
        generated = list(estimator_checks.estimator_checks_generator(kind()))[::-1]
        checks = {name_of(check): check for _, check in generated}
        assert len(checks) > 40, "A tag has turned the checks off."
        for name in sorted(checks.keys() - CANNOT_APPLY):
            yield pytest.param(kind, checks[name], id=f"{kind.__name__}-{name}")


def spelt(X):
    """A token for each number, by column and size. Two columns are a pair, and more are a text."""
    if isinstance(X, list) and X and isinstance(X[0], str | tuple):  # spelt already
        return X
    sizes = np.floor(1.4 * np.asarray(X, dtype=float)).astype(int) % SIZES
    if sizes.shape[1] > MAX_COLUMNS:  # transposed, to see that it is refused
        return as_inputs(sizes.astype(str))
    rows = np.take(TOKENS, sizes + SIZES * np.arange(sizes.shape[1]), mode="wrap")
    return as_inputs(rows if sizes.shape[1] == 2 else list(map(" ".join, rows)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("kind", "check"), list(cases()))
def test_scikit_learns_check(kind, check, encoder, monkeypatch):
    def every_column(model, X, X_test=None, **options):
        return X if X_test is None else (X, X_test)

    monkeypatch.setattr(estimator, "as_inputs", spelt)
    monkeypatch.setattr(arrays, "as_inputs", spelt)
    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_X", every_column)
    if "equivalence" in name_of(check):  # the folds follow the order of the rows
        monkeypatch.setattr(estimator_checks, "shuffle", lambda *parts, **options: parts)
        in_float32 = partial(np.testing.assert_allclose, atol=1e-5)  # which rounds by the batch
        monkeypatch.setattr(estimator_checks, "assert_allclose_dense_sparse", in_float32)
    # A random encoder's last layer alone cannot tell ten columns apart.
    method = "frozen" if name_of(check) == "check_regressors_train" else "probe"
    check(kind(encoder, method=method, pair_encoding="together", cache=False))
