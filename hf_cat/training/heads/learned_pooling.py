"""Train a BiLSTM or a convolution, and the head, over the token states of a frozen encoder."""

import math
import shutil
import tempfile
from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from hf_cat.errors import CatError
from hf_cat.features.arithmetic import fast_arithmetic
from hf_cat.features.batching import Ids
from hf_cat.features.branches import batches_for, convolve
from hf_cat.features.processes import from_main
from hf_cat.features.sequences import to_tokens
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.progress import track
from hf_cat.training.examples import Examples
from hf_cat.training.results import FittedHead, HeldOut
from hf_cat.training.settings import Settings
from hf_cat.training.steps import AdamLoop, Forward

MAX_BYTES_IN_MEMORY = 2**30
EPOCHS, LEARNING_RATE, BATCH_SIZE = 10, 1e-3, 16


class TokenStates:
    """The encoder's states for each sequence, computed once, and kept on disk when large."""

    def __init__(self, model: BertWithDomainCNN, sequences: Sequence[Ids]) -> None:
        self.device = model.device
        self.spans: dict[Ids, slice] = {}
        distinct = list(dict.fromkeys(sequences))
        tokens = sum(max(1, len(ids)) for ids in distinct)
        self.states = _storage((tokens, len(model.config.layers), model.config.encoder_size))
        model.eval()
        end = 0
        for batch in track(batches_for(model, distinct), "Encoding"):
            rows = [distinct[i] for i in batch]
            with torch.no_grad(), fast_arithmetic(model):
                states = torch.stack(model.token_states(to_tokens(rows, model)), dim=2)
            for ids, row in zip(rows, states.float().cpu(), strict=True):
                start, end = end, end + max(1, len(ids))
                self.spans[ids] = slice(start, end)
                self.states[start:end] = row[: end - start].numpy()

    def batch(self, sequences: Sequence[Ids]) -> tuple[Sequence[Tensor], Tensor]:
        """Each layer's padded states, and their mask, as `model.pool` takes them."""
        rows = [torch.from_numpy(self.states[self.spans[ids]]) for ids in sequences]
        states = pad_sequence(rows, batch_first=True)
        lengths = torch.tensor([len(ids) for ids in sequences])
        mask = torch.arange(states.shape[1]) < lengths[:, None]
        return states.to(self.device).unbind(2), mask.to(self.device)


def train_pooling(
    model: BertWithDomainCNN, train: Examples, validation: Examples, settings: Settings
) -> FittedHead:
    """Train the model's pooling and its head together, beside its CNN, which stays as it is."""
    sequences, task = train.sequences + validation.sequences, model.config.task
    states = TokenStates(model, sequences)
    convolved = (
        {} if model.cnn is None else dict(zip(sequences, convolve(model, sequences), strict=True))
    )

    def forward(network: nn.Module, examples: Examples, batch: Tensor) -> Tensor:
        rows, by_input = examples.sequences_of(batch), (len(batch), model.config.sides)
        pooled = model.pool(*states.batch(rows)).unflatten(0, by_input)
        domain = None
        if convolved:
            vectors = torch.stack([convolved[ids] for ids in rows])
            domain = vectors.to(model.device).unflatten(0, by_input)
        return model.classifier(model.join(pooled, domain))[0]

    loop = head_loop(forward, task, settings)
    network = nn.ModuleDict({"pooling": model.pooling, "head": model.classifier}).requires_grad_()
    with seeded(settings.seed):
        best_epoch = loop.train(network, train, validation)
    network.load_state_dict(from_main({k: v.cpu() for k, v in network.state_dict().items()}))
    logits, how = loop.logits(network, validation), "on validation rows, which also chose the epoch"
    held_out = HeldOut.of(validation, logits, how)
    weights = deepcopy(model.classifier.state_dict())
    return FittedHead(weights, model.config.alpha, held_out, best_epoch=best_epoch)


def head_loop(forward: Forward, task: str, settings: Settings) -> AdamLoop:
    # Where a later stage trains the encoder, `learning_rate` is the encoder's, and far too low.
    only_rate = settings.learning_rate if settings.method in ("frozen", "probe") else None
    rate = settings.head_learning_rate or only_rate or LEARNING_RATE
    epochs, batch_size = settings.epochs or EPOCHS, settings.batch_size or BATCH_SIZE
    return AdamLoop(forward, task, epochs, rate, batch_size, settings.patience or epochs)


def _storage(shape: tuple[int, ...]) -> np.ndarray:
    size = 4 * math.prod(shape)
    if size <= MAX_BYTES_IN_MEMORY:
        return np.empty(shape, np.float32)
    # Writing to a mapping on a full disk would kill the process without a word.
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < size:
        raise CatError(
            f"The encoder's token states need {size / 2**30:.1f} GiB, and {folder} has less free. "
            "Set TMPDIR to a folder with more room, or lower the maximum length."
        )
    with tempfile.TemporaryFile() as file:  # the mapping outlives the file's name and handle
        return np.memmap(file, np.float32, "w+", shape=shape)
