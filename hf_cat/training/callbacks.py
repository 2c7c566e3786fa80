"""What `Tuner` adds to the training loop."""

import math
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import TrainerCallback

from hf_cat.progress import bar

BEST_WEIGHTS = "best_weights.safetensors"
TENSORS_AN_EPOCH = 10  # as in "Fine BERT", whose BERT has 199


class KeepBest(TrainerCallback):
    """Stop early, and end on the best weights, which wait in memory rather than on disk."""

    def __init__(self) -> None:
        self.best: dict[str, Tensor] = {}
        self.resumed_from: str | None = None
        self.is_training = False

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        self.trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        saved = Path(self.resumed_from or "", BEST_WEIGHTS)
        self.best = load_file(saved) if self.resumed_from and saved.exists() else {}
        self.is_training = True

    def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not self.is_training or args.patience is None:
            return
        costs = evaluation_costs(args, state)
        if not costs:
            return
        since_best = len(costs) - 1 - costs.index(min(costs))
        if since_best == 0:
            self.best = {name: p.detach().cpu().clone() for name, p in self.trained.items()}
        control.should_training_stop |= since_best >= args.patience

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        checkpoint = Path(args.output_dir, f"checkpoint-{state.global_step}")
        if self.best and args.should_save and checkpoint.is_dir():
            save_file(self.best, checkpoint / BEST_WEIGHTS)

    def on_train_end(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        model.load_state_dict(self.best, strict=False)
        self.best, self.is_training = {}, False


def evaluation_costs(args: Any, state: Any) -> list[float]:
    """Each evaluation so far, lower being better. The log holds them across a resume."""
    name = "eval_" + (args.metric_for_best_model or "loss").removeprefix("eval_")
    sign = -1 if args.greater_is_better else 1
    costs = [sign * entry[name] for entry in state.log_history if name in entry]
    return [math.inf if math.isnan(cost) else cost for cost in costs]


class GradualUnfreezing(TrainerCallback):
    """Each epoch, let ten more of the encoder's weight tensors train, from the top down."""

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        self.waiting: list[nn.Parameter] = []
        if args.gradual_unfreezing and model.encoder is not None:
            self.waiting = [p for p in model.encoder.parameters() if p.requires_grad][::-1]

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        thawed = TENSORS_AN_EPOCH * (int(state.epoch or 0) + 1)
        for depth, parameter in enumerate(self.waiting):
            parameter.requires_grad_(depth < thawed)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        for parameter in self.waiting:
            parameter.requires_grad_()


class QuietProgress(TrainerCallback):
    """A progress bar that, unlike the stock one, prints no logs to stdout."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = bar("Training the encoder", state.max_steps)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()
