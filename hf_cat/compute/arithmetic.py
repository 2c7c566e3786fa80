"""The fastest arithmetic that the device has. None of it changes the model or its checkpoint."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from hf_cat.compute.processes import has_bf16

MIN_ROWS = 64  # below this, oneDNN spends more on laying out the weights than it saves


@contextmanager
def fast_arithmetic(device: torch.device) -> Iterator[None]:
    in_bf16 = device.type == "cuda" and has_bf16()
    with torch.autocast("cuda", torch.bfloat16, enabled=in_bf16), fast_linear_layers(device):
        yield


def fast_linear_layers(device: torch.device) -> AbstractContextManager[object]:
    """torch gives matrix products to Intel's MKL, which runs slower kernels on AMD CPUs."""
    on_amd = "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
    has_choice = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    return LinearByOneDNN() if device.type == "cpu" and on_amd and has_choice else nullcontext()


class LinearByOneDNN(TorchFunctionMode):
    """Run each large linear layer as the 1x1 convolution that it equals, which oneDNN computes."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (_linear if func is functional.linear else func)(*args, **kwargs or {})


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    size = input.shape[-1]
    if input.dtype != torch.float32 or weight.dim() != 2 or input.numel() <= MIN_ROWS * size:
        return functional.linear(input, weight, bias)
    image = input.reshape(1, 1, -1, size).permute(0, 3, 1, 2)  # channels last, so nothing is copied
    maps = torch.mkldnn_convolution(image, weight[..., None, None], bias, (0, 0), (1, 1), (1, 1), 1)
    return maps.permute(0, 2, 3, 1).reshape(*input.shape[:-1], -1)
