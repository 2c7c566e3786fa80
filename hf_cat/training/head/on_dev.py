"""The paper's head: one logistic regression, with alpha and its penalty chosen on a dev split."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hf_cat.compute.processes import from_main
from hf_cat.inference.predictor import convolve
from hf_cat.training.cnn import cnn_on_dev
from hf_cat.training.examples import Examples
from hf_cat.training.linear import fit_linear, principal_axes, summed_loss
from hf_cat.training.run import HeldOut, Run

ALPHAS = (0.002, 0.02, 0.2, 2.0, 20.0, 200.0, 500.0)
PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0)  # the paper tunes this too, but gives no grid


@dataclass(frozen=True)
class DevFit:
    weight: Tensor
    bias: Tensor
    penalty: float
    dev_logits: Tensor
    cost: tuple[float, float]  # errors on the dev split, then its loss; lower is better


def fit_on_dev(run: Run) -> None:
    model, dev = run.model, run.need_validation()
    if model.cnn is not None:
        cnn_on_dev(run)
    train_vectors, dev_vectors = branch_vectors(run, run.train), branch_vectors(run, dev)

    both = model.encoder is not None and model.cnn is not None
    fits = {}
    for alpha in ALPHAS if both and run.settings.alpha is None else [run.settings.alpha or 1.0]:
        model.config.alpha = alpha
        features = model.join(*train_vectors), model.join(*dev_vectors)
        fits[alpha] = search_penalty(*features, run.train, dev, run.task)
    model.config.alpha, best = from_main(min(fits.items(), key=lambda item: item[1].cost))

    mean, scale = torch.zeros(len(best.weight)), torch.ones(len(best.weight))
    state = {"mean": mean, "scale": scale, "linear.weight": best.weight.T, "linear.bias": best.bias}
    model.classifier.load_state_dict(state)
    run.findings |= {"alpha": model.config.alpha, "penalty": best.penalty}
    run.record(HeldOut(dev, best.dev_logits, "on validation rows, which also chose the settings"))


def branch_vectors(run: Run, examples: Examples) -> tuple[Tensor | None, Tensor | None]:
    """The encoder's vectors and the CNN's, as `model.join` takes them."""
    model = run.model
    return (
        None if model.encoder is None else run.encoded(examples),
        None if model.cnn is None else convolve(model, examples.sequences)[examples.inputs],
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
