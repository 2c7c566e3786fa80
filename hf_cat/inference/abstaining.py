"""Which texts a model leaves undecided, in a file and in a server alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hf_cat.data.labelled import Input
from hf_cat.errors import CatError
from hf_cat.inference.scores import confidence_of
from hf_cat.inference.spec import ModelSpec

UNFAMILIAR = 0.05  # a familiarity below which that share of ordinary texts are
MAX_UNFAMILIAR_SHARE, MIN_TEXTS_TO_JUDGE = 0.12, 20


@dataclass(frozen=True)
class Abstention:
    spec: ModelSpec
    min_confidence: float
    min_familiarity: float | None

    @classmethod
    def of(
        cls, spec: ModelSpec, min_confidence: float | None, min_familiarity: float | None
    ) -> Self:
        """Without a `min_confidence`, the model's own holds."""
        if not (0 <= (min_confidence or 0) <= 1 and 0 <= (min_familiarity or 0) <= 1):
            raise CatError("min_confidence and min_familiarity must be from 0 to 1.")
        if spec.task == "regression" and min_confidence:
            raise CatError("A minimum confidence is for classes, and this model predicts a number.")
        if min_familiarity is not None and not spec.has_familiarity:
            raise CatError(
                "This model has no class means for a minimum familiarity, so it must be retrained. "
                "`hf-cat train --method frozen` saves them, for single texts."
            )
        own = spec.min_confidence
        return cls(spec, own if min_confidence is None else min_confidence, min_familiarity)

    def undecided(
        self, has_text: np.ndarray, scores: np.ndarray, familiarity: np.ndarray | None
    ) -> np.ndarray:
        spec, undecided = self.spec, ~has_text
        if self.min_confidence:
            undecided |= confidence_of(scores, spec.task, spec.thresholds) < self.min_confidence
        if self.min_familiarity and familiarity is not None:
            undecided |= familiarity < self.min_familiarity
        return undecided


def are_unfamiliar(unfamiliar: int, texts: int) -> bool:
    """Whether their share is over the limit by two standard errors."""
    expected = MAX_UNFAMILIAR_SHARE * texts
    margin = 2 * (expected * (1 - MAX_UNFAMILIAR_SHARE)) ** 0.5
    return texts >= MIN_TEXTS_TO_JUDGE and unfamiliar > expected + margin


def is_text(item: Input) -> bool:
    """A model has scores even for an empty text, and they mean nothing."""
    return _is_visible(item) if isinstance(item, str) else all(map(_is_visible, item))


def have_text(inputs: Sequence[Input]) -> np.ndarray:
    return np.fromiter(map(is_text, inputs), bool)


def _is_visible(text: str) -> bool:
    return text[:1].isalnum() or any(x.isprintable() and x != " " for x in text)
