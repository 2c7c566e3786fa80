"""What `CatTrainingArguments` mean to the pipeline."""

import math
from collections.abc import Iterator
from dataclasses import replace

from hf_cat.data.labelled import LabelledTexts
from hf_cat.errors import CatError
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.pooling import LEARNED_POOLINGS
from hf_cat.training.checks import check_class_weight, check_trainable
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.encoder.fine_tuning import SETTING_OF
from hf_cat.training.methods import METHODS
from hf_cat.training.pipeline import resolve_settings
from hf_cat.training.settings import Settings

STEP_ARGUMENTS = ("learning_rate", "num_train_epochs", "per_device_train_batch_size")
# The arguments that a method reads, by how it trains the encoder.
ARGUMENTS = {"none": (), "contrastive": STEP_ARGUMENTS, "fine-tuning": (*SETTING_OF, "max_steps")}
TUNING_ARGUMENTS = (
    "learning_rate",
    "cnn_learning_rate",
    "head_learning_rate",
    "num_train_epochs",
    "max_steps",
    "gradual_unfreezing",
)


def is_default(args: CatTrainingArguments, name: str) -> bool:
    """Three epochs that the user typed are a choice, so a float must be the default itself."""
    value, default = getattr(args, name), getattr(CatTrainingArguments, name)
    return value is default if isinstance(default, float) else value == default


def fine_tunes(mode: str) -> bool:
    return mode in METHODS and METHODS[mode].encoder_training == "fine-tuning"


def _has_chosen_filters(config: BertWithDomainCNNConfig) -> bool:
    usual = BertWithDomainCNNConfig()
    is_usual = (config.filter_sizes, config.num_filters) == (usual.filter_sizes, usual.num_filters)
    return bool(config.filter_sizes) and not (is_usual and config.piece_vectors)


def settings_for(
    model: BertWithDomainCNN, args: CatTrainingArguments, mode: str, rows: LabelledTexts
) -> Settings:
    """The settings with which `hf-cat train` would do the same."""
    pooling = model.config.pooling
    settings = Settings(
        "frozen" if mode == "auto" and model.encoder is None else mode,
        model.config.encoder_name or "",
        seed=args.seed,
        class_weight=args.class_weight,
        cache=False,
        redact=args.redact,
        pooling=pooling if pooling in LEARNED_POOLINGS else None,
        use_cnn=model.cnn is not None or mode not in ("auto", "frozen", "contrastive"),
    )
    check_class_weight(settings, rows.task)
    settings = resolve_settings(settings, rows)
    if _has_chosen_filters(model.config):
        settings = replace(settings, filters=True)
    encoder_training = METHODS[settings.method].encoder_training
    if encoder_training == "contrastive":
        check_trainable(rows, settings)
        if model.encoder is None:
            raise CatError("This method needs the encoder, and the model was built without it.")
    names = [name for name in SETTING_OF if name in ARGUMENTS[encoder_training]]
    given = {SETTING_OF[name]: getattr(args, name) for name in names if not is_default(args, name)}
    if "epochs" in given:
        given["epochs"] = math.ceil(given["epochs"]) if args.max_steps <= 0 else None
    given = {name: getattr(x, "value", x) for name, x in given.items() if x}  # enums, and no zeros
    return replace(settings, **given)


def notes_on_arguments(args: CatTrainingArguments, method: str) -> Iterator[str]:
    used = ARGUMENTS[METHODS[method].encoder_training]
    changed = [n for n in TUNING_ARGUMENTS if getattr(args, n) != getattr(CatTrainingArguments, n)]
    if unused := [name for name in changed if name not in used]:
        yield f'{", ".join(unused)}: unused by the {method} method. mode="joint" uses them all.'
