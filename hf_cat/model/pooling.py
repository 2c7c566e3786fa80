"""From an encoder's token states, [batch, tokens, size], to one vector for each text."""

import torch
from torch import Tensor, nn

from .configuration import BertWithDomainCNNConfig


class MeanPooling(nn.Module):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        weights = mask[:, None].to(states.dtype)
        return (weights @ states)[:, 0] / weights.sum(2).clamp(min=1)


class FirstPooling(nn.Module):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return states[:, 0]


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


LEARNED_POOLINGS = {"bilstm": BiLSTMPooling, "conv": ConvPooling}


def build_pooling(config: BertWithDomainCNNConfig) -> nn.Module:
    if config.pooling in LEARNED_POOLINGS:
        return LEARNED_POOLINGS[config.pooling](config.encoder_size, config.pooling_size)
    return MeanPooling() if config.pooling == "mean" else FirstPooling()


def pooled_size(config: BertWithDomainCNNConfig) -> int:
    return config.pooling_size if config.pooling in LEARNED_POOLINGS else config.encoder_size


def _take(states: Tensor, positions: Tensor) -> Tensor:
    return states.gather(1, positions[..., None].expand(-1, -1, states.shape[2]))
