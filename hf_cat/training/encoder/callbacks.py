"""What `EncoderTrainer` adds to the training loop."""

import math

from torch import Tensor, nn
from transformers import TrainerCallback
from transformers import TrainerControl as Control
from transformers import TrainerState as State
from transformers import TrainingArguments as Args

from hf_cat.model import BertWithDomainCNN
from hf_cat.progress import bar

TENSORS_AN_EPOCH = 10  # as in "Fine BERT", whose BERT has 199


class KeepBest(TrainerCallback):
    """Stop early, and end on the best weights, which wait in memory rather than on disk."""

    def __init__(self) -> None:
        self.best: dict[str, Tensor] = {}
        self.is_training = False

    def on_train_begin(
        self, args: Args, state: State, control: Control, model: BertWithDomainCNN, **_: object
    ) -> None:
        self.trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.is_training = args.patience is not None
        if self.is_training and (costs := evaluation_costs(args, state)):  # a resumed run
            control.should_training_stop |= _since_best(costs) >= args.patience

    def on_evaluate(self, args: Args, state: State, control: Control, **_: object) -> None:
        if self.is_training and (costs := evaluation_costs(args, state)):
            if _since_best(costs) == 0:
                self.best = {name: p.detach().cpu().clone() for name, p in self.trained.items()}
            control.should_training_stop |= _since_best(costs) >= args.patience

    def on_train_end(
        self, args: Args, state: State, control: Control, model: BertWithDomainCNN, **_: object
    ) -> None:
        model.load_state_dict(self.best, strict=False)
        self.best, self.is_training = {}, False


def evaluation_costs(args: Args, state: State) -> list[float]:
    """Each evaluation so far, lower being better. The log holds them across a resume."""
    name = "eval_" + (args.metric_for_best_model or "calibrated_loss").removeprefix("eval_")
    sign = -1 if args.greater_is_better else 1
    costs = [sign * entry[name] for entry in state.log_history if name in entry]
    return [math.inf if math.isnan(cost) else cost for cost in costs]


def _since_best(costs: list[float]) -> int:
    return len(costs) - 1 - costs.index(min(costs))


class GradualUnfreezing(TrainerCallback):
    """Each epoch, let ten more of the encoder's weight tensors train, from the top down."""

    def on_train_begin(
        self, args: Args, state: State, control: Control, model: BertWithDomainCNN, **_: object
    ) -> None:
        self.waiting: list[nn.Parameter] = []
        if args.gradual_unfreezing and model.encoder is not None:
            self.waiting = [p for p in model.encoder.parameters() if p.requires_grad][::-1]

    def on_epoch_begin(self, args: Args, state: State, control: Control, **_: object) -> None:
        thawed = TENSORS_AN_EPOCH * (int(state.epoch or 0) + 1)
        for depth, parameter in enumerate(self.waiting):
            parameter.requires_grad_(depth < thawed)

    def on_train_end(self, args: Args, state: State, control: Control, **_: object) -> None:
        for parameter in self.waiting:
            parameter.requires_grad_()


class QuietProgress(TrainerCallback):
    """A progress bar that, unlike the stock one, prints no logs to stdout."""

    def on_train_begin(self, args: Args, state: State, control: Control, **_: object) -> None:
        self.bar = bar("Training the encoder", state.max_steps)

    def on_step_end(self, args: Args, state: State, control: Control, **_: object) -> None:
        self.bar.update(state.global_step - self.bar.n)

    def on_train_end(self, args: Args, state: State, control: Control, **_: object) -> None:
        self.bar.close()
