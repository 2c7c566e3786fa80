"""A resumed run ends where an unbroken one would have."""

import shutil

import pytest
from transformers import AutoModel, TrainerCallback

from hf_cat import CatError, CatTrainer
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training import architecture
from tests.trainer.helpers import (
    NO_CNN,
    TEXTS,
    assert_same_weights,
    dataset,
    scripted,
    weights,
)


@pytest.mark.parametrize(
    ("family", "task", "step", "options"),
    [
        ("bert", "classification", 3, {"gradual_unfreezing": True, "class_weight": "balanced"}),
        ("t5", "regression", 3, {}),
        ("bert", "multi_label", 4, {"save_strategy": "steps", "save_steps": 2}),
    ],
)
def test_resumes_exactly(new_model, arguments, tmp_path, family, task, step, options):
    rows = dataset(48, task)

    def finish(checkpoint):
        model = new_model(rows, family, **{"problem_type": task} if task == "regression" else {})
        args = arguments(**{"num_train_epochs": 3, "save_strategy": "epoch"} | options)
        CatTrainer(model, args, train_dataset=rows).train(checkpoint)
        return (
            weights(model),
            torch_predictor(model).scores(TEXTS).tolist(),
            model.config.thresholds,
        )

    whole, resumed = finish(None), finish(str(tmp_path / "run" / f"checkpoint-{step}"))
    assert_same_weights(resumed[0], whole[0])
    assert resumed[1:] == whole[1:]


@pytest.mark.parametrize(("step", "later_scores"), [(6, [1]), (9, [9])])
def test_a_resumed_run_remembers_its_best_and_its_patience(
    new_model, arguments, tmp_path, step, later_scores
):
    def finish(scores, checkpoint=None):
        args = arguments(num_train_epochs=9, metric_for_best_model="score", save_strategy="epoch")
        data = {"train_dataset": dataset(), "eval_dataset": dataset(6, seed=1)}
        trainer = CatTrainer(new_model(**NO_CNN), args, **data, compute_metrics=scripted(scores))
        assert trainer.train(checkpoint).global_step == 9
        return weights(trainer.model)

    whole = finish([3, 2, 1])
    assert_same_weights(finish(later_scores, str(tmp_path / "run" / f"checkpoint-{step}")), whole)


class Interrupt(TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        if state.global_step == 3:
            raise KeyboardInterrupt


@pytest.mark.parametrize("mode", ["joint", "lora"])
def test_resumes_on_a_model_that_tuning_has_changed(
    new_model, arguments, tmp_path, monkeypatch, mode
):
    monkeypatch.setattr(architecture, "MAX_RIDGE_FEATURES", 32)  # so that the layers are thinned
    options = {"num_train_epochs": 2, "save_strategy": "epoch", "learning_rate": 1e-3}
    args = arguments(mode, gradual_unfreezing=True, **options)
    rows = {"train_dataset": dataset(18), "eval_dataset": dataset(9, seed=1)}
    whole = CatTrainer(new_model(**NO_CNN), args, **rows)
    whole.train()

    shutil.rmtree(tmp_path / "run")
    same = CatTrainer(new_model(**NO_CNN), args, **rows, callbacks=[Interrupt])
    with pytest.raises(KeyboardInterrupt):
        same.train()
    same.remove_callback(Interrupt)
    same.train(True)
    checkpoint = shutil.move(tmp_path / "run/checkpoint-2", tmp_path / "elsewhere")
    opened = CatTrainer(AutoModel.from_pretrained(checkpoint), args, **rows)
    opened.train(checkpoint)

    for resumed in (same.model, opened.model):
        assert_same_weights(weights(resumed), weights(whole.model))
        assert resumed.config.training_summary == whole.model.config.training_summary


def test_a_checkpoint_without_its_start_finishes_its_loop(
    new_model, arguments, tmp_path, monkeypatch
):
    """As an earlier release wrote it: on every row, and with layers that are not thinned."""
    args = arguments(save_strategy="epoch", patience=None)
    whole = CatTrainer(new_model(), args, train_dataset=dataset(17))
    whole.train()
    (tmp_path / "run/checkpoint-2/start.safetensors").unlink()
    monkeypatch.setattr(architecture, "MAX_RIDGE_FEATURES", 8)
    resumed = CatTrainer(new_model(), arguments(), train_dataset=dataset(17))
    resumed.train(str(tmp_path / "run/checkpoint-2"))
    assert_same_weights(weights(resumed.model), weights(whole.model))
    assert resumed.model.config.alpha == whole.model.config.alpha != 1


@pytest.mark.parametrize("checkpoint", [True, "missing"])
def test_a_missing_checkpoint_is_an_error_even_without_a_loop(new_model, arguments, checkpoint):
    trainer = CatTrainer(new_model(**NO_CNN), arguments("frozen"), train_dataset=dataset())
    with pytest.raises(CatError, match="no checkpoint to resume"):
        trainer.train(checkpoint)
