"""What one stage of training hands to the next."""

from dataclasses import dataclass, field, replace
from typing import Any

from torch import Tensor

from hf_cat.compute.cache import VectorCache
from hf_cat.inference.predictor import encode
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.examples import Examples
from hf_cat.training.head.blend import choose_thresholds
from hf_cat.training.head.evidence import Evidence
from hf_cat.training.linear import Candidate
from hf_cat.training.settings import Settings


@dataclass(frozen=True)
class HeldOut:
    """Logits for examples, from a model that did not train on them."""

    examples: Examples
    logits: Tensor
    how: str
    thresholds: list[float] | None = None
    out_of_fold: bool = False


@dataclass
class Run:
    model: BertWithDomainCNN
    settings: Settings
    train: Examples
    validation: Examples | None = None
    class_weights: Tensor | None = None
    estimate: HeldOut | None = None
    cnn_is_trained: bool = False  # on the dev split, by a comparison whose methods share it
    cnn_candidate: Candidate | None = None  # which outlasts a change to the encoder
    evidence: Evidence | None = None
    findings: dict[str, Any] = field(default_factory=dict)  # chosen values, for cards and reports

    @property
    def task(self) -> str:
        return self.model.config.task

    def need_validation(self) -> Examples:
        """The validation examples, which come out of the training ones if none were given."""
        if self.validation is None:
            self.train, self.validation = self.train.hold_out_tenth(self.settings.seed)
        return self.validation

    def encoded(self, examples: Examples) -> Tensor:
        """The encoder's vectors: [examples, sides, layers, size]."""
        if not self.settings.cache:
            return encode(self.model, examples.sequences)[examples.inputs]
        cached = VectorCache().vectors(
            self.model, examples.sequences, lambda new: encode(self.model, new)
        )
        return cached[examples.inputs]

    def record(self, held_out: HeldOut) -> None:
        """Choose thresholds on these predictions. The first ones recorded are the estimate."""
        config = self.model.config
        if self.task == "multi_label":
            config.thresholds = choose_thresholds(held_out.logits, held_out.examples)
        self.estimate = self.estimate or replace(held_out, thresholds=config.thresholds)
