"""`Trainer`'s loop, as the fine-tuning stage."""

import pytest
import torch
from transformers import AutoModel, Trainer, TrainerCallback

from hf_cat import CatTrainer
from tests.trainer.helpers import (
    NO_CNN,
    Recorder,
    assert_same_weights,
    dataset,
    scripted,
    tokenized,
    weights,
)


@pytest.mark.parametrize(
    ("part", "rate"),
    [
        ("encoder", "learning_rate"),
        ("cnn", "cnn_learning_rate"),
        ("classifier", "head_learning_rate"),
    ],
)
def test_each_part_has_its_own_rate(new_model, arguments, loop_alone, part, rate):
    rates = dict.fromkeys(["learning_rate", "cnn_learning_rate", "head_learning_rate"], 0.0)
    recorder = Recorder()
    trainer = CatTrainer(
        new_model(),
        arguments(eval_on_start=True, patience=None, **rates | {rate: 1e-2}),
        train_dataset=dataset(),
        eval_dataset=dataset(6, seed=1),
        callbacks=[recorder],
    )
    trainer.train()
    start, end = recorder.weights[0], weights(trainer.model)
    assert {name.split(".")[0] for name in end if not torch.equal(start[name], end[name])} == {part}


def test_arguments_that_served_an_evaluated_run_serve_one_without_evaluation(new_model, arguments):
    args = arguments()
    assert CatTrainer(new_model(), args, eval_dataset=dataset()).args.eval_strategy == "epoch"
    assert CatTrainer(new_model(), args).args.eval_strategy == "no"


@pytest.mark.usefixtures("loop_alone")
def test_stops_early_and_restores_the_best_weights(new_model, arguments, tmp_path):
    recorder = Recorder()
    trainer = CatTrainer(
        new_model(**NO_CNN),
        arguments(num_train_epochs=9, metric_for_best_model="score", patience=2),
        train_dataset=dataset(),
        eval_dataset=dataset(6, seed=1),
        compute_metrics=scripted([1, 3, float("nan"), 2, 9]),
        callbacks=[recorder],
    )
    trainer.train()
    assert trainer.state.epoch == 4
    assert trainer.evaluate()["eval_score"] == 9
    assert_same_weights(weights(trainer.model), recorder.weights[1])
    assert not torch.equal(*(w["classifier.linear.weight"] for w in recorder.weights[1:3]))
    assert not list((tmp_path / "run").iterdir())


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_accumulating_is_like_a_larger_batch(new_model, arguments, class_weight):
    def gradient_norm(size, steps):
        model = new_model(dropout=0.0, **NO_CNN)
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
        args = arguments(
            per_device_train_batch_size=size,
            gradient_accumulation_steps=steps,
            class_weight=class_weight,
            max_steps=1,
            logging_steps=1,
        )
        trainer = CatTrainer(
            model, args, train_dataset=dataset(32), eval_dataset=dataset(6, seed=1)
        )
        trainer.train()
        return trainer.state.log_history[0]["grad_norm"]

    assert gradient_norm(8, 4) == pytest.approx(gradient_norm(32, 1), rel=1e-3)


def test_gradual_unfreezing_goes_down_from_the_top(new_model, arguments):
    thawed, has_dropout = [], []

    class Watch(TrainerCallback):
        def on_epoch_end(self, args, state, control, model, **_):
            has_dropout.append([x.attention.self.training for x in model.encoder.encoder.layer])
            thawed.append([p.requires_grad for p in model.encoder.parameters()])

    model = new_model(**NO_CNN)
    args = arguments(gradual_unfreezing=True)
    CatTrainer(model, args, train_dataset=dataset(), callbacks=[Watch()]).train()
    assert [sum(flags) for flags in thawed] == [10, 20]
    assert has_dropout == [[False, False], [False, True]]  # MPS allows none without a gradient
    assert all(flags == sorted(flags) for flags in thawed)
    assert all(p.requires_grad for p in model.parameters())


@pytest.mark.parametrize("hook", ["compute_loss", "training_step"])
def test_a_subclass_gets_the_rows_as_they_were_given(new_model, arguments, hook):
    seen = set()

    def watch(self, model, inputs, *args, **kwargs):
        seen.add((inputs["labels"].dtype, "weight" in inputs))
        return getattr(CatTrainer, hook)(self, model, inputs, *args, **kwargs)

    model, args = new_model(**NO_CNN), arguments(remove_unused_columns=False)
    rows = tokenized(model, dataset(18), weight=1.0)
    type("Own", (CatTrainer,), {hook: watch})(model, args, train_dataset=rows).train()
    assert seen == {(torch.long, True)}


def test_a_sampler_of_ones_own_has_every_row(new_model, arguments):
    class Backwards(CatTrainer):
        def _get_train_sampler(self, *_):
            return range(17)[::-1]

    trainer = Backwards(new_model(**NO_CNN), arguments(), train_dataset=dataset(17))
    assert trainer.train().global_step == 4


def test_without_patience_every_row_trains_and_the_last_weights_stay(new_model, arguments):
    recorder, args = Recorder(), arguments(patience=None, learning_rate=0.05)
    trainer = CatTrainer(new_model(**NO_CNN), args, None, dataset(17), callbacks=[recorder])
    assert trainer.train().global_step == 4
    assert recorder.events == ["begin", "end"]
    assert_same_weights(weights(trainer.model), recorder.last)


def test_the_user_hears_of_held_out_rows_and_of_discarded_tuning(new_model, arguments):
    args = arguments(learning_rate=1.0, head_learning_rate=1.0)
    with pytest.warns(UserWarning) as notes:
        CatTrainer(new_model(**NO_CNN), args, train_dataset=dataset(90)).train()
    said = " ".join(str(note.message) for note in notes)
    assert "of the 90 training rows are held out" in said
    assert "the weights from before it" in said


@pytest.mark.parametrize(("mode", "metric"), [("joint", "loss"), ("lora", "calibrated_loss")])
def test_ends_on_the_best_checkpoint_when_asked(new_model, arguments, mode, metric):
    best = {"load_best_model_at_end": True, "metric_for_best_model": metric}
    each_epoch = {"eval_strategy": "epoch", "save_strategy": "epoch", "num_train_epochs": 3}
    args = arguments(mode, learning_rate=0.02, **best, **each_epoch)
    trainer = CatTrainer(new_model(**NO_CNN), args, None, dataset(18), dataset(9, seed=1))
    trainer.train()
    saved = AutoModel.from_pretrained(trainer.state.best_model_checkpoint)
    assert_same_weights(weights(trainer.model), weights(saved), atol=1e-6)
    assert saved.config.training_summary["method"] == mode
    assert trainer.evaluate()[f"eval_{metric}"] == pytest.approx(trainer.state.best_metric, 1e-3)


def test_no_private_method_of_trainer_is_overridden():
    ours = [kind for kind in CatTrainer.__mro__ if kind.__module__.startswith("hf_cat")]
    private = {name for name in vars(Trainer) if name[0] == "_" and name[1] != "_"}
    assert not private & {name for kind in ours for name in vars(kind)}
