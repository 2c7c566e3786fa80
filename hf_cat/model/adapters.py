"""Bottleneck adapters (Houlsby et al., 2019).

This baseline is the only part of the model that looks inside the encoder.
"""

import re

from torch import Tensor, nn
from torch.nn import functional

from .errors import CatError

# What the encoder families call the last projection of an attention or feed-forward block.
BLOCK_OUTPUT = re.compile(
    r"\.(output\.dense|attention\.dense|ffn_output|out_lin|lin2|o|wo|Wo|o_proj|down_proj)$"
)


class Bottleneck(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(width, size), nn.Linear(size, width)
        for layer in (self.down, self.up):  # small weights start it near the identity
            nn.init.normal_(layer.weight, std=0.01 if layer is self.down else 0.001)
            nn.init.zeros_(layer.bias)

    def forward(self, states: Tensor) -> Tensor:
        return states + self.up(functional.gelu(self.down(states)))

    def follow(self, projection: nn.Module, inputs: object, output: Tensor) -> Tensor:
        # Every replica of DataParallel calls the one original, from its own device.
        return self(output.to(self.down.weight.device)).to(output.device)


def attach_adapters(encoder: nn.Module, size: int) -> nn.ModuleList:
    """Hook a bottleneck onto every block, leaving the encoder's own weight names as they are."""
    adapters = nn.ModuleList()
    for name, module in encoder.named_modules():
        if isinstance(module, nn.Linear) and BLOCK_OUTPUT.search(name):
            adapter = Bottleneck(module.out_features, size)
            module.register_forward_hook(adapter.follow)
            adapters.append(adapter)
    if not adapters:
        raise CatError(f"{type(encoder).__name__} has no known place for adapters. Try lora.")
    return adapters
