"""The `Trainer` that trains encoders: a rate for each part, class weights and early stopping."""

from collections import defaultdict
from copy import copy
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import Trainer
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import IntervalStrategy, TrainOutput

from hf_cat.model.head import row_losses
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.encoder.callbacks import GradualUnfreezing, KeepBest, evaluation_costs
from hf_cat.training.results import FineTuning

BEST_WEIGHTS = "best_weights.safetensors"


class SeededGroups(LengthGroupedSampler):
    """Batches of similar length that the seed and the epoch decide, so a resume repeats them."""

    def __init__(self, stock: LengthGroupedSampler, seed: int) -> None:
        super().__init__(stock.batch_size, lengths=stock.lengths, generator=torch.Generator())
        self.seed = seed
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        self.generator.manual_seed(self.seed + 1000 * epoch)


class EncoderTrainer(Trainer):
    args: CatTrainingArguments
    optimizer: torch.optim.Optimizer | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.class_weights: Tensor | None = None
        self.keep_best = KeepBest()
        self.add_callback(self.keep_best)
        self.add_callback(GradualUnfreezing())
        if self.eval_dataset is not None and self.args.patience and self.args.eval_strategy == "no":
            # On a copy, since the caller's arguments may next serve a run with nothing to evaluate.
            self.args = copy(self.args)
            self.args.eval_strategy = IntervalStrategy.EPOCH

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            model = self.model if model is None else model
            decayed = set(self.get_decay_parameter_names(model))
            groups = defaultdict(list)
            for name, parameter in model.named_parameters():
                if parameter.requires_grad:
                    decay = self.args.weight_decay * (name in decayed)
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
        if part in ("encoder", "adapters"):
            return self.args.learning_rate
        return self.args.cnn_learning_rate if part == "cnn" else self.args.head_learning_rate

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Tensor],
        return_outputs: bool = False,
        **kwargs: Any,
    ) -> Tensor | tuple[Tensor, object]:
        by_row = inputs.pop("weights", None)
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

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> Any:
        sampler = super()._get_train_sampler(*args, **kwargs)
        is_grouped = isinstance(sampler, LengthGroupedSampler)
        return SeededGroups(sampler, self.args.seed) if is_grouped else sampler

    def _get_eval_sampler(self, eval_dataset: object) -> None:
        """Keep the rows in order. `Trainer` would group these too, and shuffle the predictions."""

    def _inner_training_loop(self, *args: Any, **kwargs: Any) -> Any:
        checkpoint = kwargs["resume_from_checkpoint"]
        saved = Path(checkpoint or "", BEST_WEIGHTS)
        self.keep_best.best = load_file(saved) if checkpoint and saved.exists() else {}
        return super()._inner_training_loop(*args, **kwargs)

    def _run_epoch(self, *args: Any, **kwargs: Any) -> None:
        # A run that had stopped early must not take one more step when it is resumed.
        if not self.control.should_training_stop:
            super()._run_epoch(*args, **kwargs)

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        # This comes before the trainer's state, which is what marks a checkpoint as whole.
        super()._save_optimizer_and_scheduler(output_dir)
        if self.keep_best.best and self.args.should_save:
            save_file(self.keep_best.best, Path(output_dir, BEST_WEIGHTS))


def summarise_loop(trainer: Trainer, output: TrainOutput, start_competes: bool) -> FineTuning:
    costs, epochs = evaluation_costs(trainer.args, trainer.state), trainer.state.epoch
    return FineTuning(
        trained_parameters=sum(p.numel() for p in trainer.model.parameters() if p.requires_grad),
        epochs=round(epochs),
        epoch_seconds=round(output.metrics["train_runtime"] / max(1, epochs), 3),
        best_epoch=costs.index(min(costs)) + (not start_competes) if costs else round(epochs),
        validation_loss=min(costs, default=None),
    )
