"""Run the frozen stage on a model that PEFT has wrapped, so that the adapter's files hold it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hf_cat.errors import CatError
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.pooling import LEARNED_POOLINGS


@contextmanager
def fitted_into_adapter(model: BertWithDomainCNN) -> Iterator[None]:
    """Expose the copies that PEFT saves, and afterwards move the config's changes into the head."""
    config = model.config
    names = ["classifier"] + ["cnn"] * (model.cnn is not None)
    names += ["pooling"] * (config.pooling in LEARNED_POOLINGS)
    wrappers = {name: getattr(model, name) for name in names}
    if not all(hasattr(wrapper, "modules_to_save") for wrapper in wrappers.values()):
        raise CatError(f"The adapter would lose trained parts. Give PEFT modules_to_save={names}.")
    before = config.alpha, config.target_mean, config.target_scale
    for name, wrapper in wrappers.items():
        setattr(model, name, wrapper.modules_to_save[wrapper.active_adapters[0]])
    try:
        yield
        _restore_config(model, *before)
    finally:
        for name, wrapper in wrappers.items():
            setattr(model, name, wrapper)


@torch.no_grad()
def _restore_config(model: BertWithDomainCNN, alpha: float, mean: float, scale: float) -> None:
    """Set these values, and change the head so that the outputs stay as they are."""
    config, head, cnn = model.config, model.classifier, slice(model.encoder_width, None)
    if alpha != config.alpha:
        head.mean[cnn] *= alpha / config.alpha
        head.scale[cnn] *= config.alpha / alpha
    head.linear.weight *= config.target_scale / scale
    head.linear.bias.mul_(config.target_scale).add_(config.target_mean - mean).div_(scale)
    config.update({"alpha": alpha, "target_mean": mean, "target_scale": scale})
