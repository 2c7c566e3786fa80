"""Train the CNN on its own, under a linear classifier that is not part of the model."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from hf_cat.compute.processes import from_main, share
from hf_cat.compute.sequences import to_tokens
from hf_cat.model.building import seeded
from hf_cat.model.head import compare, compared_size
from hf_cat.training.adam import Descent
from hf_cat.training.examples import Examples
from hf_cat.training.linear import Candidate
from hf_cat.training.run import Run

FOLDS = 3
BATCH_SIZE = 50
LEARNING_RATE = 2e-3
STEPS = 80
MAX_STEPS = 1200  # so that beyond 30,000 rows it makes fewer than three passes, but at least one


def cnn_out_of_fold(run: Run) -> Candidate:
    """Train the model's CNN on all examples, and one more CNN without each fold."""
    examples = run.train
    folds = examples.folds(min(FOLDS, len(examples)), run.settings.seed)
    batches = math.ceil(len(examples) / min(BATCH_SIZE, max(12, len(examples) // 8)))
    epochs = min(10, max(3, math.ceil(STEPS / batches)))
    epochs = min(epochs, math.ceil(MAX_STEPS / batches))

    def train_without(fold: int) -> Any:
        kept = examples.select(folds != fold)
        # Each takes as many steps, or the folds' CNNs would be less sure than the final one.
        descent = _descent(run, epochs, math.ceil(len(kept) / batches))
        with seeded(run.settings.seed + fold + 1):
            network = _fresh_network(run)
            descent.train(network, kept)
        if fold < 0:
            return network.cpu().state_dict()
        return descent.logits(network, examples.select(folds == fold))

    *outputs, final = share(train_without, [*folds.unique().tolist(), -1], "Training the CNN")
    held_out = torch.zeros_like(examples.targets)
    for fold, logits in enumerate(outputs):
        held_out[folds == fold] = logits
    _install(run, final)
    columns = slice(run.model.encoder_width, None)
    return Candidate(columns, final["head.weight"].T, final["head.bias"], held_out)


def cnn_on_dev(run: Run) -> None:
    """Train the model's CNN once, and stop on the validation examples, as the paper does."""
    if run.cnn_is_trained:
        return
    validation = run.need_validation()
    descent = replace(_descent(run, 25, BATCH_SIZE), learning_rate=1e-3, head_decay=1e-3)
    with seeded(run.settings.seed):
        network = _fresh_network(run)
        run.findings["cnn_epochs"] = descent.train(network, run.train, validation)
    _install(run, from_main(network.cpu().state_dict()))


def _fresh_network(run: Run) -> Any:
    model = run.model
    cnn: Any = deepcopy(model.cnn)
    cnn.requires_grad_()
    for convolution in cnn.filters:
        convolution.reset_parameters()
    if cnn.piece_vectors is not None:  # offsets from an earlier fit would know the held-out rows
        nn.init.zeros_(cnn.words.weight)
    cnn.words.requires_grad_(not run.settings.static_word_vectors)
    head = nn.Linear(compared_size(cnn.size, model.config), model.config.num_labels)
    return nn.ModuleDict({"cnn": cnn, "dropout": nn.Dropout(0.5), "head": head}).to(model.device)


def _descent(run: Run, epochs: int, batch_size: int) -> Descent:
    config = run.model.config

    def forward(network: Any, examples: Examples, batch: Tensor) -> Tensor:
        tokens = to_tokens(examples.sequences_of(batch), run.model)
        vectors = network.cnn(tokens.ids, tokens.mask).unflatten(0, (-1, config.sides))
        return network.head(network.dropout(compare(vectors, config)))

    return Descent(forward, run.task, epochs, LEARNING_RATE, batch_size)


def _install(run: Run, state: dict[str, Tensor]) -> None:
    cnn: Any = run.model.cnn
    cnn.load_state_dict(
        {k.removeprefix("cnn."): v for k, v in state.items() if k.startswith("cnn.")}
    )
    cnn.words.requires_grad_(not run.settings.static_word_vectors)
