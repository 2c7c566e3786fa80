"""Run a model over many texts: each distinct one once, in batches of similar length."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_cat.compute.arithmetic import fast_arithmetic
from hf_cat.compute.processes import share
from hf_cat.compute.sequences import Ids, Sequences, batches_by_length, to_tokens, tokenize
from hf_cat.data.labelled import Input, LabelledTexts, halves
from hf_cat.errors import CatError
from hf_cat.metrics.scored import Scored, to_scores
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.tokens import Tokens

CHUNK = 2048  # inputs whose features are in memory at once


class Predictor:
    """Scores for texts. A subclass may get the logits elsewhere, as the ONNX one does."""

    def __init__(self, model: BertWithDomainCNN) -> None:
        self.model = model
        self.config: BertWithDomainCNNConfig = model.config
        self.tokenizer = model.tokenizer

    def scores(self, inputs: Sequence[Input]) -> np.ndarray:
        """Probabilities, or one regression value, for each input."""
        return to_scores(self._in_chunks(inputs, 0), self.config.task)

    def embeddings(self, inputs: Sequence[Input]) -> np.ndarray:
        return self._in_chunks(inputs, 1)

    def scored(self, data: LabelledTexts, how: str = "") -> Scored:
        config = self.config
        return Scored(data, self.scores(data.inputs), config.labels, config.thresholds, how)

    def outputs(self, token_ids: Sequence[Ids]) -> tuple[np.ndarray, np.ndarray]:
        """The logits and the sentence embeddings of tokenized inputs."""
        sequences = Sequences.of(token_ids, self.config)
        logits, embeddings = run(self.model, sequences.ids, sequences.of_input)
        return logits.numpy(), embeddings.numpy()

    def _in_chunks(self, inputs: Sequence[Input], output: int) -> np.ndarray:
        takes_pairs = self.config.pair_encoding is not None
        if any(len(halves(item)) != 1 + takes_pairs for item in inputs):
            takes, given = (
                ("pairs of texts", "a single text") if takes_pairs else ("single texts", "a pair")
            )
            raise CatError(f"This model takes {takes}, and was given {given}.")
        if not inputs:
            return self._in_chunks([("", "") if takes_pairs else ""], output)[:0]
        chunks = (inputs[start : start + CHUNK] for start in range(0, len(inputs), CHUNK))
        tokenized = (tokenize(chunk, self.tokenizer, self.config) for chunk in chunks)
        return np.concatenate([self.outputs(token_ids)[output] for token_ids in tokenized])


@torch.no_grad()
def run(
    model: BertWithDomainCNN, sequences: Sequence[Ids], inputs: Tensor
) -> tuple[Tensor, Tensor]:
    """What `forward` gives for `inputs`, which are rows of indices into `sequences`."""
    encoded = None if model.encoder is None else encode(model, sequences)[inputs]
    convolved = None if model.cnn is None else convolve(model, sequences)[inputs]
    logits, embeddings = model.score(model.join(encoded, convolved).to(model.device))
    return logits.cpu(), embeddings.float().cpu()


def encode(model: BertWithDomainCNN, sequences: Sequence[Ids]) -> Tensor:
    with fast_arithmetic(model.device):
        return _in_batches(model, model.encode, sequences, "Encoding")


def convolve(model: BertWithDomainCNN, sequences: Sequence[Ids]) -> Tensor:
    cnn: Any = model.cnn
    return _in_batches(
        model, lambda tokens: cnn(tokens.ids, tokens.mask), sequences, "Running the CNN"
    )


def tokens_a_batch(model: BertWithDomainCNN) -> int:
    # A CPU is fastest while a batch's states stay in its cache.
    return 768 if model.device.type == "cpu" else 16_384


@torch.no_grad()
def _in_batches(
    model: BertWithDomainCNN,
    branch: Callable[[Tokens], Tensor],
    sequences: Sequence[Ids],
    description: str,
) -> Tensor:
    model.eval()
    batches = list(batches_by_length(sequences, tokens_a_batch(model)))

    def vectors_of(batch: list[int]) -> Tensor:
        return branch(to_tokens([sequences[i] for i in batch], model)).float().cpu()

    parts = share(vectors_of, batches, description)
    vectors = torch.empty(len(sequences), *parts[0].shape[1:])
    while parts:  # freeing each part as it is copied
        vectors[batches.pop()] = parts.pop()
    return vectors
