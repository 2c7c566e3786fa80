"""A few supervised-contrastive steps (Khosla et al., 2020) that pull each class together.

The loss takes every pair in a batch from one pass over its rows, so the cost is linear in rows.
Only the encoder's upper half trains, which is as accurate and a third quicker. Its weights then go
part of the way back, which keeps most of what the rows taught and restores what the encoder knew.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from hf_cat.features.arithmetic import fast_arithmetic
from hf_cat.features.batching import batches_by_length
from hf_cat.features.processes import from_main
from hf_cat.features.sequences import to_tokens
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.progress import track
from hf_cat.training.encoder.fine_tuning import fixed
from hf_cat.training.examples import Examples
from hf_cat.training.settings import Settings
from hf_cat.training.steps import take_steps

LEARNING_RATE = 2e-4
TEMPERATURE = 0.1
BATCH_SIZE = 48
STEPS = 8
MAX_ROWS_FOR_THREE_PASSES = 300  # more rows make enough steps in two
MAX_TOKENS_IN_MEMORY = 2048  # beyond this, a batch is encoded again on the way back
KEPT_CHANGE = 0.7


def upper_half(model: BertWithDomainCNN) -> list[nn.Parameter]:
    """Of the encoder's weights, which it lists from its input to its output.

    Where some are frozen already, as under PEFT, it is all the others.
    """
    token_vectors = model.encoder.get_input_embeddings().weight
    every = [p for p in model.encoder.parameters() if p is not token_vectors]
    trainable = [p for p in every if p.requires_grad]
    return trainable if len(trainable) < len(every) else every[len(every) // 2 :]


def train_contrastive(
    model: BertWithDomainCNN, examples: Examples, settings: Settings, copy: int = 0
) -> int:
    """Train the model's encoder, and count the steps. Each copy draws other batches."""
    parameters = upper_half(model)
    optimizer = torch.optim.AdamW(
        parameters, lr=settings.learning_rate or LEARNING_RATE, fused=True
    )
    warm_up = torch.optim.lr_scheduler.LinearLR(optimizer, start_factor=0.5, total_iters=1)
    originals = [parameter.detach().clone() for parameter in parameters]

    texts = _texts(examples)
    weights = torch.bincount(texts, examples.weights)[texts]

    def loss_of(batch: Tensor) -> Tensor:
        given = (part[batch].to(model.device) for part in (examples.targets, weights))
        return _loss(_last_layer(model, examples, batch), *given)

    with seeded(settings.seed + copy), fixed(set(model.train().parameters()) - set(parameters)):
        batches = _batches(examples, settings.batch_size or BATCH_SIZE, settings.epochs)
        take_steps(track(batches, "Training the encoder"), loss_of, optimizer, warm_up, max_norm=1)
    for parameter, original in zip(parameters, originals, strict=True):
        parameter.detach().lerp_(original, 1 - KEPT_CHANGE)
    for parameter, value in zip(
        parameters, from_main([p.detach().cpu() for p in parameters]), strict=True
    ):
        parameter.detach().copy_(value)
    model.eval()
    return len(batches)


def _texts(examples: Examples) -> Tensor:
    """A number for each example, the same for near-duplicates that have one class."""
    texts = examples.groups * examples.targets.shape[1] + examples.targets.argmax(1)
    return texts.unique(return_inverse=True)[1]


def _batches(examples: Examples, size: int, epochs: int | None) -> list[Tensor]:
    """Batches made of runs of four rows in class order, so that most rows meet their like."""
    classes, texts = examples.targets.argmax(1), _texts(examples).numpy()
    count = len(set(texts))
    per_epoch = math.ceil(count / size)
    passes = 3 if count <= MAX_ROWS_FOR_THREE_PASSES else 2
    batches: list[Tensor] = []
    for _ in range(epochs or max(passes, math.ceil(STEPS / per_epoch))):
        shuffled = torch.randperm(len(examples))
        _, firsts = np.unique(texts[shuffled.numpy()], return_index=True)
        shuffled = shuffled[np.sort(firsts)]  # one of each set of near-duplicates
        groups = shuffled[classes[shuffled].argsort(stable=True)].split(4)
        order = torch.cat([groups[i] for i in torch.randperm(len(groups)).tolist()])
        batches += order.tensor_split(per_epoch)
    return batches


def _last_layer(model: BertWithDomainCNN, examples: Examples, batch: Tensor) -> Tensor:
    sequences = examples.sequences_of(batch)
    parts = batches_by_length(list(map(len, sequences)), 256)

    def encode(part: list[int], seed: int) -> Tensor:
        # The way back must draw the same dropout, and `checkpoint` sees to that only on a CPU.
        with seeded(seed), fast_arithmetic(model):
            return model.encode(to_tokens([sequences[i] for i in part], model))[:, -1]

    run: Callable[[list[int], int], Tensor] = encode
    if sum(map(len, sequences)) > MAX_TOKENS_IN_MEMORY:
        run = partial(checkpoint, encode, use_reentrant=False, preserve_rng_state=False)
    vectors = list(map(run, parts, torch.randint(2**31, [len(parts)]).tolist()))
    return torch.cat(vectors)[torch.tensor([i for part in parts for i in part]).argsort()]


def _loss(vectors: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    vectors = torch.nn.functional.normalize(vectors.float(), dim=1)
    itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    log_chances = (vectors @ vectors.T / TEMPERATURE).masked_fill(itself, -1e4).log_softmax(1)
    alike = (targets @ targets.T * weights).masked_fill(itself, 0)
    losses = -(alike * log_chances).sum(1) / alike.sum(1).clamp(min=1e-6)
    return weights @ losses / weights.sum()
