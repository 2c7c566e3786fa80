from dataclasses import dataclass, field

from transformers import TrainingArguments

from hf_cat.errors import CatError
from hf_cat.features.processes import has_accelerator
from hf_cat.training.settings import CHOICES

# What stands in for an argument that is left to the method, until the method is known.
PLACEHOLDERS = {
    "learning_rate": 5e-5,
    "cnn_learning_rate": 2e-4,
    "head_learning_rate": 1e-3,
    "num_train_epochs": 3.0,
    "per_device_train_batch_size": 16,
}


@dataclass
class CatTrainingArguments(TrainingArguments):
    """`TrainingArguments`, in which `learning_rate` is the encoder's, and these as well.

    :param mode: The method, or "auto". "frozen" trains the CNN and the head, and "joint" goes on
        to train everything.
    :param cnn_learning_rate: The CNN's rate while the encoder is fine-tuned.
    :param head_learning_rate: The head's rate while the encoder is fine-tuned.
    :param patience: Stop after this many evaluations without a better one, and restore the best
        weights. None trains on all rows to the end, and keeps the last weights as they are.
    :param class_weight: "balanced" makes every class weigh the same in total.
    :param gradual_unfreezing: Train only the top of the encoder at first, and more each epoch.
    :param redact: Train on stand-ins for names, addresses and long numbers.
    """

    mode: str = "frozen"
    cnn_learning_rate: float | None = None
    head_learning_rate: float | None = None
    patience: int | None = 2
    class_weight: str | None = None
    gradual_unfreezing: bool = False
    redact: bool = True
    # The arguments that were not given. It is a field so that copies and pickles keep it.
    left_to_method: list[str] = field(default_factory=list, repr=False)

    learning_rate: float | None = None
    num_train_epochs: float | None = None
    per_device_train_batch_size: int | None = None
    per_device_eval_batch_size: int = 32
    warmup_steps: float = 0.1
    train_sampling_strategy: str = "group_by_length"
    dataloader_pin_memory: bool = field(default_factory=has_accelerator)
    ddp_broadcast_buffers: bool | None = False  # ours are large tables that never change
    hub_private_repo: bool | None = True

    def __post_init__(self) -> None:
        if self.mode not in (modes := CHOICES["method"]):
            raise CatError(f"Unknown mode {self.mode!r}. Choose from: {', '.join(modes)}.")
        if self.class_weight not in (None, "balanced"):
            raise CatError(f"Unknown class weight {self.class_weight!r}. Choose from: balanced.")
        for name, value in PLACEHOLDERS.items():
            if getattr(self, name) is None:
                setattr(self, name, value)
                self.left_to_method = [*self.left_to_method, name]
        # Without this, a launch on a machine with no GPU would be several unconnected runs.
        self.use_cpu: bool = self.use_cpu or not has_accelerator()
        super().__post_init__()

    def __setattr__(self, name: str, value: object) -> None:
        """Setting an argument chooses it, as a hyperparameter search does."""
        super().__setattr__(name, value)
        if name in vars(self).get("left_to_method", ()):
            self.left_to_method = [other for other in self.left_to_method if other != name]

    def is_chosen(self, name: str) -> bool:
        """Three epochs that the user typed are a choice, and so is another value in a copy."""
        if name in PLACEHOLDERS:
            return name not in self.left_to_method or getattr(self, name) != PLACEHOLDERS[name]
        return getattr(self, name) != getattr(CatTrainingArguments, name)
