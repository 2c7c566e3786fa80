"""The paper's head: one logistic regression, with alpha and its penalty chosen on a dev split."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from hf_cat.features.processes import from_main
from hf_cat.training.examples import Examples
from hf_cat.training.heads.blend import choose_thresholds
from hf_cat.training.heads.linear import fit_linear, principal_axes, summed_loss
from hf_cat.training.results import FittedHead, HeldOut

ALPHAS = (0.002, 0.02, 0.2, 2.0, 20.0, 200.0, 500.0)
PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0)  # the paper tunes this too, but gives no grid
HOW = "on validation rows, which also chose the settings"


class Features(NamedTuple):
    encoder: Tensor | None
    cnn: Tensor | None

    def joined(self, alpha: float) -> Tensor:
        """As the model joins them: [examples, features]."""
        parts = [] if self.encoder is None else [self.encoder.flatten(1)]
        return torch.cat(parts if self.cnn is None else [*parts, alpha * self.cnn], dim=1)


@dataclass(frozen=True)
class DevFit:
    weight: Tensor
    bias: Tensor
    penalty: float
    dev_logits: Tensor
    cost: tuple[float, float]  # errors on the dev split, then its loss; lower is better


def fit_head_on_dev(
    features: Features,
    dev_features: Features,
    train: Examples,
    dev: Examples,
    task: str,
    alpha: float | None,
) -> FittedHead:
    """Alpha is searched for if it is not given and both branches are on."""
    both = features.encoder is not None and features.cnn is not None
    fits = {
        one: search_penalty(features.joined(one), dev_features.joined(one), train, dev, task)
        for one in (ALPHAS if both and alpha is None else [alpha or 1.0])
    }
    chosen, best = from_main(min(fits.items(), key=lambda item: item[1].cost))
    mean, scale = torch.zeros(len(best.weight)), torch.ones(len(best.weight))
    return FittedHead(
        {"mean": mean, "scale": scale, "linear.weight": best.weight.T, "linear.bias": best.bias},
        chosen,
        HeldOut(dev, best.dev_logits, choose_thresholds(best.dev_logits, dev, task), HOW),
        penalty=best.penalty,
    )


def search_penalty(x: Tensor, dev_x: Tensor, train: Examples, dev: Examples, task: str) -> DevFit:
    """The regularised linear model on features `x` that does best on the dev examples."""
    basis = principal_axes(x)
    rotated = x @ basis
    fits = []
    for penalty in PENALTIES:
        weight, bias = fit_linear(rotated, train.targets, train.weights, task, penalty)
        weight = basis @ weight
        logits = dev_x @ weight + bias
        fits.append(DevFit(weight, bias, penalty, logits, _cost(logits, dev, task)))
    return min(fits, key=lambda fit: fit.cost)


def _cost(logits: Tensor, dev: Examples, task: str) -> tuple[float, float]:
    loss = float(summed_loss(logits, dev.targets, dev.weights, task))
    if task != "classification":
        return loss, loss
    right = dev.targets.gather(1, logits.argmax(1, keepdim=True))[:, 0]
    return round(float(dev.weights @ (1 - right)), 3), loss
