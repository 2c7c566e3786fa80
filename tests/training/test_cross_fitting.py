"""A tuned encoder has true held-out scores, and `auto` tunes only where that pays."""

import logging
import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from hf_cat.data.arrays import from_python
from hf_cat.data.corpus import Corpus
from hf_cat.estimation.scored import score
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training import cross_fitting, pipeline
from hf_cat.training.cross_fitting import Tuner, tune_copies
from hf_cat.training.settings import Settings
from recipes.tiny import WORDS, toy_rows
from tests.helpers import train, untrained

pytestmark = pytest.mark.usefixtures("few_steps")


def noise(count, seed):
    rng = random.Random(seed)
    texts = [" ".join(rng.sample(WORDS, 8)) for _ in range(count)]
    return from_python(texts, [rng.choice([1, 2]) for _ in texts])


def test_each_row_is_left_out_of_one_copy_and_the_copies_are_averaged(encoder):
    job, seen = untrained(toy_rows(30), Settings("contrastive", encoder, use_cnn=False)), []
    weight = job.model.encoder.encoder.layer[1].output.dense.bias
    start = weight.detach().clone()

    def tune(part, copy):
        assert torch.equal(weight, start)
        seen.extend(part.train.rows.tolist())
        weight.detach().add_(copy**2)

    tune_copies(job, Tuner(tune, [weight], copies=3, cost=1))
    assert sorted(seen) == sorted([*range(30)] * 2)
    torch.testing.assert_close(weight.detach(), start + 5 / 3)


@pytest.mark.parametrize("method", ["contrastive", "joint"])
def test_an_encoder_that_memorises_noise_is_neither_scored_high_nor_sure(encoder, method):
    rows, settings = noise(120, 0), Settings(method, encoder, word_size=8, learning_rate=0.01)
    model, _, result = train(rows, replace(settings, epochs=8))
    seen, new = (score(torch_predictor(model), x) for x in (rows, noise(300, 1)))
    assert seen.metrics["accuracy"] > result.estimate.metrics["accuracy"] + 0.1
    assert len(result.estimate.data) == 120 and result.estimate.metrics["accuracy"] < 0.62
    assert new.confidence.mean() < 0.65


def test_auto_undoes_tuning_that_does_not_pay(encoder, monkeypatch):
    def wreck(model, *_):
        for parameter in model.encoder.encoder.layer[1].parameters():
            parameter.detach().zero_()
        calls.append(1)
        return 1

    calls, rows = [], toy_rows(450)
    monkeypatch.setattr("hf_cat.training.methods.train_contrastive", wreck)
    monkeypatch.setattr("hf_cat.training.architecture.Architecture._layers", lambda *_: [-1])
    auto, frozen = (train(rows, Settings(x, encoder, use_cnn=False)) for x in ("auto", "frozen"))
    assert (auto.result.method, calls) == ("frozen", [1])
    assert "did not pay" in " ".join(auto.result.notes)
    torch.testing.assert_close(auto.model.state_dict(), frozen.model.state_dict())
    assert train(rows, Settings("contrastive", encoder, use_cnn=False)).result.method != "frozen"


def test_long_tuning_says_how_long_it_will_take(encoder, monkeypatch, caplog):
    monkeypatch.setattr(cross_fitting, "seconds_per_token", lambda *_: 0.1)
    with caplog.at_level(logging.WARNING):
        train(toy_rows(18), Settings(encoder=encoder, use_cnn=False))
    assert "will take about" in caplog.text and "--method frozen" in caplog.text


def test_a_tuned_model_with_a_pool_answers_as_its_estimate_says(encoder):
    data = Corpus(toy_rows(60), unlabelled=toy_rows(200, seed=1).inputs)
    model, _, result = pipeline.train(data, Settings("contrastive", encoder, use_cnn=False))
    new = score(torch_predictor(model), toy_rows(300, seed=2))
    low, high = result.estimate.interval()
    assert low <= new.metrics["accuracy"] <= high
    assert new.confidence.mean() == pytest.approx(result.estimate.confidence.mean(), abs=0.1)


def test_near_copies_of_every_row_leave_the_model_as_sure_as_it_was(encoder):
    rows, settings = noise(60, 0), Settings("probe", encoder, use_cnn=False)
    copies = from_python([f"{x}{'!' * n}" for n in range(5) for x in rows.inputs], rows.labels * 5)
    assert untrained(copies, settings).train.weights.sum() == pytest.approx(60)
    repeats = rows.select([*range(60)] * 5)
    one, other = (torch_predictor(train(x, settings).model) for x in (rows, repeats))
    np.testing.assert_allclose(one.scores(rows.inputs), other.scores(rows.inputs), atol=1e-3)
