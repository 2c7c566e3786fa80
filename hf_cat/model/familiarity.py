"""How like the training texts a text is, from its distance to the nearest class's mean."""

import torch
from torch import Tensor, nn
from torch.nn import functional

QUANTILES = 200


class Familiarity(nn.Module):
    """About the share of ordinary texts that are further from every class than this one."""

    origin: Tensor
    scale: Tensor
    centres: Tensor
    usual: Tensor  # the quantiles of ordinary texts' cosines with their nearest centre
    bandwidth: Tensor  # smooths those, so that few rows still give a tail

    def __init__(self, start: int, size: int, centres: int) -> None:
        super().__init__()
        self.columns = slice(start, start + size)  # of the head's features
        shapes = {"origin": [size], "scale": [size], "centres": [centres, size]}
        for name, shape in (shapes | {"usual": [QUANTILES], "bandwidth": []}).items():
            self.register_buffer(name, torch.ones(shape))

    def cosines(self, vectors: Tensor) -> Tensor:
        units = functional.normalize((vectors.float() - self.origin) * self.scale)
        return units @ self.centres.float().T

    def forward(self, features: Tensor) -> Tensor:
        nearest = self.cosines(features[:, self.columns]).amax(1, keepdim=True)
        return ((nearest - self.usual) / self.bandwidth).sigmoid().mean(1)
