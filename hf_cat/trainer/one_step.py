"""To callbacks and loggers, a method without `Trainer`'s loop is one epoch of one step."""

import time
from collections.abc import Callable

from transformers import Trainer, TrainerState
from transformers.trainer_utils import TrainOutput, speed_metrics

from hf_cat.model.head import row_losses
from hf_cat.training.results import TrainingResult


def as_one_step(trainer: Trainer, run: Callable[[], TrainingResult], trial: object) -> TrainOutput:
    started, events = time.time(), trainer.callback_handler
    trainer.state = state = TrainerState(is_hyper_param_search=trial is not None)
    state.init_training_references(trainer, 1, 1, trial)
    events.model = trainer.model

    def announce(*names: str) -> None:
        for name in names:
            trainer.control = getattr(events, name)(trainer.args, state, trainer.control)

    announce("on_train_begin", "on_epoch_begin", "on_step_begin")
    result = run()
    state.global_step, state.epoch = 1, 1.0
    announce("on_step_end", "on_epoch_end")
    if trainer.eval_dataset is not None:
        trainer.evaluate()
    estimated = result.estimate.metrics if result.estimate else {}
    metrics = {f"held_out_{name}": value for name, value in estimated.items()}
    metrics["train_loss"] = _loss(result)
    metrics |= speed_metrics("train", started, num_samples=len(result.data.labelled))
    trainer.log(metrics)
    announce("on_train_end")
    return TrainOutput(1, metrics["train_loss"], metrics)


def _loss(result: TrainingResult) -> float:
    if result.fit.training_loss is not None:
        return result.fit.training_loss
    examples, logits = result.fit.held_out.examples, result.fit.held_out.logits
    losses = row_losses(logits, examples.targets, result.config.task)
    return float(losses @ examples.weights / examples.weights.sum())
