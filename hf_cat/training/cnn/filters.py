"""Fit the CNN on its own, under a linear classifier that is not part of the model."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn

from hf_cat.features.branches import convolve
from hf_cat.features.processes import distributed_map, from_main
from hf_cat.features.sequences import to_tokens
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.model.head import compare, compared_size
from hf_cat.model.tokens import Tokens
from hf_cat.training.cnn.ngrams import fit_ngrams
from hf_cat.training.examples import Examples
from hf_cat.training.heads.linear import Candidate
from hf_cat.training.results import FittedCNN
from hf_cat.training.settings import Settings
from hf_cat.training.steps import AdamLoop

FOLDS = 3
BATCH_SIZE = 50
LEARNING_RATE = 2e-3
STEPS = 80
MAX_STEPS = 1200  # so that beyond 30,000 rows it makes fewer than three passes, but at least one
CNN_LENGTH = 0.2  # of the CNN's part of the sentence embedding, where the encoder's is about 1


class CNNClassifier(nn.Module):
    """A fresh copy of the filters of a model's CNN, under a linear head."""

    def __init__(self, model: BertWithDomainCNN, static_word_vectors: bool) -> None:
        super().__init__()
        assert model.cnn is not None
        self.cnn, self.config = deepcopy(model.cnn).requires_grad_(), model.config
        self.cnn.ngrams = None
        for convolution in self.cnn.filters:
            cast(nn.Conv1d, convolution).reset_parameters()
        if self.cnn.piece_vectors is not None:  # an earlier fit's would know the held-out rows
            nn.init.zeros_(self.cnn.words.weight)
        self.cnn.words.requires_grad_(not static_word_vectors)
        self.dropout = nn.Dropout(0.5)
        size = compared_size(self.cnn.size - self.config.ngram_size, self.config)
        self.head = nn.Linear(size, self.config.num_labels)
        self.to(model.device)

    def forward(self, tokens: Tokens) -> Tensor:
        vectors = self.cnn(tokens.ids, tokens.mask).unflatten(0, (-1, self.config.sides))
        return self.head(self.dropout(compare(vectors, self.config)))


def fit_cnn_out_of_fold(
    model: BertWithDomainCNN, examples: Examples, settings: Settings
) -> FittedCNN:
    """Fit each part that the model's CNN has, and a classifier over it."""
    assert model.cnn is not None
    config, ngrams = model.config, model.cnn.ngrams
    fitted = _fit_filters(model, examples, settings) if model.cnn.has_filters else FittedCNN({})
    if ngrams is None or config.ngram_size != config.num_labels:  # the labels may have changed
        return fitted
    ngrams, bias, held_out = from_main(fit_ngrams(ngrams, examples, model.tokenizer, settings.seed))
    scale = CNN_LENGTH / max(float((held_out - bias).norm(dim=1).mean()), 0.1)
    ngrams.weight *= scale / fitted.alpha
    columns = slice(len(model.classifier.mean) - config.ngram_size, None)
    candidate = Candidate(columns, torch.eye(config.ngram_size) / scale, bias, held_out)
    return FittedCNN(
        fitted.weights | ngrams.state_dict(prefix="ngrams."),
        fitted.candidates | {"n-grams": candidate},
        fitted.alpha,
    )


def _fit_filters(model: BertWithDomainCNN, examples: Examples, settings: Settings) -> FittedCNN:
    """Train a CNN on all the examples, and one more without each fold."""
    folds = examples.folds(settings.seed, FOLDS)

    def train_without(fold: int) -> tuple[Tensor, CNNClassifier | None]:
        # Each takes as many steps, or the folds' CNNs would be less sure than the final one.
        kept = examples.select(folds != fold)
        loop = _short_loop(model, kept, steps_as_for=len(examples))
        with seeded(settings.seed + fold + 1):
            network = CNNClassifier(model, settings.static_word_vectors)
            loop.train(network, kept)
        if fold < 0:
            return torch.empty(0), network.cpu()
        return loop.logits(network, examples.select(folds == fold)), None

    *parts, (_, final) = distributed_map(
        train_without, [*folds.unique().tolist(), -1], "Training the CNN"
    )
    assert final is not None
    held_out = torch.zeros_like(examples.targets)
    for fold, (logits, _) in enumerate(parts):
        held_out[folds == fold] = logits
    return _as_fitted(model, final, examples, held_out)


def fit_filters_once(model: BertWithDomainCNN, examples: Examples, settings: Settings) -> FittedCNN:
    """With no held-out outputs. One seed gives one start, so that such CNNs can be averaged."""
    with seeded(settings.seed):
        network = CNNClassifier(model, settings.static_word_vectors)
        _short_loop(model, examples, steps_as_for=len(examples)).train(network, examples)
    return from_main(_as_fitted(model, network.cpu(), examples, torch.empty(0)))


def _as_fitted(
    model: BertWithDomainCNN, network: CNNClassifier, examples: Examples, held_out: Tensor
) -> FittedCNN:
    sample = examples.sequences_of(torch.arange(0, len(examples), math.ceil(len(examples) / 128)))
    vectors = convolve(model, sample, network.cnn.to(model.device))
    alpha = alpha_for(compare(vectors.unflatten(0, (-1, model.config.sides)), model.config))
    weight, bias = network.head.weight.detach().T / alpha, network.head.bias.detach()
    columns = slice(model.encoder_width, model.encoder_width + len(weight))
    candidate = Candidate(columns, weight, bias, held_out)
    return FittedCNN(network.cnn.cpu().state_dict(), {"cnn": candidate}, alpha)


def alpha_for(features: Tensor) -> float:
    return CNN_LENGTH / max(float(features.norm(dim=1).mean()), 1e-3)


def _short_loop(model: BertWithDomainCNN, examples: Examples, steps_as_for: int) -> AdamLoop:
    batches = math.ceil(steps_as_for / min(BATCH_SIZE, max(12, steps_as_for // 8)))
    epochs = min(10, max(3, math.ceil(STEPS / batches)), math.ceil(MAX_STEPS / batches))
    return _loop(model, epochs, LEARNING_RATE, math.ceil(len(examples) / batches))


def fit_cnn_on_dev(
    model: BertWithDomainCNN, train: Examples, dev: Examples, settings: Settings
) -> FittedCNN:
    """Train one CNN, and stop on the dev examples, as the paper does."""
    if not model.config.filter_sizes:
        return FittedCNN({})
    loop = replace(_loop(model, 25, 1e-3, BATCH_SIZE), head_decay=1e-3)
    with seeded(settings.seed):
        network = CNNClassifier(model, settings.static_word_vectors)
        best_epoch = loop.train(network, train, dev)
    return FittedCNN(from_main(network.cnn.cpu().state_dict()), best_epoch=best_epoch)


def _loop(model: BertWithDomainCNN, epochs: int, rate: float, batch_size: int) -> AdamLoop:
    def forward(network: nn.Module, examples: Examples, batch: Tensor) -> Tensor:
        return network(to_tokens(examples.sequences_of(batch), model))

    return AdamLoop(forward, model.config.task, epochs, rate, batch_size)
