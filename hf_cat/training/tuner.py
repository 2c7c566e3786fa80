"""The `Trainer` that trains encoders: a rate for each part, class weights and early stopping."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from transformers import Trainer
from transformers.trainer_utils import IntervalStrategy

from hf_cat.model.head import row_losses
from hf_cat.training.callbacks import GradualUnfreezing, KeepBest


class Tuner(Trainer):
    optimizer: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.class_weights: Tensor | None = None
        self.keep_best = KeepBest()
        self.add_callback(self.keep_best)
        self.add_callback(GradualUnfreezing())
        if self.eval_dataset is not None and self.args.patience and self.args.eval_strategy == "no":
            self.args.eval_strategy = IntervalStrategy.EPOCH

    def create_optimizer(self, model: Any = None) -> Any:
        if self.optimizer is None:
            model = self.model if model is None else model
            decayed = set(self.get_decay_parameter_names(model))
            groups = defaultdict(list)
            for name, parameter in model.named_parameters():
                if parameter.requires_grad:
                    groups[self._rate(name), self.args.weight_decay * (name in decayed)].append(
                        parameter
                    )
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
        self, model: Any, inputs: Any, return_outputs: bool = False, **kwargs: Any
    ) -> Any:
        if self.class_weights is None:
            return super().compute_loss(model, inputs, return_outputs, **kwargs)
        outputs, labels = model(**inputs), inputs["labels"]
        weights = self.class_weights.to(labels.device)
        weights = labels @ weights if torch.is_floating_point(labels) else weights[labels]
        loss = (row_losses(outputs["logits"], labels, "classification") * weights).mean()
        return (loss, outputs) if return_outputs else loss

    def _inner_training_loop(self, *args: Any, **kwargs: Any) -> Any:
        self.keep_best.resumed_from = kwargs["resume_from_checkpoint"]
        return super()._inner_training_loop(*args, **kwargs)
