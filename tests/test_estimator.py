"""The estimators as someone who knows scikit-learn would use them."""

import pickle
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer, StandardScaler
from sklearn.utils import get_tags

from hf_cat import CatClassifier, CatError, CatRegressor
from recipes.tiny import TOPICS, toy_rows

TRAIN, TEST = toy_rows(60), toy_rows(30, seed=1)
CLEAR = [" ".join(words) for words in TOPICS.values()]


@pytest.fixture
def quick(encoder):
    """A classifier with no CNN to train, for checks of conventions."""
    return CatClassifier(encoder, method="probe")


@pytest.fixture(scope="module")
def fitted(encoder):
    return CatClassifier(Path(encoder), method="frozen").fit(TRAIN.inputs, TRAIN.labels)


def test_predicts_scores_and_embeds(fitted):
    probabilities = fitted.predict_proba(TEST.inputs)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert (fitted.classes_[probabilities.argmax(1)] == fitted.predict(TEST.inputs)).all()
    assert fitted.score(TEST.inputs, TEST.labels) > 0.85
    assert fitted.metrics_["accuracy"] > 0.8
    batch = fitted.model_.tokenizer(CLEAR, padding=True, return_tensors="pt")
    embeddings = fitted.model_(**batch).sentence_embedding.detach()
    np.testing.assert_allclose(fitted.transform(CLEAR), embeddings, atol=1e-5)


def test_score_weighs_rows_and_counts_an_unseen_label_as_wrong(fitted):
    assert fitted.score(CLEAR, ["food", "sport", "art"], sample_weight=[1, 1, 2]) == 0.5


def test_takes_no_texts_and_odd_ones(fitted):
    assert fitted.predict([]).shape == (0,)
    assert fitted.predict_proba([]).shape == (0, 3)
    assert np.isfinite(fitted.predict_proba(["", "\0", "half an emoji \ud83d", "x " * 9999])).all()


def test_clones_pickles_and_saves(fitted, tmp_path):
    assert is_classifier(fitted) and is_regressor(CatRegressor())
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted).predict(CLEAR)
    fitted.save_pretrained(tmp_path)
    texts = [*CLEAR, "rain [SEP] goal"]
    for twin in (pickle.loads(pickle.dumps(fitted)), CatClassifier.from_pretrained(tmp_path)):
        np.testing.assert_allclose(
            twin.predict_proba(texts), fitted.predict_proba(texts), atol=1e-6
        )
        assert (twin.method, twin.metrics_) == ("frozen", fitted.metrics_)
    with pytest.raises(CatError, match="Open it with CatClassifier"):
        CatRegressor.from_pretrained(tmp_path)


def test_cross_validation_with_scorers_that_need_probabilities(quick):
    labels = ["yes" if label == "food" else "no" for label in TRAIN.labels]
    scoring = ["accuracy", "roc_auc", "neg_log_loss"]
    scores = cross_validate(quick, TRAIN.inputs, labels, cv=2, scoring=scoring, error_score="raise")
    assert scores["test_accuracy"].min() > 0.7
    assert scores["test_roc_auc"].min() > 0.8
    assert scores["test_neg_log_loss"].min() > -0.6


def test_grid_search_inside_a_pipeline(quick):
    steps = make_pipeline(FunctionTransformer(lambda frame: frame["body"]), quick)
    grid = {"catclassifier__max_length": np.array([5, 32])}
    search = GridSearchCV(steps, grid, cv=2, error_score="raise")
    search.fit(pd.DataFrame({"body": TRAIN.inputs}), pd.Series(TRAIN.labels))
    assert search.best_params_ == {"catclassifier__max_length": 32}
    assert search.predict(pd.DataFrame({"body": CLEAR})).tolist() == list(TOPICS)


def test_feeds_another_estimator(quick):
    steps = make_pipeline(quick, StandardScaler(), LogisticRegression())
    assert steps.fit(TRAIN.inputs, TRAIN.labels).score(TEST.inputs, TEST.labels) > 0.8


@pytest.mark.parametrize(
    ("names", "order"),
    [
        ([10, 2, -1], [-1, 2, 10]),
        (["10", "2", "b"], ["10", "2", "b"]),
        ([True, False, False], [False, True]),
        ([3.0, 1.0, 2.0], [1.0, 2.0, 3.0]),
        (["x", 1, 0], [0, 1, "x"]),
    ],
)
def test_labels_keep_their_type_and_one_order(quick, tmp_path, names, order):
    rename = dict(zip(TOPICS, names, strict=True))
    quick.fit(TRAIN.inputs, [rename[label] for label in TRAIN.labels]).save_pretrained(tmp_path)
    for model in (quick, CatClassifier.from_pretrained(tmp_path)):
        assert repr(model.classes_.tolist()) == repr(order)
        assert repr(model.predict(CLEAR).tolist()) == repr(names)


def test_multi_label_lists_are_answered_with_lists(quick):
    data = toy_rows(120, "multi_label")
    quick.fit(data.inputs, [set(labels) for labels in data.labels])
    assert quick.classes_.tolist() == list(TOPICS)
    assert quick.predict(CLEAR) == [[topic] for topic in TOPICS]
    assert quick.score(data.inputs, data.labels) > 0.8


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_a_matrix_is_answered_with_a_matrix_of_the_same_columns(quick, tmp_path, form):
    data = toy_rows(120, "multi_label")
    matrix = MultiLabelBinarizer(classes=["weather", "never", "food", "sport"])
    labels = form(matrix.fit_transform(data.labels))
    quick.fit(data.inputs, labels).save_pretrained(tmp_path)
    quick.model_.config.training_summary.clear()  # as docs/hub.md advises
    for model in (quick, CatClassifier.from_pretrained(tmp_path)):
        assert matrix.inverse_transform(model.predict(CLEAR)) == [(topic,) for topic in TOPICS]
        assert model.predict_proba(CLEAR).argmax(1).tolist() == [2, 3, 0]
        assert model.classes_.tolist() == [0, 1, 2, 3]
    assert quick.score(data.inputs, labels) > 0.8


def test_pair_features_may_be_spelt_as_the_flag_is(quick):
    pairs = toy_rows(30, pairs=True)
    quick.set_params(pair_features="cosine, product").fit(pairs.inputs, pairs.labels)
    assert quick.model_.config.pair_features == ["cosine", "product"]


@pytest.mark.parametrize("scoring", ["f1_micro", "roc_auc"])
def test_multi_label_cross_validation(quick, scoring):
    data = toy_rows(120, "multi_label")
    labels = MultiLabelBinarizer().fit_transform(data.labels)
    assert cross_val_score(quick, data.inputs, labels, cv=2, scoring=scoring).min() > 0.7


def test_regression_is_in_the_labels_own_units(encoder):
    data = toy_rows(90, "regression")
    model = CatRegressor(encoder, method="probe")
    assert cross_val_score(model, data.inputs, data.labels, cv=2).min() > 0.5
    predicted = model.fit(data.inputs, data.labels).predict(data.inputs)
    assert np.abs(predicted - data.labels).mean() < 80


def test_pairs_may_be_tuples_an_array_or_a_frame(quick):
    data = toy_rows(60, pairs=True)
    expected = quick.fit(pd.DataFrame(data.inputs), data.labels).predict_proba(data.inputs)
    np.testing.assert_allclose(
        quick.predict_proba(np.array(data.inputs)[:, ::-1]), expected, atol=1e-6
    )
    assert quick.score(data.inputs, data.labels) > 0.7
    with pytest.raises(CatError, match="takes pairs"):
        quick.predict(CLEAR)


def test_joint_stops_on_the_given_validation_rows(encoder):
    model = CatClassifier(encoder, method="joint", epochs=1)
    once = iter(TRAIN.labels)
    model.fit(TRAIN.inputs, once, validation=([*TEST.inputs, "new"], [*TEST.labels, "art"]))
    assert any("Left out 1 validation" in note for note in model.notes_)
    assert model.score(TEST.inputs, TEST.labels) > 0.85


@pytest.mark.parametrize(
    ("options", "texts", "labels", "message"),
    [
        ({}, "one text", ["a"], "list of texts"),
        ({}, ["a", "b"], ["x"], "2 texts but 1 labels"),
        ({}, ["a", None], ["x", "y"], "Input 1"),
        ({}, ["a", "b"], [None, None], "Every label is None"),
        ({}, ["a", "b"], ["x", "x"], "two classes"),
        ({}, ["a", "b"], [0.5, 1.5], "CatRegressor"),
        ({"method": "magic"}, ["a", "b"], ["x", "y"], "Unknown method"),
        ({"epochs": 0}, ["a", "b"], ["x", "y"], "positive"),
    ],
)
def test_bad_input_is_refused_before_an_encoder_loads(tmp_path, options, texts, labels, message):
    with pytest.raises(CatError, match=message):
        CatClassifier(str(tmp_path), **options).fit(texts, labels)


def test_a_model_saved_under_the_home_folder_opens_by_the_same_name(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    data = toy_rows(12)
    CatClassifier(encoder, method="probe").fit(data.inputs, data.labels).save_pretrained("~/model")
    loaded = CatClassifier.from_pretrained("~/model")
    assert list(loaded.classes_) == ["food", "sport", "weather"]
    with pytest.raises(CatError, match="set `encoder`"):
        loaded.fit(data.inputs, data.labels)


@pytest.mark.parametrize("task", ["classification", "multi_label"])
def test_a_class_label_gives_the_checkpoint_its_names_and_python_its_indices(
    quick, tmp_path, cli, task
):
    data, names = toy_rows(60, task), ["unused", *sorted(TOPICS, reverse=True)]
    label = datasets.ClassLabel(names=names)
    kind = datasets.List(label) if task == "multi_label" else label
    rows = datasets.Dataset.from_dict(
        {"text": data.inputs, "label": list(map(label.str2int, data.labels))}
    ).cast_column("label", kind)
    quick.fit(rows["text"], rows["label"]).save_pretrained(tmp_path / "model")
    reopened = CatClassifier.from_pretrained(tmp_path / "model")
    assert list(reopened.model_.config.id2label.values()) == names[1:]
    assert reopened.classes_.tolist() == [1, 2, 3]
    assert reopened.explain(CLEAR[0], label=2).label == names[2]

    pairs = zip(reopened.predict(rows["text"]), rows["label"], strict=True)
    accuracy = np.mean([set(np.ravel(said)) == set(np.ravel(true)) for said, true in pairs])
    assert accuracy > 0.7
    assert reopened.score(rows["text"], list(rows["label"])) == pytest.approx(accuracy)
    rows.to_parquet(tmp_path / "rows.parquet")
    printed = cli("evaluate", tmp_path / "model", tmp_path / "rows.parquet", "--json").json()
    assert printed["metrics"]["accuracy"] == pytest.approx(accuracy)


def test_a_class_label_without_a_name_is_refused(quick):
    rows = datasets.Dataset.from_dict({"label": [0, 1, -1]})
    rows = rows.cast_column("label", datasets.ClassLabel(names=["a", "b"]))
    with pytest.raises(CatError, match="no name for -1"):
        quick.fit(CLEAR, rows["label"])


@pytest.mark.parametrize(
    "wrong", [{"seed": None}, {"seed": 0.5}, {"method": None}, {"pair_features": None}]
)
def test_a_parameter_of_the_wrong_type_is_refused(quick, wrong):
    with pytest.raises(CatError, match=next(iter(wrong)).replace("_", " ")):
        quick.set_params(**wrong).fit(TRAIN.inputs, TRAIN.labels)


def test_validation_is_a_pair(quick):
    with pytest.raises(CatError, match="is a pair"):
        quick.fit(TRAIN.inputs, TRAIN.labels, validation=TEST.inputs)


def test_a_whole_float_counts_as_a_whole_number(quick):
    quick.set_params(max_length=32.0).fit(TRAIN.inputs, TRAIN.labels)
    assert repr(quick.model_.config.max_tokens) == "32"


def test_options_that_do_not_apply_are_noted_and_left_off_the_card(quick):
    quick.set_params(word_vectors="absent.txt", pair_encoding="together", epochs=9, seed=3)
    quick.fit(TRAIN.inputs, TRAIN.labels)
    assert "word vectors, pair encoding, epochs." in quick.notes_[-1]
    assert quick.model_.config.training_summary["settings"] == {"seed": 3}


def test_embeddings_come_as_a_frame_with_named_columns_on_request(quick):
    texts = pd.DataFrame({"body": TRAIN.inputs}, index=range(100, 160))
    with pytest.raises(NotFittedError):
        quick.get_feature_names_out()
    frame = clone(quick.set_output(transform="pandas")).fit_transform(texts, TRAIN.labels)
    assert frame.index.equals(texts.index)
    assert frame.columns.tolist() == [f"catclassifier{i}" for i in range(32)]


def test_the_names_cover_both_branches_and_the_tags_are_true(fitted):
    assert len(fitted.get_feature_names_out()) == fitted.transform(CLEAR).shape[1]
    tags = get_tags(fitted)
    assert tags.input_tags.string and tags.input_tags.one_d_array and not tags.input_tags.sparse
    assert tags.classifier_tags.multi_label and tags.target_tags.required
    assert tags.transformer_tags.preserves_dtype == []
