"""The fastest arithmetic that the device has. Checkpoints stay in float32."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from hf_cat.features.processes import has_bf16
from hf_cat.model import BertWithDomainCNN

MIN_ROWS = 64  # below this, oneDNN spends more on laying out the weights than it saves
MIN_BF16_WIDTH = 256  # on a CPU, a narrower encoder spends more on casting than it saves


def fast_arithmetic(model: BertWithDomainCNN) -> AbstractContextManager[object]:
    if _encodes_in_bf16(model):
        return torch.autocast(model.device.type, torch.bfloat16)
    return fast_linear_layers(model.device)


def _encodes_in_bf16(model: BertWithDomainCNN) -> bool:
    """Only where the hardware has it. Emulating it is far slower than float32."""
    if model.device.type != "cpu":
        return model.device.type == "cuda" and has_bf16()
    has_it = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return has_it and model.config.encoder_size >= MIN_BF16_WIDTH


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
