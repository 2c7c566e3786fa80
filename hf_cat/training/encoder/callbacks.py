"""What `EncoderTrainer` adds to the training loop."""

import math

from torch import Generator, Tensor, nn
from torch.utils.data import DataLoader
from transformers import TrainerCallback
from transformers import TrainerControl as Control
from transformers import TrainerState as State
from transformers import TrainingArguments as Args
from transformers.trainer_pt_utils import LengthGroupedSampler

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

    def on_evaluate(self, args: Args, state: State, control: Control, **_: object) -> None:
        if self.is_training and (costs := evaluation_costs(args, state)):
            if _since_best(costs) == 0 and not args.load_best_model_at_end:
                self.best = {name: p.detach().cpu().clone() for name, p in self.trained.items()}
            control.should_training_stop |= is_out_of_patience(args, state)

    def on_train_end(
        self, args: Args, state: State, control: Control, model: BertWithDomainCNN, **_: object
    ) -> None:
        model.load_state_dict(self.best, strict=False)
        self.best, self.is_training = {}, False


def evaluation_costs(args: Args, state: State) -> list[float]:
    """Each evaluation so far, lower being better. The log holds them across a resume."""
    is_calibrated = any("eval_calibrated_loss" in entry for entry in state.log_history)
    metric = args.metric_for_best_model or ("calibrated_loss" if is_calibrated else "loss")
    name = "eval_" + metric.removeprefix("eval_")
    sign = -1 if args.greater_is_better else 1
    costs = [sign * entry[name] for entry in state.log_history if name in entry]
    return [math.inf if math.isnan(cost) else cost for cost in costs]


def is_out_of_patience(args: Args, state: State) -> bool:
    costs = evaluation_costs(args, state)
    return bool(costs) and args.patience is not None and _since_best(costs) >= args.patience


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


def stop_dropout_where_frozen(module: nn.Module) -> None:
    """On MPS, attention that needs no gradient refuses dropout."""
    for child in module.children():
        if {parameter.requires_grad for parameter in child.parameters()} == {False}:
            child.eval()
        else:
            stop_dropout_where_frozen(child)


class SeededBatches(TrainerCallback):
    """Let the seed and the epoch decide the batches of similar length, so a resume repeats them."""

    def on_train_begin(self, args: Args, state: State, control: Control, **_: object) -> None:
        self.epoch = int(state.epoch or 0)

    def on_epoch_begin(
        self, args: Args, state: State, control: Control, train_dataloader: DataLoader, **_: object
    ) -> None:
        batches: object = train_dataloader
        while inner := getattr(batches, "batch_sampler", None):  # several processes add a layer
            batches = inner
        if isinstance(sampler := getattr(batches, "sampler", None), LengthGroupedSampler):
            sampler.generator = Generator().manual_seed(args.seed + 1000 * self.epoch)
        self.epoch += 1


class QuietProgress(TrainerCallback):
    """A progress bar that, unlike the stock one, prints no logs to stdout."""

    def on_train_begin(self, args: Args, state: State, control: Control, **_: object) -> None:
        self.bar = bar("Training the encoder", state.max_steps)

    def on_step_end(self, args: Args, state: State, control: Control, **_: object) -> None:
        self.bar.update(state.global_step - self.bar.n)

    def on_train_end(self, args: Args, state: State, control: Control, **_: object) -> None:
        self.bar.close()
