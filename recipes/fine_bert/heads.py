"""Heads that only the ablations have, over a frozen encoder. No checkpoint can hold them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from hf_cat.model.building import seeded
from hf_cat.model.head import Head
from hf_cat.training.examples import Examples
from hf_cat.training.heads.learned_pooling import head_loop, train_pooling
from hf_cat.training.job import Job
from recipes.fine_bert.clusters import CLUSTERS, ClusterFeatures


def fit_linear_head(job: Job, clusters: str | None, rank: int | None) -> int:
    """By Adam, like the heads that it is compared with. hf_cat's own head is solved instead."""
    model: Any = job.model
    (train, validation), seed = job.split(), job.settings.seed
    train_features = job.features(train).joined(1)
    validation_features = job.features(validation).joined(1)

    def forward(network: nn.Module, examples: Examples, batch: Tensor) -> Tensor:
        features = validation_features if examples is validation else train_features
        return network(features[batch].to(model.device))[0]

    with seeded(seed):
        if clusters:
            model.classifier = nn.Sequential(
                ClusterFeatures(train_features, clusters, rank, seed),
                Head(model.encoder_width + CLUSTERS, model.config),
            ).to(model.device)
        loop = head_loop(forward, model.config.task, job.settings)
        return loop.train(model.classifier, train, validation)


class DeepLinear(nn.Sequential):
    @property
    def weight(self) -> Tensor:
        """`Head` reads its type."""
        return next(self.parameters())


def fit_deep_head(job: Job, hidden_sizes: Sequence[int]) -> int | None:
    model: Any = job.model
    sizes = [model.encoder_width, *hidden_sizes, model.config.num_labels]
    with seeded(job.settings.seed):
        layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    model.classifier.linear = DeepLinear(*layers[:-1]).to(model.device)
    return train_pooling(model, *job.split(), job.settings).best_epoch
