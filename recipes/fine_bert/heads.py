"""Heads that only the ablations have, over a frozen encoder. No checkpoint can hold them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from hf_cat.model.building import seeded
from hf_cat.model.head import Head
from hf_cat.training.examples import Examples
from hf_cat.training.head.learned_pooling import fit_learned_pooling, head_descent
from hf_cat.training.run import Run
from recipes.fine_bert.clusters import CLUSTERS, ClusterFeatures


def fit_linear_head(run: Run, clusters: str | None, rank: int | None) -> None:
    """By Adam, like the heads that it is compared with. hf_cat's own head is solved instead."""
    model: Any = run.model
    validation, seed = run.need_validation(), run.settings.seed
    train_features = model.join(run.encoded(run.train), None)
    validation_features = model.join(run.encoded(validation), None)

    def forward(network: nn.Module, examples: Examples, batch: Tensor) -> Tensor:
        features = validation_features if examples is validation else train_features
        return network(features[batch].to(model.device))[0]

    with seeded(seed):
        if clusters:
            model.classifier = nn.Sequential(
                ClusterFeatures(train_features, clusters, rank, seed),
                Head(model.encoder_width + CLUSTERS, model.config),
            ).to(model.device)
        descent = head_descent(forward, run.task, run.settings)
        run.findings["best_epoch"] = descent.train(model.classifier, run.train, validation)


def fit_deep_head(run: Run, hidden_sizes: Sequence[int]) -> None:
    model: Any = run.model
    sizes = [model.encoder_width, *hidden_sizes, model.config.num_labels]
    with seeded(run.settings.seed):
        layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    model.classifier.linear = nn.Sequential(*layers[:-1]).to(model.device)
    fit_learned_pooling(run)
