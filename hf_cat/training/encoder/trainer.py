"""The `Trainer` that trains encoders: a rate for each part, class weights and early stopping."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from transformers import Trainer, TrainerState
from transformers.trainer_utils import IntervalStrategy, TrainOutput

from hf_cat.model.head import row_losses
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.encoder.callbacks import (
    GradualUnfreezing,
    KeepBest,
    SeededBatches,
    evaluation_costs,
    is_out_of_patience,
    stop_dropout_where_frozen,
)
from hf_cat.training.results import FineTuning

BEST_WEIGHTS = "best_weights.safetensors"


@contextmanager
def overridden(owner: object, **values: object) -> Iterator[None]:
    """Set some attributes for a while."""
    before = {name: getattr(owner, name) for name in values}
    vars(owner).update(values)
    try:
        yield
    finally:
        vars(owner).update(before)


class EncoderTrainer(Trainer):
    args: CatTrainingArguments
    optimizer: torch.optim.Optimizer | None
    _has_stopped = False  # whether the run that is being resumed had stopped early

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.class_weights: Tensor | None = None
        self.keep_best = KeepBest()
        self.add_callback(self.keep_best)
        self.add_callback(GradualUnfreezing())
        self.add_callback(SeededBatches())
        if self.eval_dataset is not None and self.args.patience and self.args.eval_strategy == "no":
            # On a copy, since the caller's arguments may next serve a run with nothing to evaluate.
            self.args = copy(self.args)
            self.args.eval_strategy = IntervalStrategy.EPOCH

    def train(self, resume_from_checkpoint: str | None = None, *args: Any) -> TrainOutput:
        self.keep_best.best, self._has_stopped = {}, False
        if resume_from_checkpoint:
            folder = Path(resume_from_checkpoint)
            state = TrainerState.load_from_json(folder / "trainer_state.json")
            self._has_stopped = is_out_of_patience(self.args, state)
            if (folder / BEST_WEIGHTS).exists() and not self.args.load_best_model_at_end:
                self.keep_best.best = load_file(folder / BEST_WEIGHTS)
        trainable = [p for p in self.model.parameters() if p.requires_grad]
        try:
            return super().train(resume_from_checkpoint, *args)
        finally:  # undo gradual unfreezing, even after Ctrl-C
            for parameter in trainable:
                parameter.requires_grad_()

    def set_initial_training_values(self, *args: Any, **kwargs: Any) -> tuple[int, ...]:
        epochs, *others = super().set_initial_training_values(*args, **kwargs)
        return 0 if self._has_stopped else epochs, *others

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        # Not `on_save`, which comes after the trainer's state has marked a checkpoint as whole.
        super().save_model(output_dir, _internal_call)
        if output_dir and _internal_call and self.args.should_save:
            self._add_to_checkpoint(Path(output_dir))

    def _add_to_checkpoint(self, folder: Path) -> None:
        if self.keep_best.best and not self.args.save_only_model:
            save_file(self.keep_best.best, folder / BEST_WEIGHTS)

    def get_eval_dataloader(self, eval_dataset: str | Dataset | None = None) -> DataLoader:
        # `Trainer` would group these rows by length too, and so shuffle the predictions.
        with overridden(self.args, train_sampling_strategy="sequential"):
            return super().get_eval_dataloader(eval_dataset)

    def get_test_dataloader(self, test_dataset: Dataset) -> DataLoader:
        with overridden(self.args, train_sampling_strategy="sequential"):
            return super().get_test_dataloader(test_dataset)

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            model = self.model if model is None else model
            decayed = set(self.get_decay_parameter_names(model))
            groups = defaultdict(list)
            for name, parameter in model.named_parameters():
                if parameter.requires_grad:
                    decay = self.args.weight_decay if name in decayed else 0.0
                    groups[self._rate(name), decay].append(parameter)
            kind, options = self.optimizer_cls_and_kwargs or self.get_optimizer_cls_and_kwargs(
                self.args, model
            )
            self.optimizer = kind(
                [
                    {"params": p, "lr": lr, "weight_decay": decay}
                    for (lr, decay), p in groups.items()
                ],
                **options,
            )
        return self.optimizer

    def _rate(self, name: str) -> float:
        part = name.removeprefix("base_model.model.").partition(".")[0]  # PEFT adds the prefix
        rates = {
            "encoder": "learning_rate",
            "adapters": "learning_rate",
            "cnn": "cnn_learning_rate",
        }
        return getattr(self.args, rates.get(part, "head_learning_rate"))

    def compute_loss_context_manager(self) -> ExitStack:
        """Each step calls this just after it has put the whole model in training mode."""
        if self.args.gradual_unfreezing and self.model.encoder is not None:
            stop_dropout_where_frozen(self.model.encoder)
        return super().compute_loss_context_manager()

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Tensor],
        return_outputs: bool = False,
        **kwargs: Any,
    ) -> Tensor | tuple[Tensor, object]:
        by_row = inputs.pop("row_weights", None)
        if self.class_weights is None and by_row is None:
            return super().compute_loss(model, inputs, return_outputs, **kwargs)
        outputs, labels = model(**inputs), inputs["labels"]
        config = self.model.config
        losses = row_losses(outputs["logits"], labels, config.task) / config.target_scale**2
        if self.class_weights is not None:
            weights = self.class_weights.to(labels.device)
            losses *= labels @ weights if torch.is_floating_point(labels) else weights[labels]
        loss = (losses if by_row is None else losses * by_row[:, 0]).mean()
        return (loss, outputs) if return_outputs else loss


def summarise_loop(trainer: Trainer, output: TrainOutput, start_competes: bool) -> FineTuning:
    costs, epochs = evaluation_costs(trainer.args, trainer.state), trainer.state.epoch
    first_epoch = 0 if start_competes else 1
    return FineTuning(
        trained_parameters=sum(p.numel() for p in trainer.model.parameters() if p.requires_grad),
        epochs=round(epochs),
        epoch_seconds=round(output.metrics["train_runtime"] / max(1, epochs), 3),
        best_epoch=first_epoch + costs.index(min(costs)) if costs else round(epochs),
        validation_loss=min(costs, default=None),
    )
