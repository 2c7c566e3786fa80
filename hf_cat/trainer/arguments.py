"""What `CatTrainingArguments` mean to the pipeline."""

import math
from collections.abc import Iterator
from dataclasses import replace

from hf_cat.data.corpus import Corpus
from hf_cat.errors import CatError
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.pooling import LEARNED_POOLINGS
from hf_cat.training.architecture import has_chosen_filters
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


def settings_for(
    model: BertWithDomainCNN, args: CatTrainingArguments, mode: str, corpus: Corpus
) -> Settings:
    """The settings with which `hf-cat train` would do the same."""
    config = model.config
    settings = Settings(
        "frozen" if mode == "auto" and model.encoder is None else mode,
        config.encoder_name or "",
        seed=args.seed,
        class_weight=args.class_weight,
        cache=False,
        redact=args.redact,
        pooling=config.pooling if config.pooling in LEARNED_POOLINGS else None,
        use_cnn=model.cnn is not None,
        word_vectors="encoder" if has_chosen_filters(config) or model.encoder is None else None,
    )
    check_class_weight(settings, config.task)
    settings = resolve_settings(settings, corpus)
    encoder_training = METHODS[settings.method].encoder_training
    if encoder_training == "contrastive":
        check_trainable(corpus.labelled, settings)
        if model.encoder is None:
            raise CatError("This method needs the encoder, and the model was built without it.")

    names = [name for name in SETTING_OF if name in ARGUMENTS[encoder_training]]
    given = {SETTING_OF[name]: getattr(args, name) for name in names if args.is_chosen(name)}
    if "epochs" in given:
        given["epochs"] = math.ceil(given["epochs"]) if args.max_steps <= 0 else None
    given = {name: getattr(x, "value", x) for name, x in given.items() if x}  # enums, and no zeros
    return replace(settings, **given)


def notes_on_arguments(args: CatTrainingArguments, method: str) -> Iterator[str]:
    used = ARGUMENTS[METHODS[method].encoder_training]
    if unused := [name for name in TUNING_ARGUMENTS if args.is_chosen(name) and name not in used]:
        yield f'{", ".join(unused)}: unused by the {method} method. mode="joint" uses them all.'
