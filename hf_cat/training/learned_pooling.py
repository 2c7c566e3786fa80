"""Train a BiLSTM or a convolution, and the head, over the token states of a frozen encoder."""

import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.progress import track
from hf_cat.training.descent import Descent
from hf_cat.training.domain import cnn_on_dev
from hf_cat.training.examples import Examples
from hf_cat.training.inference import convolve, mixed_precision, tokens_a_batch
from hf_cat.training.processes import from_main
from hf_cat.training.run import HeldOut, Run
from hf_cat.training.sequences import Ids, batches_by_length, to_tokens

MOST_BYTES_IN_MEMORY = 2**30


class TokenStates:
    """The last layer's states for each sequence, computed once, and kept on disk when large."""

    def __init__(self, model: BertWithDomainCNN, sequences: Sequence[Ids]) -> None:
        self.device = model.device
        self.spans: dict[Ids, slice] = {}
        distinct = list(dict.fromkeys(sequences))
        self.states = _storage(sum(max(1, len(ids)) for ids in distinct), model.config.encoder_size)
        end = 0
        for batch in track(list(batches_by_length(distinct, tokens_a_batch(model))), "Encoding"):
            rows = [distinct[i] for i in batch]
            with torch.no_grad(), mixed_precision(model):
                states = model.eval().token_states(to_tokens(rows, model))[-1].float().cpu()
            for ids, row in zip(rows, states, strict=True):
                start, end = end, end + max(1, len(ids))
                self.spans[ids] = slice(start, end)
                self.states[start:end] = row[: end - start].numpy()

    def batch(self, sequences: Sequence[Ids]) -> tuple[Tensor, Tensor]:
        """Padded states and their mask."""
        rows = [torch.from_numpy(self.states[self.spans[ids]]) for ids in sequences]
        states = pad_sequence(rows, batch_first=True)
        mask = (
            torch.arange(states.shape[1]) < torch.tensor([len(ids) for ids in sequences])[:, None]
        )
        return states.to(self.device), mask.to(self.device)


def fit_learned_pooling(run: Run) -> None:
    model, settings, validation = run.model, run.settings, run.need_validation()
    if model.cnn is not None:
        cnn_on_dev(run)
    sequences = run.train.sequences + validation.sequences
    states = TokenStates(model, sequences)
    convolved = (
        {} if model.cnn is None else dict(zip(sequences, convolve(model, sequences), strict=True))
    )

    def forward(network: Any, examples: Examples, batch: Tensor) -> Tensor:
        rows, by_input = examples.sequences_of(batch), (len(batch), model.config.sides)
        token_states, mask = states.batch(rows)
        pooled = model.pool([token_states], mask).unflatten(0, by_input)
        domain = None
        if convolved:
            domain = (
                torch.stack([convolved[ids] for ids in rows])
                .to(model.device)
                .unflatten(0, by_input)
            )
        return network.head(model.join(pooled, domain))[0]

    epochs = settings.epochs or 10
    rate, batch_size = settings.learning_rate or 1e-3, settings.batch_size or 16
    descent = Descent(forward, run.task, epochs, rate, batch_size, settings.patience or epochs)
    network = nn.ModuleDict({"pooling": model.pooling, "head": model.classifier}).requires_grad_()
    with seeded(settings.seed):
        run.findings["best_epoch"] = descent.train(network, run.train, validation)
    network.load_state_dict(from_main({k: v.cpu() for k, v in network.state_dict().items()}))
    logits = descent.logits(network, validation)
    run.record(HeldOut(validation, logits, "on validation rows, which also chose the epoch"))


def _storage(tokens: int, size: int) -> np.ndarray:
    if 4 * tokens * size <= MOST_BYTES_IN_MEMORY:
        return np.empty((tokens, size), np.float32)
    with tempfile.TemporaryFile() as file:  # the mapping outlives the file's name and handle
        return np.memmap(file, np.float32, "w+", shape=(tokens, size))
