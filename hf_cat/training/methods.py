"""Each method is a model's shape and a list of stages."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hf_cat.data.labelled import LabelledTexts
from hf_cat.training.encoder.contrastive import contrast, temper
from hf_cat.training.encoder.fine_tuning import tune
from hf_cat.training.frozen import fit_frozen
from hf_cat.training.label_names import add_label_names
from hf_cat.training.run import Run
from hf_cat.training.settings import Settings

MAX_CONTRASTIVE_ROWS = 400
MAX_CONTRASTIVE_CHARACTERS = 60_000  # which holds the stage to a few minutes on two cores


@dataclass(frozen=True)
class Method:
    stages: tuple[Callable[[Run], Any], ...]
    shape: dict[str, Any] = field(default_factory=dict)  # arguments of `from_encoder`
    defaults: dict[str, Any] = field(default_factory=dict)  # of `Settings`

    @property
    def trains_encoder(self) -> bool:
        return self.stages != (fit_frozen,)

    @property
    def estimates_frozen_stage(self) -> bool:
        """Whether the encoder goes on to train on the rows that the estimate has scored."""
        return fit_frozen in self.stages and self.trains_encoder


ENCODER_ALONE = {"filter_sizes": [], "layers": [-1]}
FROM_SCRATCH = ENCODER_ALONE | {"normalize": False}  # a new head learns slowly from unit vectors

METHODS = {
    "frozen": Method((fit_frozen,)),
    # Validation rows leave first, or the frozen start would have trained on them.
    "joint": Method((Run.need_validation, fit_frozen, tune)),
    "contrastive": Method((add_label_names, fit_frozen, contrast, fit_frozen, temper)),
    "probe": Method((fit_frozen,), ENCODER_ALONE),
    "finetune": Method((tune,), FROM_SCRATCH),
    "lora": Method((tune,), FROM_SCRATCH, {"lora_rank": 8}),
    "adapter": Method((tune,), FROM_SCRATCH | {"adapter_size": 64}),
    "cnn": Method((fit_frozen,), {"use_encoder": False}),
}


def choose_method(data: LabelledTexts, settings: Settings) -> str:
    """The rule behind `auto`."""
    texts = set(data.texts)
    few = len(texts) <= MAX_CONTRASTIVE_ROWS and sum(map(len, texts)) <= MAX_CONTRASTIVE_CHARACTERS
    default_model = settings.preset is None and settings.pooling in (None, "mean")
    return "contrastive" if few and default_model and can_contrast(data) else "frozen"


def can_contrast(data: LabelledTexts) -> bool:
    return data.task == "classification" and not data.has_pairs
