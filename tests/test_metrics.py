from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from hf_cat.data.labelled import LabelledTexts
from hf_cat.estimation.scored import Scored, calibration_error


def scored(labels, scores, task="classification", classes="abc", thresholds=None):
    rows = list(range(len(labels)))
    data = LabelledTexts([f"text {row}" for row in rows], list(labels), task, rows)
    return Scored(data, np.array(scores, dtype=float), list(classes), thresholds)


def test_classification_matches_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.choice(list("abcz"), 50, p=[0.6, 0.2, 0.1, 0.1]).tolist()
    result = scored(labels, rng.dirichlet([2, 1, 1], 50))
    assert result.unseen == ["z"]
    assert result.metrics["accuracy"] == np.mean(np.array(result.predicted) == labels)
    for mean in ("macro", "micro"):
        expected = f1_score(labels, result.predicted, average=mean)
        assert result.metrics[f"f1_{mean}"] == pytest.approx(expected)


def test_a_class_that_is_neither_true_nor_predicted_does_not_lower_macro_f1():
    assert scored("ab", np.eye(3)[:2]).metrics["f1_macro"] == 1


def test_multi_label_uses_each_labels_threshold():
    labels, scores = [["a"], ["a", "b"], []], [[0.3, 0.6], [0.3, 0.8], [0.1, 0.9]]
    result = scored(labels, scores, "multi_label", "ab", thresholds=[0.2, 0.7])
    assert result.predicted == [["a"], ["a", "b"], ["b"]]
    expected = {"accuracy": 2 / 3, "f1_micro": 6 / 7, "f1_macro": 5 / 6}
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected)


def test_a_lone_label_is_scored_on_its_positives():
    result = scored([["a"], ["a"], [], [], []], [[0.9], *[[0.1]] * 4], "multi_label", "a")
    assert result.metrics["f1_micro"] == pytest.approx(2 / 3)


def test_regression():
    true, predicted = [1.0, 2.0, 4.0, 3.0], [1.0, 2.0, 3.0, 6.0]
    expected = {"pearson": stats.pearsonr(true, predicted)[0], "spearman": 0.8, "mae": 1.0}
    metrics = scored(true, np.c_[predicted], "regression", ["value"]).metrics
    assert metrics == pytest.approx(expected | {"rmse": 2.5**0.5})
    assert scored(true, [[2.0]] * 4, "regression", ["value"]).metrics["pearson"] == 0


def test_calibration_errors_in_different_bins_do_not_cancel():
    confidence, right = np.array([1.0, 1.0, 0.5, 0.5]), np.array([1, 0, 1, 1])
    assert calibration_error(confidence, right) == 0.5
    assert calibration_error(np.full(4, 0.75), right) == 0


def test_the_accuracy_interval_is_wilsons_and_counts_a_repeated_text_once():
    result = scored("a" * 8 + "bb", [[1, 0, 0]] * 10)
    assert result.interval() == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert result.select(list(range(10)) * 5).interval() == result.interval()


@pytest.mark.parametrize("count", [400, 8000])
def test_the_bootstrap_interval_is_as_wide_as_theory_says(count):
    true, noise = np.random.default_rng(0).normal(size=(2, count))
    result = scored(true.tolist(), np.c_[true + noise], "regression", ["value"])
    low, high = result.interval()
    theory = stats.pearsonr(true, true + noise).confidence_interval()
    assert high - low == pytest.approx(theory.high - theory.low, rel=0.25)
    assert replace(result).interval() == (low, high)
