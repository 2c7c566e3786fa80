import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from transformers import AutoModel, AutoTokenizer

from hf_cat import CatClassifier, CatError, CatRegressor
from hf_cat.training import pipeline
from hf_cat.training.settings import METHOD_NAMES, Settings
from recipes.tiny import toy_rows

ROWS = toy_rows(15)
WEIGHTS = np.array([3, 1, 0, 2, 1, 1, 4, 0, 1, 2, 1, 1, 0, 3, 1])
NEW = toy_rows(6, seed=1).inputs


@pytest.fixture(scope="module")
def steady_encoder(encoder, tmp_path_factory):
    """Without dropout, whose draws would differ between a row and its repeat."""
    folder = tmp_path_factory.mktemp("steady")
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    AutoModel.from_pretrained(encoder, **no_dropout).save_pretrained(folder)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("method", "task", "options"),
    [
        *((method, "classification", {}) for method in METHOD_NAMES),
        ("finetune", "classification", {"class_weight": "balanced"}),
        ("finetune", "regression", {}),
        ("probe", "multi_label", {}),
    ],
)
def test_a_weight_counts_as_that_many_rows(method, task, options, steady_encoder, monkeypatch):
    filled = Settings.filled
    small = {"dropout": 0.0, "word_size": 8}
    monkeypatch.setattr(Settings, "filled", lambda self, more: filled(self, small | dict(more)))
    kind = CatRegressor if task == "regression" else CatClassifier
    # With one batch an epoch, since repeats would otherwise add steps.
    model = kind(steady_encoder, method=method, epochs=3, batch_size=64, **options)
    rows = toy_rows(len(WEIGHTS), task)
    repeated = rows.select(np.repeat(np.arange(len(rows)), WEIGHTS))

    def answers(rows, weights=None):
        model.fit(rows.inputs, rows.labels, sample_weight=weights)
        return model.predict(NEW) / 1000 if task == "regression" else model.predict_proba(NEW)

    np.testing.assert_allclose(answers(rows, WEIGHTS), answers(repeated), atol=1e-5)


def test_each_fold_of_the_estimate_has_its_own_rows_weights(encoder, monkeypatch):
    seen, prepare = [], pipeline.prepare_job

    def spy(data, *others):
        seen.append(set(zip(data.labelled.inputs, data.labelled.weights, strict=True)))
        return prepare(data, *others)

    monkeypatch.setattr(pipeline, "prepare_job", spy)
    monkeypatch.setattr("hf_cat.training.estimating.prepare_job", spy)
    model = CatClassifier(encoder, method="probe", cross_validate=True)
    model.fit(ROWS.inputs, ROWS.labels, WEIGHTS)
    assert len(seen) == 6
    assert all(fold < seen[0] for fold in seen[1:])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], r"3 texts, but `sample_weight` has shape \(2,\)"),
        ([[1], [1], [1]], "has shape"),
        ([1, -1, 1], "row 1 has -1"),
        ([1, 1, np.nan], "row 2 has nan"),
        ([1, np.inf, 1], "row 1 has inf"),
        (["a", "b", "c"], "must hold numbers"),
        ([0, 0, 0], "Every weight is zero"),
        ([1, 1e40, 1], "average about 1"),
        ([1, 1e-50, 1], "at least two classes"),
        ([1, 0, 1], "at least two classes"),
    ],
)
def test_bad_weights_are_refused_before_an_encoder_loads(weights, message, tmp_path):
    with pytest.raises(CatError, match=message):
        CatClassifier(str(tmp_path)).fit(["a", "b", "c"], ["x", "y", "x"], weights)


def test_class_weights_multiply_the_rows_weights(encoder):
    plain = CatClassifier(encoder, method="probe")
    by_class = clone(plain).set_params(class_weight={"food": 3})
    by_class.fit(ROWS.inputs, ROWS.labels, WEIGHTS)
    plain.fit(ROWS.inputs, ROWS.labels, WEIGHTS * np.tile([3, 1, 1], 5))
    np.testing.assert_allclose(by_class.predict_proba(NEW), plain.predict_proba(NEW))
    with pytest.raises(CatError, match="names 'fod'"):
        by_class.set_params(class_weight={"fod": 3}).fit(ROWS.inputs, ROWS.labels)


def test_weights_are_routed_through_a_pipeline_and_cross_validation(encoder):
    weights = [label != "sport" for label in ROWS.labels]
    with sklearn.config_context(enable_metadata_routing=True):
        model = CatClassifier(encoder, method="probe").set_fit_request(sample_weight=True)
        steps = make_pipeline(FunctionTransformer(), model)
        scoring = make_scorer(accuracy_score).set_score_request(sample_weight=True)
        options = {"params": {"sample_weight": weights}, "cv": 2, "return_estimator": True}
        results = cross_validate(steps, ROWS.inputs, ROWS.labels, scoring=scoring, **options)
    assert [one.classes_.tolist() for one in results["estimator"]] == [["food", "weather"]] * 2
    assert results["test_score"].mean() > 2 / 3  # which it could not be if sport's rows counted
