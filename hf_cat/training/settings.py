"""Every choice that training takes, checked before any weights load."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from hf_cat.errors import CatError

ENGLISH_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

PRESETS: dict[str, dict[str, object]] = {
    # "Beyond Fine-tuning", appendix B.
    "paper": {
        "encoder": "google-bert/bert-base-uncased",
        "head": "dev",
        "pooling": "first",
        "max_length": 128,
        "word_size": 300,
        "dropout": 0.5,
        "epochs": 20,
        "patience": 20,
        "learning_rate": 2e-5,
        "cnn_learning_rate": 2e-5,
        "head_learning_rate": 2e-5,
        "schedule": "constant",
    },
    "best": {},  # it chooses the encoder
}
# The keys of `METHODS`, which `--help` must list without importing torch.
METHOD_NAMES = ("frozen", "joint", "contrastive", "probe", "finetune", "lora", "adapter", "cnn")
CHOICES = {
    "method": ("auto", *METHOD_NAMES),
    "preset": tuple(PRESETS),
    "head": ("out_of_fold", "dev"),
    "class_weight": ("balanced",),
    "pooling": ("mean", "first", "pooler", "bilstm", "conv", "last", "max"),
    "pair_encoding": ("separate", "together"),
    "pair_features": ("cosine", "difference", "product", "concatenation"),
}
POSITIVE = ("max_length", "epochs", "patience", "batch_size", "lora_rank", "word_size")
ENCODER_OPTIONS = ("revision", "prompt", "trust_remote_code")
RATES = ("learning_rate", "cnn_learning_rate", "head_learning_rate")


@dataclass(frozen=True)
class Settings:
    """`None` leaves a choice to the preset, and then to the method."""

    method: str = "auto"
    encoder: str | None = None
    preset: str | None = None
    seed: int = 0
    max_length: int | None = None
    class_weight: str | None = None
    cache: bool = True
    cross_validate: bool = False
    # The papers' recipes keep only exact repeats together.
    group_near_duplicates: bool = True
    tuning_must_pay: bool = False  # or else it is undone, as with `auto`
    target_precision: float | None = None
    self_training: bool = True
    redact: bool = True

    # The model.
    pooling: str | None = None
    pair_encoding: str = "separate"
    pair_features: tuple[str, ...] = ("cosine", "difference", "product")
    use_cnn: bool = True
    word_vectors: str | None = None  # "encoder", "random", or a GloVe file or name
    static_word_vectors: bool = False
    word_size: int | None = None
    dropout: float | None = None

    # How the frozen stage fits the head: out of fold, or on a dev split.
    head: str | None = None
    alpha: float | None = None

    # Gradient training of the encoder, or of a learned pooling.
    epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    cnn_learning_rate: float | None = None
    head_learning_rate: float | None = None
    schedule: str | None = None
    lora_rank: int | None = None
    gradual_unfreezing: bool = False
    checkpoints: str | None = None  # a folder to save each epoch to, and to resume from

    # How the encoder is loaded.
    revision: str | None = None
    prompt: str | None = None  # "" turns the encoder's own off
    trust_remote_code: bool = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():  # search grids are often NumPy arrays
            plain = value.item() if isinstance(value, np.generic) else value
            object.__setattr__(self, name, str(value) if isinstance(value, Path) else plain)
        if isinstance(given := self.pair_features, str):  # as the flag spells them
            object.__setattr__(self, "pair_features", tuple(map(str.strip, given.split(","))))
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value is None and getattr(Settings, name) is None:
                continue
            for one in value if name == "pair_features" and value else [value]:
                if one not in choices:
                    raise CatError(
                        f"Unknown {_words(name)} {one!r}. Choose from: {', '.join(choices)}."
                    )
        for name in POSITIVE + RATES:
            value, kind = getattr(self, name), "whole number" if name in POSITIVE else "number"
            number = isinstance(value, int | float) and 0 < value < math.inf
            if value is not None and not (number and (name in RATES or value == int(value))):
                raise CatError(f"The {_words(name)} must be a positive {kind}, not {value!r}.")
            if value is not None and name in POSITIVE:
                object.__setattr__(self, name, int(value))
        if not (isinstance(self.seed, int) and 0 <= self.seed < 2**32):
            raise CatError(f"The seed must be from 0 to {2**32 - 1}, not {self.seed!r}.")
        for name in ("revision", "prompt"):
            if not isinstance(value := getattr(self, name), str | None):
                raise CatError(f"The {name} must be a string, not {value!r}.")
        if self.preset == "best" and self.revision and not self.encoder:
            raise CatError("A revision belongs to one encoder. Name it with --encoder.")
        if not isinstance(trust := self.trust_remote_code, bool):  # "false" would be true
            raise CatError(f"trust_remote_code must be True or False, not {trust!r}.")
        if (target := self.target_precision) is not None and not (
            isinstance(target, float) and 0 < target < 1
        ):
            raise CatError(f"The target precision is a share such as 0.95, not {target!r}.")
        if self.dropout is not None and not 0 <= self.dropout < 1:
            raise CatError(f"Dropout must be at least 0 and below 1, not {self.dropout}.")

    @property
    def redacts(self) -> bool:
        return self.redact and self.preset != "paper"

    @property
    def asks_for_filters(self) -> bool:
        return bool(self.word_vectors or self.static_word_vectors or self.word_size)

    @property
    def learns_pooling(self) -> bool:
        return self.pooling in ("bilstm", "conv")

    @property
    def head_needs_validation(self) -> bool:
        """Whether the frozen stage chooses on validation rows, rather than out of fold."""
        return self.head == "dev" or self.learns_pooling

    def filled(self, defaults: Mapping[str, object]) -> Self:
        """These settings, with `defaults` for the choices that are still open."""
        changes: dict[str, Any] = {k: v for k, v in defaults.items() if getattr(self, k) is None}
        return replace(self, **changes)

    def changed(self) -> dict[str, object]:
        values = {one.name: (getattr(self, one.name), one.default) for one in fields(self)}
        return {name: value for name, (value, default) in values.items() if value != default}


def _words(name: str) -> str:
    return name.replace("_", " ")
