"""Scores and embeddings for texts, whichever back end computes them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hf_cat.compute.batching import Ids
from hf_cat.data.labelled import Input, halves
from hf_cat.errors import CatError
from hf_cat.inference.scores import to_scores
from hf_cat.inference.spec import ModelSpec
from hf_cat.inference.tokenization import Tokenizer, tokenize

CHUNK = 2048  # inputs whose features are in memory at once


class Outputs(NamedTuple):
    logits: np.ndarray
    embeddings: np.ndarray


@dataclass(frozen=True)
class Predictor:
    """`torch_predictor` and `onnx_predictor` each make one."""

    spec: ModelSpec
    tokenizer: Tokenizer
    backend: Callable[[Sequence[Ids]], Outputs]

    def scores(self, inputs: Sequence[Input]) -> np.ndarray:
        """Probabilities, or one regression value, for each input."""
        scores = np.concatenate(
            [to_scores(x.logits, self.spec.task) for x in self._outputs(inputs)]
        )
        if np.isnan(scores).any():
            raise CatError("The model answers NaN, so its weights are damaged. Train it again.")
        return scores

    def embeddings(self, inputs: Sequence[Input]) -> np.ndarray:
        return np.concatenate([chunk.embeddings for chunk in self._outputs(inputs)])

    def _outputs(self, inputs: Sequence[Input]) -> Iterator[Outputs]:
        pairs = self.spec.pair_encoding is not None
        if any(len(halves(item)) != 1 + pairs for item in inputs):
            takes = "pairs of texts" if pairs else "single texts"
            given = "a single text" if pairs else "a pair"
            raise CatError(f"This model takes {takes}, and was given {given}.")
        if not inputs:  # no rows, but of the right width
            [sample] = self._outputs([("", "") if pairs else ""])
            yield Outputs(sample.logits[:0], sample.embeddings[:0])
        for start in range(0, len(inputs), CHUNK):
            yield self.backend(tokenize(inputs[start : start + CHUNK], self.tokenizer, self.spec))
