"""What a method is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor

from hf_cat.data.corpus import Corpus
from hf_cat.features.batching import Ids
from hf_cat.features.branches import convolve, encode
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.head import compare
from hf_cat.training.encoder.fine_tuning import fine_tune
from hf_cat.training.examples import Examples
from hf_cat.training.results import FineTuning, FittedCNN
from hf_cat.training.self_training.pool import Pool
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


class Features(NamedTuple):
    encoder: Tensor | None
    cnn: Tensor | None

    def joined(self, alpha: float) -> Tensor:
        """As the model joins them: [examples, features]."""
        parts = [] if self.encoder is None else [self.encoder.flatten(1)]
        return torch.cat(parts if self.cnn is None else [*parts, alpha * self.cnn], dim=1)


@dataclass(frozen=True)
class Job:
    """An untrained model, and its corpus as that model reads it."""

    model: BertWithDomainCNN
    settings: Settings  # resolved: no method, encoder or preset is left open
    corpus: Corpus
    train: Examples
    validation: Examples | None
    names: Examples  # each class's name and description, unless they are codes
    pool: Pool = NO_POOL  # unlabelled texts to self-train on
    notes: tuple[str, ...] = ()  # from preparing it, for the result
    labeller_weights: Mapping[str, float] = field(default_factory=dict)  # which its rows have
    cnn: FittedCNN | None = None  # fitted on these examples already, so the method need not
    validates: bool = True  # if not, fine-tuning takes every row, and its weights are final
    has_one_loop: bool = False  # whether `fine_tune` may run only once, and so not for each fold
    # A caller may do these its own way: a comparison times one, and `CatTrainer` is the other.
    encode: Encode = encode
    fine_tune: FineTune = fine_tune

    def split(self) -> tuple[Examples, Examples]:
        """Training and validation examples: a tenth of the former, if the caller gave none."""
        if self.validation is None and not self.validates:
            return self.train, self.train.emptied()
        if not self.validation:  # a stage that is handed none may need some of its own
            return self.train.with_validation_apart(self.settings.seed)
        return self.train, self.validation

    def with_names(self) -> Self:
        """With the classes' names among the training examples."""
        return replace(self, train=self.train.joined(self.names))

    def encoder_features(self, examples: Examples) -> Tensor | None:
        """What the head reads of the encoder: [examples, layers, features of a layer]."""
        if self.model.encoder is None:
            return None
        vectors = self.encode(self.model, examples.sequences)
        return compare(vectors[examples.inputs], self.model.config)

    def cnn_features(self, examples: Examples) -> Tensor | None:
        """What it reads of the model's CNN, before alpha: [examples, features]."""
        if self.model.cnn is None:
            return None
        return compare(convolve(self.model, examples.sequences)[examples.inputs], self.model.config)

    def features(self, examples: Examples) -> Features:
        return Features(self.encoder_features(examples), self.cnn_features(examples))
