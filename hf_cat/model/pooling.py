"""From an encoder's token states, [batch, tokens, size], to one vector for each text."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration import BertWithDomainCNNConfig, Json


class FixedPooling(nn.Module):
    """One or more poolings that have no weights, side by side."""

    def __init__(self, modes: list[str], start: int) -> None:
        super().__init__()
        self.modes, self.start = modes, start

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        position = torch.arange(mask.shape[1], device=mask.device)
        mask = mask & (position >= self.start)
        return torch.cat([_pool(mode, states, mask, position) for mode in self.modes], dim=1)


def _pool(mode: str, states: Tensor, mask: Tensor, position: Tensor) -> Tensor:
    if mode == "first":
        return _take(states, mask.int().argmax(1, keepdim=True))[:, 0]
    if mode == "last":
        return _take(states, (mask * position).amax(1, keepdim=True))[:, 0]
    if mode == "max":
        largest = states.masked_fill(~mask[..., None], -torch.inf).amax(1)
        return largest.masked_fill(mask.sum(1, keepdim=True) == 0, 0)
    weights = (mask * (position + 1) if mode == "weighted_mean" else mask)[:, None].to(states.dtype)
    total = weights.sum(2).clamp(min=1)
    return (weights @ states)[:, 0] / (total.sqrt() if mode == "mean_sqrt" else total)


class BiLSTMPooling(nn.Module):
    """The final states of two LSTMs, one reading each way. Neither has read any padding."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.rightwards = nn.LSTM(input_size, size // 2, batch_first=True)
        self.leftwards = nn.LSTM(input_size, size - size // 2, batch_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        last = (mask.sum(1, keepdim=True) - 1).clamp(min=0)
        mirrored = (last - torch.arange(mask.shape[1], device=mask.device)).clamp(min=0)
        outputs = [self.rightwards(states)[0], self.leftwards(_take(states, mirrored))[0]]
        return _take(torch.cat(outputs, dim=2), last)[:, 0]


class ConvPooling(nn.Module):
    """A convolution over three neighbouring tokens, then each filter's maximum."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(input_size, size, 3, padding=1)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        real = mask[:, None]
        return (self.convolution(states.transpose(1, 2) * real) * real).max(dim=2).values.relu()


class ProjectionStep(nn.Module):
    """A step after the pooling. Its weights are buffers, so they stay as its authors left them."""

    weight: Tensor
    bias: Tensor

    def __init__(self, input_size: int, step: Json) -> None:
        super().__init__()
        self.kind, self.size = step["kind"], step.get("size", input_size)
        self.activation = getattr(nn, step.get("activation", "Identity"))()
        if self.kind in ("dense", "layer_norm"):
            shape = (self.size, input_size) if self.kind == "dense" else (self.size,)
            self.register_buffer("weight", torch.zeros(shape))
            self.register_buffer("bias", torch.zeros(self.size))

    def forward(self, vectors: Tensor) -> Tensor:
        if self.kind == "dense":
            return self.activation(functional.linear(vectors, self.weight, self.bias))
        if self.kind == "layer_norm":
            return functional.layer_norm(vectors, [self.size], self.weight, self.bias)
        if self.kind == "truncate":
            return vectors[..., : self.size]
        return functional.normalize(vectors, dim=-1)


LEARNED_POOLINGS = {"bilstm": BiLSTMPooling, "conv": ConvPooling}


def build_pooling(config: BertWithDomainCNNConfig) -> nn.Module:
    if config.pooling in LEARNED_POOLINGS:
        return LEARNED_POOLINGS[config.pooling](config.encoder_size, config.pooling_size)
    modes = ["first"] if config.pooling == "pooler" else config.pooling.split("+")
    return FixedPooling(modes, config.pooling_start)


def build_projection(config: BertWithDomainCNNConfig) -> tuple[nn.Sequential, int]:
    """The steps after the pooling, and the size of the vector that they end with."""
    steps, size = nn.Sequential(), config.encoder_size * len(config.pooling.split("+"))
    if config.pooling in LEARNED_POOLINGS:
        size = config.pooling_size
    for step in config.projection:
        steps.append(ProjectionStep(size, step))
        size = min(size, step["size"]) if step["kind"] == "truncate" else step.get("size", size)
    return steps, size


def _take(states: Tensor, positions: Tensor) -> Tensor:
    return states.gather(1, positions[..., None].expand(-1, -1, states.shape[2]))
