"""The linear models, against scikit-learn and against refitting by hand."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import euclidean_distances

from hf_cat.estimation.calibration import fit_blend
from hf_cat.estimation.thresholds import label_thresholds
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.training.examples import Examples
from hf_cat.training.heads import linear


def examples_of(targets, weights=None, task="classification"):
    count = len(targets)
    rows = torch.arange(count)
    weights = torch.ones(count) if weights is None else weights
    sequences, sources = [(i,) for i in range(count)], np.full(count, "person")
    inputs, fair = rows[:, None], rows >= 0
    return Examples(sequences, inputs, targets, weights, rows, sources, fair, rows, rows, task)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(("rows", "width"), [(20, 50), (50, 6)])
def test_ridge_leaves_one_out_exactly(monkeypatch, rows, width):
    monkeypatch.setattr(linear, "RIDGE_PENALTIES", (0.3,))
    x, y, weights = torch.randn(rows, width), torch.randn(rows, 1), torch.randint(1, 4, (rows,))
    x /= x.norm() / rows**0.5
    fitted = linear.ridge(x, slice(None), examples_of(y, weights.float(), "regression"))

    def refit(keep):
        return Ridge(0.3).fit(x[keep], y[keep, 0], sample_weight=weights[keep]).predict(x)

    by_hand = [refit(torch.arange(rows) != i)[i] for i in range(rows)]
    np.testing.assert_allclose(fitted.held_out[:, 0], by_hand, atol=1e-4)
    np.testing.assert_allclose(
        (x @ fitted.weight + fitted.bias)[:, 0], refit(slice(None)), atol=1e-4
    )


def test_class_means_leave_one_out_exactly():
    x, labels, weights = torch.randn(20, 5), torch.arange(20) % 3, torch.randint(1, 4, (20,))
    x /= x.norm() / 20**0.5
    fitted = linear.class_means(x, slice(None), examples_of(torch.eye(3)[labels], weights.float()))

    def refit(keep):
        rows = [keep & (labels == label) for label in range(3)]
        means = np.array([np.average(x[r], axis=0, weights=weights[r]) for r in rows])
        return (x.square().sum(1, keepdim=True).numpy() - euclidean_distances(x, means) ** 2) / 2

    by_hand = [refit(torch.arange(20) != i)[i] for i in range(20)]
    np.testing.assert_allclose(fitted.held_out, by_hand, atol=1e-5)
    np.testing.assert_allclose(x @ fitted.weight + fitted.bias, refit(labels >= 0), atol=1e-5)


def test_a_class_without_other_examples_has_no_mean_to_be_near():
    x, labels = torch.randn(21, 50), torch.tensor([0] * 10 + [1] * 10 + [2])
    fitted = linear.class_means(x, slice(None), examples_of(torch.eye(4)[labels]))
    assert fitted.held_out[20].argmax() < 2
    assert (x @ fitted.weight + fitted.bias).argmax(1).max() == 2


@pytest.mark.parametrize("stretch", [1, 200])
def test_logistic_regression_converges_however_unequal_the_features(stretch):
    x = torch.randn(300, 8)
    labels = (x[:, :3] + x[:, 5:] + torch.randn(300, 3)).argmax(1)
    x[:, 4:] *= stretch
    x = x @ linear.principal_axes(x)
    weight, bias = linear.fit_linear(
        x, torch.eye(3)[labels], torch.ones(300), "classification", 2.0
    )
    reference = LogisticRegression(C=0.5, solver="newton-cholesky").fit(x.double(), labels)
    np.testing.assert_allclose(
        (x @ weight + bias).softmax(1), reference.predict_proba(x), atol=0.01
    )


def test_the_blend_finds_the_temperature_and_drops_noise():
    true_logits = 2 * torch.randn(4000, 3)
    targets = torch.eye(3)[torch.multinomial(true_logits.softmax(1), 1)[:, 0]]
    outputs = torch.stack([4 * true_logits, torch.randn(4000, 3)], dim=2)
    blend = fit_blend(outputs, torch.ones(2), targets, torch.ones(4000), "classification")
    assert blend.weights[0] == pytest.approx(0.25, abs=0.02)
    assert blend.weights[1] < 0.08


def test_with_two_rows_the_blend_stays_near_its_prior():
    outputs = torch.tensor([[1.0, -1.0], [-1.0, 1.0]])[..., None]
    blend = fit_blend(outputs, torch.ones(1), torch.eye(2), torch.ones(2), "classification")
    assert 1 < blend.weights[0] < 2.5


def test_a_rare_label_that_never_scores_a_half_gets_a_lower_threshold():
    truth = torch.stack([torch.arange(200) < 100, torch.arange(200) < 30], dim=1).float()
    probabilities = torch.tensor([0.1, 0.02]) + truth * torch.tensor([0.8, 0.3])
    assert label_thresholds(probabilities.numpy(), truth.numpy(), np.ones(200)) == [0.5, 0.3]


def test_folds_share_out_each_class():
    labels = torch.tensor([0] * 50 + [1] * 10 + [2])
    folds = examples_of(torch.eye(3)[labels]).folds(seed=0)
    assert folds[labels == 0].bincount().tolist() == [10] * 5
    assert folds[labels == 1].bincount().tolist() == [2] * 5


def test_repeated_rows_become_one_weighted_example():
    truth = np.eye(2)[[0, 1, 0, 1]]
    examples = Examples.of([[5, 6], [5, 6], [5, 6], [7]], truth, BertWithDomainCNNConfig())
    assert examples.of_row.tolist() == [0, 0, 0, 1]
    assert examples.weights.tolist() == [3, 1]
    np.testing.assert_allclose(examples.targets, [[2 / 3, 1 / 3], [0, 1]])


def test_validation_never_takes_the_last_example_of_a_class():
    labels = torch.tensor([0] + [1] * 30)
    train, validation = examples_of(torch.eye(2)[labels]).with_validation_apart(seed=0)
    assert train.targets.sum(0).tolist() == [1, 27]
    assert sorted(train.rows.tolist() + validation.rows.tolist()) == list(range(31))


@pytest.mark.parametrize("width", [4, 50])
def test_leaving_one_out_leaves_its_twins_out_too(monkeypatch, width):
    monkeypatch.setattr(linear, "RIDGE_PENALTIES", (0.3,))
    monkeypatch.setattr(linear, "_unit_length", lambda x: 1.0)
    torch.manual_seed(0)
    x, groups = torch.randn(24, width), torch.randint(12, (24,))
    examples = examples_of(torch.eye(3)[torch.arange(24) % 3], 1 + torch.rand(24))
    examples = replace(examples, groups=groups)
    for fit in (linear.ridge, linear.class_means):
        held_out = fit(x, slice(None), examples).held_out
        for group in groups.unique():
            out = groups == group
            refit = fit(x[~out], slice(None), examples.select(~out))
            torch.testing.assert_close(
                held_out[out], x[out] @ refit.weight + refit.bias, atol=1e-4, rtol=1e-4
            )
    folds = examples.folds(seed=0)
    assert all(len(folds[groups == group].unique()) == 1 for group in groups)
