"""Run a model's branches over many sequences, in batches that the processes divide among them."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from hf_cat.errors import CatError
from hf_cat.features.arithmetic import fast_arithmetic, fast_linear_layers
from hf_cat.features.batching import Ids, tight_batches
from hf_cat.features.cache import VectorCache
from hf_cat.features.processes import distributed_map, state
from hf_cat.features.sequences import to_tokens
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.cnn import TextCNN
from hf_cat.model.tokens import Tokens

TIMED_BATCHES = 3  # for each process


@torch.no_grad()
def model_outputs(
    model: BertWithDomainCNN, sequences: Sequence[Ids], inputs: Tensor
) -> tuple[Tensor, Tensor]:
    """`forward`'s logits and embeddings for `inputs`, which are rows of indices of `sequences`."""
    encoded = None
    if model.encoder is not None:
        with fast_linear_layers(model.device):  # but not bf16, so as to agree with the pipeline
            encoded = _in_batches(model, model.encode, sequences, "Encoding")[inputs]
    convolved = None if model.cnn is None else convolve(model, sequences)[inputs]
    logits, embeddings = model.score(model.join(encoded, convolved).to(model.device))
    return logits.cpu(), embeddings.float().cpu()


def encode(model: BertWithDomainCNN, sequences: Sequence[Ids]) -> Tensor:
    """The encoder's vectors, for training: [sequences, layers, size]."""
    with fast_arithmetic(model):
        return _in_batches(model, model.encode, sequences, "Encoding")


def encode_cached(model: BertWithDomainCNN, sequences: Sequence[Ids]) -> Tensor:
    return VectorCache().vectors(model, sequences, partial(encode, model))


def seconds_per_token(model: BertWithDomainCNN, sequences: Sequence[Ids]) -> float:
    """The encoder's speed on a few batches, from long texts to short."""
    batches = batches_for(model, sequences)
    step = max(1, len(batches) // (TIMED_BATCHES * state().num_processes))
    sample = [sequences[i] for batch in batches[step // 2 :: step] for i in batch]
    started = time.perf_counter()
    encode(model, sample)
    return (time.perf_counter() - started) / max(1, sum(map(len, sample)))


def convolve(
    model: BertWithDomainCNN, sequences: Sequence[Ids], cnn: TextCNN | None = None
) -> Tensor:
    """The vectors of the model's CNN, or of another like it: [sequences, size]."""
    cnn = cnn or model.cnn
    assert cnn is not None
    return _in_batches(model, lambda x: cnn(x.ids, x.mask), sequences, "Running the CNN")


def check_finite(model: BertWithDomainCNN, cause: str) -> None:
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point() and not tensor.float().sum().isfinite():
            raise CatError(f"The weights hold NaN or infinity, in {name}. {cause}")


def batches_for(model: BertWithDomainCNN, sequences: Sequence[Ids]) -> list[list[int]]:
    # A CPU is fastest while a batch's states stay in its cache.
    max_tokens = 768 if model.device.type == "cpu" else 16_384
    return tight_batches(list(map(len, sequences)), max_tokens)


@torch.no_grad()
def _in_batches(
    model: BertWithDomainCNN,
    branch: Callable[[Tokens], Tensor],
    sequences: Sequence[Ids],
    description: str,
) -> Tensor:
    model.eval()
    batches = batches_for(model, sequences)

    def vectors_of(batch: list[int]) -> Tensor:
        return branch(to_tokens([sequences[i] for i in batch], model)).float().cpu()

    parts = distributed_map(vectors_of, batches, description)
    vectors = torch.empty(len(sequences), *parts[0].shape[1:])
    while parts:  # freeing each part as it is copied
        vectors[batches.pop()] = parts.pop()
    return vectors
