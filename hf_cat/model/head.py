"""From the vectors of a text or a pair to logits, and from logits to a loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration import PAIR_FEATURES, BertWithDomainCNNConfig


class Head(nn.Module):
    """Standardise the features, which gives the sentence embedding, and apply one linear layer."""

    mean: Tensor
    scale: Tensor

    def __init__(self, size: int, config: BertWithDomainCNNConfig) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))
        self.dropout = nn.Dropout(config.dropout)
        self.linear = nn.Linear(size, config.num_labels)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        embedding = (features.to(self.linear.weight.dtype) - self.mean) * self.scale
        return self.linear(self.dropout(embedding)), embedding

    def features_of(self, embedding: Tensor) -> Tensor:
        return embedding / self.scale.to(embedding) + self.mean.to(embedding)


def compare(vectors: Tensor, config: BertWithDomainCNNConfig) -> Tensor:
    """[inputs, sides, ..., size] to [inputs, ..., features]. A lone vector stays as it is."""
    if config.sides == 1:
        return vectors[:, 0]
    first, second = vectors[:, 0], vectors[:, 1]
    parts = {
        "cosine": lambda: (_unit(first) * _unit(second)).sum(-1, keepdim=True),
        "difference": lambda: (first - second).abs(),
        "product": lambda: first * second,
        "concatenation": lambda: torch.cat([first, second], dim=-1),
    }
    return torch.cat([parts[name]() for name in PAIR_FEATURES if name in config.pair_features], -1)


def compared_size(size: int, config: BertWithDomainCNNConfig) -> int:
    return compare(torch.ones(1, config.sides, size, device="cpu"), config).shape[-1]


def row_losses(logits: Tensor, labels: Tensor, task: str) -> Tensor:
    """Each row's loss. Classes may be given as indices or as probabilities."""
    if task == "classification":
        return functional.cross_entropy(logits, labels, reduction="none")
    labels = labels.to(logits.dtype).reshape(logits.shape)
    if task == "regression":
        return (logits - labels).square().mean(1)
    return functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").mean(1)


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1, eps=1e-6)
