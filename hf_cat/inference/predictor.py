"""Scores and embeddings for texts, whichever back end computes them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hf_cat.data.labelled import Input
from hf_cat.errors import CatError
from hf_cat.inference.scores import confidence_of, to_scores
from hf_cat.inference.spec import ModelSpec
from hf_cat.inference.token_rows import TokenRows
from hf_cat.inference.tokenization import Cut, Tokenizer, encoded_length, token_rows

CHUNK = 2048  # inputs whose features are in memory at once


class Outputs(NamedTuple):
    logits: np.ndarray
    embeddings: np.ndarray
    familiarity: np.ndarray | None = None  # which older models lack

    @classmethod
    def joined(cls, parts: Iterable["Outputs"]) -> "Outputs":
        return cls(*(np.concatenate(x) for x in zip(*parts, strict=True) if x[0] is not None))

    def select(self, rows: np.ndarray) -> "Outputs":
        return Outputs(*(values[rows] for values in self if values is not None))


Backend = Callable[[TokenRows], Outputs]


@dataclass(frozen=True)
class Predictor:
    """`torch_predictor` and `onnx_predictor` each make one."""

    spec: ModelSpec
    tokenizer: Tokenizer
    backend: Backend

    def scores(self, inputs: Sequence[Input]) -> np.ndarray:
        """Probabilities, or one regression value, for each input."""
        return to_scores(self.logits(inputs), self.spec.task)

    def scores_and_cut(self, inputs: Sequence[Input]) -> tuple[np.ndarray, Cut]:
        chunks = [(outputs.logits, cut) for outputs, cut in self.outputs_and_cut(inputs)]
        logits, cuts = zip(*chunks, strict=True)
        cut = Cut(sum(cuts), len(inputs), self.spec.max_tokens)
        return to_scores(np.concatenate(logits), self.spec.task), cut

    def logits(self, inputs: Sequence[Input]) -> np.ndarray:
        return np.concatenate([chunk.logits for chunk in self.outputs(inputs)])

    def embeddings(self, inputs: Sequence[Input]) -> np.ndarray:
        return np.concatenate([chunk.embeddings for chunk in self.outputs(inputs)])

    def check(self, inputs: Sequence[Input]) -> None:
        pairs = self.spec.pair_encoding is not None
        if any(isinstance(item, str) == pairs for item in inputs):
            takes = "pairs of texts" if pairs else "single texts"
            given = "a single text" if pairs else "a pair"
            raise CatError(f"This model takes {takes}, and was given {given}.")

    def outputs(self, inputs: Sequence[Input]) -> Iterator[Outputs]:
        """A chunk of the inputs at a time."""
        return (outputs for outputs, _ in self.outputs_and_cut(inputs))

    def outputs_and_cut(self, inputs: Sequence[Input]) -> Iterator[tuple[Outputs, int]]:
        """Each chunk, with the number of its inputs that were too long to be read whole."""
        self.check(inputs)
        if not inputs:  # no rows, but of the right width
            [sample] = self.outputs([("", "") if self.spec.pair_encoding else ""])
            yield Outputs(sample.logits[:0], sample.embeddings[:0]), 0
        for start in range(0, len(inputs), CHUNK):
            rows = token_rows(inputs[start : start + CHUNK], self.tokenizer, self.spec)
            chunk = self.backend(rows)
            if not np.isfinite(chunk.logits).all():
                raise CatError("The model answers NaN, so its weights are damaged. Train it again.")
            long = rows.select(rows.lengths > self.spec.max_tokens)
            yield chunk, sum(encoded_length(ids, self.spec) > self.spec.max_tokens for ids in long)


def cascaded(student: Backend, teacher: Backend, spec: ModelSpec) -> Backend:
    """As the model's `forward` does, but with the unsure rows of a whole chunk batched together."""

    def backend(rows: TokenRows) -> Outputs:
        outputs = student(rows)
        sure = confidence_of(to_scores(outputs.logits, spec.task), spec.task, spec.thresholds)
        if len(unsure := np.flatnonzero(sure < spec.cascade_threshold)):
            outputs.logits[unsure] = teacher(rows.select(unsure)).logits
        return outputs

    return backend
