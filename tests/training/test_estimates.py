"""What training says of its own accuracy is true."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

import hf_cat
from hf_cat.estimation.scored import score
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training import architecture
from hf_cat.training.settings import Settings
from recipes.tiny import toy_rows
from tests.helpers import train


def with_noise(data, fraction, seed=0):
    rng, classes = random.Random(seed), list(data.class_counts)
    labels = [rng.choice(classes) if rng.random() < fraction else label for label in data.labels]
    return replace(data, labels=labels)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "frozen"},
        {"method": "cnn"},
        {"method": "contrastive", "learning_rate": 1e-2},
        {"method": "joint", "epochs": 1},
        {"method": "frozen", "cross_validate": True, "use_cnn": False},
    ],
)
def test_random_labels_on_repeated_texts_are_estimated_at_chance(encoder, options):
    once = with_noise(toy_rows(150), fraction=1)
    thrice = once.select(list(range(150)) * 3)
    shouted = replace(thrice, inputs=[x.upper() for x in once.inputs] + thrice.inputs[150:])
    estimate = train(shouted, Settings(encoder=encoder, word_size=16, **options)).result.estimate
    assert estimate.metrics["accuracy"] < 0.45


def test_the_estimate_and_the_probabilities_hold_on_new_rows(encoder):
    trained = train(with_noise(toy_rows(600), 0.4), Settings("frozen", encoder, word_size=16))
    tested = score(torch_predictor(trained.model), with_noise(toy_rows(3000, seed=1), 0.4, seed=1))
    low, high = trained.result.estimate.interval()
    assert low < tested.metrics["accuracy"] < high
    assert tested.scores.max(1).mean() == pytest.approx(tested.metrics["accuracy"], abs=0.07)


def test_cross_validation_scores_every_row_and_leaves_the_same_model(encoder):
    data, settings = toy_rows(30), Settings("contrastive", encoder, use_cnn=False)
    plain, crossed = train(data, settings), train(data, replace(settings, cross_validate=True))
    assert crossed.result.estimate.data.rows == data.rows
    assert "cross-validation" in crossed.result.estimate.how
    assert plain.model.classifier.linear.weight.equal(crossed.model.classifier.linear.weight)


def test_many_rows_keep_fewer_layers(encoder, monkeypatch):
    monkeypatch.setattr(architecture, "MAX_RIDGE_FEATURES", 64)
    model = train(toy_rows(90), Settings("frozen", encoder, word_size=16)).model
    assert model.config.layers == [-3, -1]
    assert score(torch_predictor(model), toy_rows(60, seed=1)).metrics["accuracy"] > 0.85


@pytest.mark.parametrize(
    ("names", "added"),
    [
        (["food", "team_sport", "WeatherReport"], ["food", "team sport", "weather report"]),
        (["LABEL_0", "LABEL_1", "LABEL_2"], []),
        ([1, 2, 3], []),
        (["A", "B", "C"], []),
    ],
)
def test_label_names_are_examples_but_not_scored_rows(encoder, names, added):
    data = replace(toy_rows(12), labels=names * 4)
    trained = train(data, Settings("auto", encoder, use_cnn=False))
    examples, labels = trained.result.fit.held_out.examples, trained.model.config.labels
    extra = {
        labels[examples.targets[i].argmax()]: trained.model.tokenizer.decode(
            examples.sequences[examples.inputs[i, 0]], skip_special_tokens=True
        )
        for i in range(12, len(examples))
    }
    assert extra == dict(zip(names, added, strict=False))
    assert trained.result.estimate.data.rows == data.rows


@pytest.mark.parametrize("method", ["auto", "frozen"])
def test_rows_of_one_class_give_no_estimate(encoder, method):
    rows = Path(__file__).parents[1] / "inputs/one_class_labelled.csv"
    labels = "billing,delivery,account"
    result = hf_cat.train(rows, labels=labels, encoder=encoder, method=method).result
    assert (len(result.data.labelled), len(result.data.unlabelled)) == (4, 8)
    assert result.estimate is None
    assert "every labelled row has the same label" in " ".join(result.notes)
