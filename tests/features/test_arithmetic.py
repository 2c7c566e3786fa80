from pathlib import Path

import pytest
import torch

from hf_cat.features.arithmetic import LinearByOneDNN, fast_linear_layers

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(12,), (0, 12), (3, 12), (200, 12), (9, 31, 12), (2, 5, 9, 12)])
@pytest.mark.parametrize("strided", [True, False])
def test_a_linear_layer_gives_the_same_values_and_gradients(shape, bias, strided):
    torch.manual_seed(0)
    layer = torch.nn.Linear(12, 7, bias=bias)
    x = (torch.randn(*shape, 2)[..., 0] if strided else torch.randn(shape)).requires_grad_()

    def values_and_gradients():
        y = layer(x)
        return y, torch.autograd.grad(y.sin().sum(), [x, *layer.parameters()])

    usual = values_and_gradients()
    with LinearByOneDNN():
        torch.testing.assert_close(values_and_gradients(), usual, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("rows", "dtype", "convolved"),
    [(200, torch.float32, True), (3, torch.float32, False), (200, torch.float64, False)],
)
def test_only_large_float32_layers_change_kernel(rows, dtype, convolved):
    layer = torch.nn.Linear(12, 7, dtype=dtype)
    with LinearByOneDNN(), torch.profiler.profile() as profile:
        layer(torch.ones(rows, 12, dtype=dtype))
    assert any("convolution" in event.name for event in profile.events()) == convolved


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="not on Linux")
def test_it_is_for_amd_cpus_alone():
    on_amd = "AuthenticAMD" in Path("/proc/cpuinfo").read_text()
    assert isinstance(fast_linear_layers(torch.device("cpu")), LinearByOneDNN) == on_amd
    assert not isinstance(fast_linear_layers(torch.device("cuda")), LinearByOneDNN)
