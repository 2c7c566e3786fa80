"""The paper's head: one logistic regression, with alpha and its penalty chosen on a dev split."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hf_cat.estimation.fitting import out_of_fold, summed_loss
from hf_cat.features.processes import from_main
from hf_cat.training.examples import Examples
from hf_cat.training.heads.linear import fit_linear, principal_axes
from hf_cat.training.job import Features
from hf_cat.training.results import FittedHead, HeldOut

ALPHAS = (0.002, 0.02, 0.2, 2.0, 20.0, 200.0, 500.0)
PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0)  # the paper tunes this too, but gives no grid
HOW = "on validation rows, each with the settings that the others chose"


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
    alpha: float | None,
) -> FittedHead:
    """Alpha is searched for if it is not given and both branches are on."""
    both = features.encoder is not None and features.cnn is not None
    fits = [
        (one, fit)
        for one in (ALPHAS if both and alpha is None else [alpha or 1.0])
        for fit in _fits(features.joined(one), dev_features.joined(one), train, dev)
    ]
    chosen, best = from_main(min(fits, key=lambda item: item[1].cost))

    def chosen_without(held: Tensor) -> Tensor:
        others = dev.select(~held)
        every = (fit.dev_logits for _, fit in fits)
        return min(every, key=lambda logits: _cost(logits[~held], others))[held]

    mean, scale = torch.zeros(len(best.weight)), torch.ones(len(best.weight))
    return FittedHead(
        {"mean": mean, "scale": scale, "linear.weight": best.weight.T, "linear.bias": best.bias},
        chosen,
        HeldOut.of(dev, out_of_fold(dev.folds(seed=0), chosen_without), HOW),
        penalty=best.penalty,
    )


def search_penalty(x: Tensor, dev_x: Tensor, train: Examples, dev: Examples) -> DevFit:
    """The regularised linear model on features `x` that does best on the dev examples."""
    return min(_fits(x, dev_x, train, dev), key=lambda fit: fit.cost)


def _fits(x: Tensor, dev_x: Tensor, train: Examples, dev: Examples) -> list[DevFit]:
    basis = principal_axes(x)
    rotated = x @ basis
    fits = []
    for penalty in PENALTIES:
        weight, bias = fit_linear(rotated, train.targets, train.weights, train.task, penalty)
        weight = basis @ weight
        logits = dev_x @ weight + bias
        fits.append(DevFit(weight, bias, penalty, logits, _cost(logits, dev)))
    return fits


def _cost(logits: Tensor, dev: Examples) -> tuple[float, float]:
    loss = float(summed_loss(logits, dev.targets, dev.weights, dev.task))
    if dev.task != "classification":
        return loss, loss
    right = dev.targets.gather(1, logits.argmax(1, keepdim=True))[:, 0]
    return round(float(dev.weights @ (1 - right)), 3), loss
