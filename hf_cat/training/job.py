"""What a method is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from hf_cat.features.batching import Ids
from hf_cat.features.branches import convolve, encode
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.head import compare
from hf_cat.training.encoder.fine_tuning import fine_tune
from hf_cat.training.examples import Examples
from hf_cat.training.heads.on_dev import Features
from hf_cat.training.results import EncoderChoice, FineTuning, FittedCNN
from hf_cat.training.self_training.names import ClassTexts
from hf_cat.training.self_training.pool import Pool
from hf_cat.training.self_training.stages import Vectors
from hf_cat.training.settings import Settings

NO_POOL = Pool()
Encode = Callable[[BertWithDomainCNN, Sequence[Ids]], Tensor]


class FineTune(Protocol):
    def __call__(
        self,
        model: BertWithDomainCNN,
        train: Examples,
        validation: Examples,
        settings: Settings,
        /,
        start_competes: bool,
    ) -> FineTuning: ...


@dataclass(frozen=True)
class Job:
    """An untrained model and its examples. A method hands each stage the parts that it needs."""

    model: BertWithDomainCNN
    settings: Settings  # resolved: no method, encoder or preset is left open
    train: Examples
    validation: Examples | None
    notes: tuple[str, ...] = ()  # from preparing it, for the result
    names: ClassTexts = ()  # each class's name and description, unless they are codes
    pool: Pool = NO_POOL  # unlabelled texts to self-train on
    cnn: FittedCNN | None = None  # fitted on these examples already, so the method need not
    choice: EncoderChoice | None = None  # if these rows chose the model's encoder
    validates: bool = True  # if not, fine-tuning takes every row, and its weights are final

    # A caller may do these its own way: a comparison times one, and `CatTrainer` is the other.
    encode: Encode = encode
    fine_tune: FineTune = fine_tune

    def split(self) -> tuple[Examples, Examples]:
        """Training and validation examples: a tenth of the former, if the caller gave none."""
        if self.validation is None and not self.validates:
            return self.train, self.train.emptied()
        if not self.validation:  # a stage that is handed none may need some of its own
            return self.train.hold_out_tenth(self.settings.seed)
        return self.train, self.validation

    def encoder_features(self, examples: Examples) -> Tensor | None:
        """What the head reads of the encoder: [examples, layers, features of a layer]."""
        if self.model.encoder is None:
            return None
        vectors = self.encode(self.model, examples.sequences)
        return compare(vectors[examples.inputs], self.model.config)

    def vectors(self, examples: Examples, features: Tensor | None = None) -> Vectors:
        """What self-training reads. `features` are the examples', if they are at hand."""
        pool, names = self.encode(self.model, self.pool.sequences), None
        if flat := [ids for own in self.names for ids in own]:
            parts = self.encode(self.model, flat)[:, -1].split(list(map(len, self.names)))
            names = torch.stack([part.mean(0) for part in parts])
        if features is None and len(examples):
            features = self.encoder_features(examples)
        is_name = torch.tensor([ids in flat for ids in examples.sequences], dtype=torch.bool)
        is_name = is_name[examples.inputs[:, 0]] & ~examples.has_row()
        return Vectors(pool[:0] if features is None else features, pool, names, is_name)

    def cnn_features(self, examples: Examples) -> Tensor | None:
        """What it reads of the model's CNN, before alpha: [examples, features]."""
        if self.model.cnn is None:
            return None
        return compare(convolve(self.model, examples.sequences)[examples.inputs], self.model.config)

    def features(self, examples: Examples) -> Features:
        return Features(self.encoder_features(examples), self.cnn_features(examples))
