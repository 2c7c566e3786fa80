"""Run a method on a model that PEFT has wrapped, so that the adapter's files hold the result."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hf_cat.errors import CatError
from hf_cat.hub.peft_model import trained_parts
from hf_cat.model import BertWithDomainCNN

FITTED = ("alpha", "target_mean", "target_scale")


class AdapterParts:
    """A model's trained parts have two forms, which give the same outputs.

    In PEFT's, they are wrapped, and the config is the base model's, since an adapter saves none.
    In the stages', they are bare, and the config has the values that were fitted.
    """

    def __init__(self, model: BertWithDomainCNN) -> None:
        names = trained_parts(model)
        wrappers = {name: getattr(model, name) for name in names}
        if not all(hasattr(wrapper, "modules_to_save") for wrapper in wrappers.values()):
            raise CatError(
                f"The adapter would lose trained parts. Give PEFT modules_to_save={names}."
            )
        self.model = model
        self.modules = {k: v.modules_to_save[v.active_adapters[0]] for k, v in wrappers.items()}
        self.head = self.modules["classifier"]
        self.values = [getattr(model.config, name) for name in FITTED]

    @contextmanager
    def other_form(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        model, config, head = self.model, self.model.config, self.head
        for name, module in self.modules.items():
            self.modules[name] = getattr(model, name)
            setattr(model, name, module)
        (alpha, mean, scale), cnn = self.values, slice(model.encoder_width, None)
        self.values = [getattr(config, name) for name in FITTED]
        if alpha != config.alpha:
            head.mean[cnn] *= alpha / config.alpha
            head.scale[cnn] *= config.alpha / alpha
        head.linear.weight *= config.target_scale / scale
        head.linear.bias.mul_(config.target_scale).add_(config.target_mean - mean).div_(scale)
        config.update(dict(zip(FITTED, (alpha, mean, scale), strict=True)))
