"""Keyword options, which are the commands' flags with underscores."""

from collections.abc import Mapping, Set
from dataclasses import fields
from typing import Any

from hf_cat.data.read import several
from hf_cat.errors import CatError
from hf_cat.files.options import ReadOptions
from hf_cat.training.settings import ENCODER_OPTIONS, Settings

Option = Any  # `ReadOptions` and `Settings` check each value

COLUMN_LISTS = {"text_column": "text_columns", "label_column": "label_columns"}
READING = {one.name for one in fields(ReadOptions)} - {*COLUMN_LISTS.values()} | {*COLUMN_LISTS}
ENCODING = {"encoder", "seed", "max_length", "cache", *ENCODER_OPTIONS}
MODEL = ENCODING | {
    *("preset", "class_weight", "pooling", "pair_encoding", "pair_features", "use_cnn"),
    *("word_vectors", "static_word_vectors", "epochs", "batch_size", "learning_rate", "redact"),
}
TRAINING = MODEL | {
    "method",
    "cross_validate",
    "lora_rank",
    "gradual_unfreezing",
    "checkpoints",
    "self_training",
    "target_precision",
}


def parse_options(
    options: Mapping[str, Option], settings: Set[str] = frozenset()
) -> tuple[ReadOptions, Settings]:
    """`settings` names those that the call takes, beside the options for reading."""
    if unknown := sorted(options.keys() - READING - settings):
        known = ", ".join(sorted(READING | settings))
        raise CatError(f"There is no option {unknown[0]!r}. Choose from: {known}.")
    reading = {name: value for name, value in options.items() if name in READING}
    for name, plural in COLUMN_LISTS.items():
        reading[plural] = several(reading.pop(name, None))
    chosen = {name: value for name, value in options.items() if name in settings}
    return ReadOptions(**reading), Settings(**chosen)


def reading_for_model(options: Mapping[str, Option]) -> ReadOptions:
    if "task" in options:
        raise CatError("There is no option 'task' here: the model knows its own.")
    return parse_options(options)[0]
