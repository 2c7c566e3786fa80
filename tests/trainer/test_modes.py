"""Each method, behind `CatTrainer`."""

import pickle
from copy import deepcopy
from dataclasses import replace

import datasets
import numpy as np
import pytest
import torch
from peft import get_peft_model
from transformers import AutoModel

import hf_cat
from hf_cat import BertWithDomainCNN, CatError, CatTrainer
from hf_cat.estimation.wording import HEADLINE
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.architecture import Architecture
from hf_cat.training.methods import METHODS, Method, end_to_end
from hf_cat.training.settings import CHOICES
from recipes.tiny import TOPICS, toy_rows
from tests.trainer.helpers import (
    NO_CNN,
    TEXTS,
    Recorder,
    dataset,
    lora,
    weights,
)


@pytest.mark.parametrize("mode", ["frozen", "joint"])
@pytest.mark.parametrize(
    ("task", "pairs"),
    [
        ("classification", False),
        ("multi_label", False),
        ("regression", False),
        ("regression", True),
    ],
)
def test_trains_evaluates_predicts_and_saves(new_model, arguments, tmp_path, mode, task, pairs):
    rows, test = dataset(90, task, pairs=pairs), dataset(60, task, seed=1, pairs=pairs)
    model = new_model(rows, **{"problem_type": "regression"} if task == "regression" else {})
    before = weights(model.encoder)
    trainer = CatTrainer(model, arguments(mode), train_dataset=rows)
    trainer.train()

    unchanged = all(torch.equal(before[name], t) for name, t in weights(model.encoder).items())
    assert unchanged == (mode == "frozen")
    score = trainer.evaluate(test)[f"eval_{HEADLINE[task]}"]
    assert score > (0.5 if pairs else 0.8)
    predicted = trainer.predict(test)
    assert predicted.metrics[f"test_{HEADLINE[task]}"] == pytest.approx(score)

    trainer.save_model(tmp_path / "saved")
    saved = AutoModel.from_pretrained(tmp_path / "saved")
    texts = [list(test[name]) for name in ("text", "text_pair") if name in test.column_names]
    logits = saved(**model.tokenizer(*texts, padding=True, return_tensors="pt")).logits.detach()
    unlabelled = trainer.predict(test.remove_columns("label"))
    for in_order in (predicted, unlabelled):
        np.testing.assert_allclose(in_order.predictions, logits, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize(("mode", "evaluations"), [("frozen", 1), ("joint", 2)])
def test_callbacks_loggers_and_metrics(new_model, arguments, monkeypatch, mode, evaluations):
    integrations = "transformers.integrations.integration_utils.INTEGRATION_TO_CALLBACK"
    monkeypatch.setattr(integrations, {"recorder": Recorder})
    own = Recorder()
    trainer = CatTrainer(
        new_model(**NO_CNN),
        arguments(mode, report_to="recorder"),
        train_dataset=dataset(),
        eval_dataset=dataset(21, seed=1),
        compute_metrics=lambda result: {"rows": len(result.predictions)},
        callbacks=[own],
    )
    output = trainer.train()
    logger = trainer.pop_callback(Recorder)
    assert logger is not own
    assert own.events == logger.events == ["begin", *["evaluate"] * evaluations, "end"]
    assert [log["eval_rows"] for log in logger.logs if "eval_rows" in log] == [21] * evaluations
    assert logger.logs[-1]["train_loss"] == output.training_loss > 0


@pytest.mark.parametrize("mode", ["frozen", "joint"])
def test_hyperparameter_search(new_model, arguments, mode):
    optuna = pytest.importorskip("optuna")
    grid = {"max_tokens": [5, 32], "head_learning_rate": [1e-2]}
    losses = []

    def model_init(trial):
        length = trial.suggest_categorical("max_tokens", grid["max_tokens"]) if trial else 9
        return new_model(max_tokens=length, **NO_CNN)

    trainer = CatTrainer(
        args=arguments(mode, num_train_epochs=1),
        model_init=model_init,
        train_dataset=dataset(),
        eval_dataset=dataset(21, seed=1),
    )
    best = trainer.hyperparameter_search(
        lambda trial: {name: trial.suggest_categorical(name, grid[name]) for name in grid},
        lambda metrics: losses.append(metrics["eval_loss"]) or metrics["eval_loss"],
        n_trials=2,
        backend="optuna",
        sampler=optuna.samplers.GridSampler(grid, seed=0),
    )
    assert len(set(losses)) > 1
    assert best.objective in losses
    assert best.hyperparameters["max_tokens"] == 32
    assert trainer.args.head_learning_rate == 1e-2


@pytest.mark.parametrize("mode", ["frozen", "joint"])
def test_class_weights_even_out_a_skewed_prior(new_model, arguments, mode):
    texts = toy_rows(20).inputs  # each is "common" four times and "rare" once
    rows = datasets.Dataset.from_dict({"text": texts * 5, "label": ["common"] * 80 + ["rare"] * 20})

    def chance_of_rare(class_weight):
        args = arguments(mode, class_weight=class_weight, head_learning_rate=0.05)
        trainer = CatTrainer(new_model(rows, **NO_CNN), args, train_dataset=rows)
        trainer.train()
        return torch_predictor(trainer.model).scores(texts)[:, 1].mean()

    assert chance_of_rare(None) < 0.33
    assert chance_of_rare("balanced") == pytest.approx(0.5, abs=0.1)


def test_the_seed_alone_decides_the_model(new_model, arguments):
    def finish(seed, draws):
        trainer = CatTrainer(new_model(), arguments(seed=seed), train_dataset=dataset())
        torch.rand(draws)
        trainer.train()
        return torch_predictor(trainer.model).scores(TEXTS).tolist()

    assert finish(1, 0) == finish(1, 5) != finish(2, 0)


def test_frozen_mode_warns_of_arguments_that_it_cannot_use(new_model, arguments):
    args = arguments("frozen", learning_rate=1e-3)
    with pytest.warns(UserWarning, match="^learning_rate: unused"):
        CatTrainer(new_model(**NO_CNN), args, train_dataset=dataset()).train()


def test_a_new_method_brings_its_shape_and_its_defaults(new_model, arguments, monkeypatch):
    defaults = {"epochs": 4, "batch_size": 6, "learning_rate": 0.125, "schedule": "constant"}
    method = Method(end_to_end, Architecture(all_layers=False), "fine-tuning", defaults)
    monkeypatch.setitem(METHODS, "new", method)
    monkeypatch.setitem(CHOICES, "method", (*CHOICES["method"], "new"))

    def run(**given):
        args = arguments("new", patience=None, logging_steps=1, **given)
        trainer = CatTrainer(new_model(), args, train_dataset=dataset(12))
        steps = trainer.train().global_step
        assert (trainer.model.config.layers, trainer.model.cnn) == ([-1], None)
        return steps, trainer.optimizer.param_groups[0]["lr"]

    assert run() == (8, 0.125)
    assert run(num_train_epochs=3.0, learning_rate=5e-5) == (6, 5e-5)  # typed, though the defaults


@pytest.mark.usefixtures("few_steps")
def test_an_ngram_checkpoint_with_new_labels_keeps_a_cnn_under_joint(encoder, arguments, tmp_path):
    two = dataset().filter(lambda row: row["label"] != "weather")
    hf_cat.train(two, tmp_path / "two", encoder=encoder, method="frozen")
    model = BertWithDomainCNN.from_pretrained(
        tmp_path / "two", id2label=dict(enumerate(TOPICS)), ignore_mismatched_sizes=True
    )
    assert not model.config.filter_sizes
    CatTrainer(model, arguments("joint", num_train_epochs=1), train_dataset=dataset()).train()
    assert model.cnn is not None and model.cnn.has_filters


def test_copied_arguments_still_leave_the_rate_to_the_method(new_model, arguments):
    def rate(args):
        trainer = CatTrainer(new_model(**NO_CNN), args, train_dataset=dataset(12))
        trainer.train()
        return trainer.optimizer.param_groups[0]["initial_lr"]

    args = arguments("lora", num_train_epochs=1, patience=None)
    assert rate(pickle.loads(pickle.dumps(args))) == rate(replace(args, seed=1)) == 5e-4
    args.learning_rate = 5e-5  # as a search sets it, and the same as the placeholder
    assert rate(args) == 5e-5


def test_a_method_that_would_destroy_weights_is_refused(trained, new_model, arguments):
    def train(model, mode, **more):
        CatTrainer(model, arguments(mode), train_dataset=dataset(), **more).train()

    with pytest.raises(CatError, match=r"lose its trained weights.*filter_sizes=\[\]"):
        train(deepcopy(trained().model), "probe")
    with pytest.raises(CatError, match="PEFT or your optimizer"):
        train(get_peft_model(new_model(), lora(modules_to_save=["cnn"])), "finetune")
    model = new_model()
    with pytest.raises(CatError, match="your optimizer lacks"):
        train(model, "lora", optimizers=(torch.optim.SGD(model.parameters()), None))
    with pytest.raises(CatError, match="built without"):
        train(new_model(**NO_CNN), "cnn")


def test_a_trials_objective_is_that_of_the_model_it_ends_with(new_model, arguments):
    pytest.importorskip("optuna")
    models, rows = [], {"train_dataset": dataset(18), "eval_dataset": dataset(9, seed=1)}
    trainer = CatTrainer(
        args=arguments(learning_rate=0.03),
        model_init=lambda: models.append(new_model(**NO_CNN)) or models[-1],
        **rows,
    )
    best = trainer.hyperparameter_search(
        lambda _: {}, lambda x: x["eval_loss"], 1, backend="optuna"
    )
    assert best.objective == CatTrainer(models[-1], arguments(), **rows).evaluate()["eval_loss"]
