"""Every method learns, and changes exactly the parameters that it should."""

import re
from copy import deepcopy
from dataclasses import replace
from itertools import product

import pytest
import torch

from hf_cat import CatError
from hf_cat.estimation.scored import score
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.cnn.filters import fit_cnn_out_of_fold
from hf_cat.training.encoder import contrastive
from hf_cat.training.heads.out_of_fold import fit_head_out_of_fold
from hf_cat.training.methods import METHODS, choose_method
from hf_cat.training.settings import Settings
from recipes.tiny import TOPICS, toy_rows
from tests.helpers import train, untrained

QUICK = {"word_size": 16, "epochs": 2}
CNN, HEAD = r"cnn\.", r"classifier\."
ENCODER = r"encoder\.(?!pooler|embeddings\.word)"
LINEAR_WEIGHTS = r"encoder\.encoder.*(query|key|value|dense)\.weight"
# Attention ignores a bias on the keys, so its gradient is rounding error at most.
EITHER_WAY = r".*key\.bias"


@pytest.mark.parametrize(
    ("method", "options", "changing"),
    [
        ("frozen", {}, [CNN, HEAD]),
        ("frozen", {"static_word_vectors": True}, [r"cnn\.filters", HEAD]),
        ("frozen", {"preset": "paper", "max_length": 32}, [CNN, HEAD]),
        ("frozen", {"pooling": "bilstm"}, [CNN, HEAD, r"pooling\."]),
        ("joint", {}, [ENCODER, CNN, HEAD]),
        ("joint", {"lora_rank": 2}, [LINEAR_WEIGHTS, CNN, HEAD]),
        ("contrastive", {}, [r"encoder.*layer\.(1\.|0\.output\.LayerNorm\.bias)", CNN, HEAD]),
        ("probe", {}, [HEAD]),
        ("finetune", {}, [ENCODER, HEAD]),
        ("finetune", {"redact": False}, [r"encoder\.(?!pooler)", HEAD]),
        (
            "finetune",
            {"gradual_unfreezing": True, "epochs": 1},
            [r"encoder.*layer\.1\.(inter|output|attention\.output\.Layer)", HEAD],
        ),
        ("lora", {}, [LINEAR_WEIGHTS, HEAD]),
        ("adapter", {}, [r"adapters\.", r"encoder.*LayerNorm", HEAD]),
        ("cnn", {}, [CNN, HEAD]),
    ],
)
@pytest.mark.usefixtures("few_steps")
def test_changes_exactly_its_own_parameters(encoder, monkeypatch, method, options, changing):
    # Keep the last weights, since the best may be the frozen start.
    monkeypatch.setattr(
        "hf_cat.training.encoder.callbacks.KeepBest.on_train_end", lambda *a, **k: None
    )
    monkeypatch.setattr("hf_cat.training.methods.average_with_start", lambda *a: 1.0)
    data = toy_rows(45)
    settings = Settings(method, encoder, **QUICK | options)
    before = dict(untrained(data, settings).model.named_parameters())
    after = dict(train(data, settings).model.named_parameters())

    assert before.keys() == after.keys()
    names = [name for name in before if not re.match(EITHER_WAY, name)]
    changed = {name for name in names if not torch.equal(before[name], after[name].cpu())}
    assert changed == {name for name in names if re.match("|".join(changing), name)}


@pytest.mark.parametrize("method", METHODS)
def test_learns(encoder, method):
    fast = {}
    if method in ("finetune", "lora", "adapter"):  # a random encoder needs a push
        fast = {"learning_rate": 3e-3, "head_learning_rate": 5e-2, "epochs": 20, "patience": 20}
    model = train(toy_rows(90), Settings(method, encoder, **QUICK | fast)).model
    assert score(torch_predictor(model), toy_rows(90, seed=1)).metrics["accuracy"] > 0.7


@pytest.mark.parametrize(
    ("method", "task", "pairs"),
    [
        *product(["frozen"], ["classification", "multi_label", "regression"], [False, True]),
        ("joint", "classification", True),
        ("joint", "multi_label", False),
        ("joint", "regression", False),
    ],
)
def test_learns_every_task(trained, task, pairs, method):
    result = trained(task, pairs=pairs, method=method)
    scored = score(torch_predictor(result.model), toy_rows(120, task, pairs=pairs, seed=1))
    least = 0.6 if pairs else 0.85
    assert scored.metrics[scored.headline] > least
    assert result.result.estimate.metrics[scored.headline] > least - 0.1


@pytest.mark.parametrize("method", ["frozen", "joint", "contrastive", "lora"])
@pytest.mark.usefixtures("few_steps")
def test_the_seed_alone_decides_the_model(encoder, method):
    def weights(seed):
        torch.rand(seed + 3)  # whatever ran earlier
        settings = Settings(method, encoder, seed=seed, word_vectors="random", **QUICK)
        return train(toy_rows(30), settings).model.state_dict()

    first, other, again = weights(1), weights(2), weights(1)
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not torch.equal(first["classifier.linear.weight"], other["classifier.linear.weight"])


@pytest.mark.parametrize(
    ("data", "method"),
    [
        (toy_rows(400), "contrastive"),
        (toy_rows(30).select(list(range(30)) * 20), "contrastive"),
        (toy_rows(800), "contrastive"),
        (replace(toy_rows(900), inputs=[text * 200 for text in toy_rows(900).inputs]), "frozen"),
        (toy_rows(30, pairs=True), "frozen"),
        (toy_rows(30, "regression"), "frozen"),
    ],
)
def test_auto_goes_by_size_and_shape(data, method):
    assert choose_method(data, Settings()) == method


def test_saving_memory_on_long_batches_trains_the_same_encoder(encoder, monkeypatch):
    settings = Settings("contrastive", encoder, use_cnn=False, epochs=2)
    whole = train(toy_rows(30), settings).model.encoder.state_dict()
    monkeypatch.setattr(contrastive, "MAX_TOKENS_IN_MEMORY", 0)
    torch.testing.assert_close(train(toy_rows(30), settings).model.encoder.state_dict(), whole)


@pytest.mark.parametrize(("validation_rows", "keeps"), [(30, True), (400, False)])
def test_joint_keeps_out_of_fold_thresholds_unless_validation_rows_abound(
    encoder, monkeypatch, validation_rows, keeps
):
    monkeypatch.setattr("hf_cat.training.methods.average_with_start", lambda *_: 1)
    # Every label applies to these rows, so the best thresholds for them are the lowest.
    held = toy_rows(validation_rows, "multi_label", seed=1)
    held = replace(held, labels=[sorted(TOPICS)] * len(held))
    settings = Settings("joint", encoder, use_cnn=False, epochs=1)
    model = train(toy_rows(60, "multi_label"), settings, held).model
    start = train(toy_rows(60, "multi_label"), replace(settings, method="frozen")).model
    assert (model.config.thresholds == start.config.thresholds) == keeps


def test_options_that_do_nothing_are_named(encoder):
    notes = train(
        toy_rows(12), Settings("probe", encoder, epochs=5), toy_rows(6, seed=1)
    ).result.notes
    assert "validation rows were not used" in notes[0]
    assert "do not apply to the probe method" in notes[1]


def test_a_fitting_stage_leaves_its_inputs_as_they_were(encoder):
    job = untrained(toy_rows(30), Settings("frozen", encoder, word_size=16))
    model, features = job.model, job.encoder_features(job.train)
    before = deepcopy([model.state_dict(), features, job.train.targets])
    config = model.config.to_dict()
    cnn = fit_cnn_out_of_fold(model, job.train, job.settings)
    fit_head_out_of_fold(features, cnn, job.train, model.config, seed=0)
    after = [model.state_dict(), features, job.train.targets]
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert model.config.to_dict() == config


@pytest.mark.parametrize("options", [{"preset": "paper"}, {"pooling": "conv"}])
def test_the_contrastive_method_refuses_a_head_that_validation_rows_choose(encoder, options):
    with pytest.raises(CatError, match="try joint, not contrastive"):
        train(toy_rows(18), Settings("contrastive", encoder, **options))
