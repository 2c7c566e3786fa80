from dataclasses import dataclass, field

from transformers import TrainingArguments

from hf_cat.compute.processes import has_accelerator
from hf_cat.errors import CatError


@dataclass
class CatTrainingArguments(TrainingArguments):
    """`TrainingArguments`, in which `learning_rate` is the encoder's, and these as well.

    :param mode: "frozen" trains the CNN and the head. "joint" goes on to train everything.
    :param cnn_learning_rate: The CNN's rate in joint training.
    :param head_learning_rate: The head's rate in joint training.
    :param patience: With an `eval_dataset`, stop after this many evaluations without a better one,
        and restore the best weights. None trains to the end.
    :param class_weight: "balanced" makes every class weigh the same in total.
    :param gradual_unfreezing: Train only the top of the encoder at first, and more each epoch.
    """

    mode: str = "frozen"
    cnn_learning_rate: float = 2e-4
    head_learning_rate: float = 1e-3
    patience: int | None = 2
    class_weight: str | None = None
    gradual_unfreezing: bool = False

    per_device_train_batch_size: int = 16
    per_device_eval_batch_size: int = 32
    warmup_steps: float = 0.1
    train_sampling_strategy: str = "group_by_length"
    dataloader_pin_memory: bool = field(default_factory=has_accelerator)
    ddp_broadcast_buffers: bool | None = False  # ours are large tables that never change
    hub_private_repo: bool | None = True

    def __post_init__(self) -> None:
        if self.mode not in ("frozen", "joint"):
            raise CatError(f"Unknown mode {self.mode!r}. Choose from: frozen, joint.")
        if self.class_weight not in (None, "balanced"):
            raise CatError(f"Unknown class weight {self.class_weight!r}. Choose from: balanced.")
        # Without this, a launch on a machine with no GPU would be several unconnected runs.
        self.use_cpu: bool = self.use_cpu or not has_accelerator()
        super().__post_init__()
