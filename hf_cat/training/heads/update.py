"""Fit a trained head to more examples, pulled towards the weights that it has."""

from collections.abc import Callable

import torch
from torch import Tensor

from hf_cat.estimation.fitting import minimise, out_of_fold, summed_loss
from hf_cat.features.branches import model_outputs
from hf_cat.features.processes import from_main
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.head import row_losses
from hf_cat.training.examples import Examples

PENALTIES = (3.0, 0.5, 0.1, 0.02)  # on the change, for features of unit length
FOLDS = 3


def update_head(model: BertWithDomainCNN, examples: Examples, seed: int) -> float:
    """Change the weights of the examples' classes, and give the mean loss.

    The other classes are left out of the loss, or every example would count against them.
    """
    task, linear = model.config.task, model.classifier.linear
    present = (examples.targets > 0).any(0) | (task == "regression")
    if not present.any():
        return 0.0
    logits, embeddings = model_outputs(model, examples.sequences, examples.inputs)
    logits = ((logits - examples.target_mean) / examples.target_scale)[:, present]
    targets, weights = examples.targets[:, present], examples.weights
    unit = float(embeddings.square().sum(1).mean().clamp(min=1e-9).rsqrt())
    x = torch.cat([embeddings * unit, torch.ones(len(embeddings), 1)], dim=1)
    folds = examples.folds(seed, FOLDS)
    steepness = 8 if task == "regression" else 1  # of squared error, beside a logistic loss

    def fit_change(weights: Tensor, penalty: float) -> Tensor:
        change = torch.zeros(x.shape[1], targets.shape[1], requires_grad=True)

        def objective() -> Tensor:
            loss = summed_loss(logits + x @ change, targets, weights, task) / steepness
            return (loss + penalty * change.square().sum() / 2) / examples.weights.sum()

        minimise(objective, [change], steps=50)
        return change.detach()

    def held_out_losses(penalty: float) -> Tensor:
        change = out_of_fold(folds, lambda held: x[held] @ fit_change(weights * ~held, penalty))
        return row_losses(logits + change, targets, task) * weights

    change = from_main(fit_change(weights, _choose_penalty(held_out_losses)))
    with torch.no_grad():
        linear.weight[present] += unit * change[:-1].T.to(linear.weight)
        linear.bias[present] += change[-1].to(linear.bias)
    return float(weights @ row_losses(logits + x @ change, targets, task) / weights.sum())


def _choose_penalty(held_out_losses: Callable[[float], Tensor]) -> float:
    """Loosen the pull only while that gains more than a standard error out of fold."""
    chosen, losses = PENALTIES[0], held_out_losses(PENALTIES[0])
    for penalty in PENALTIES[1:]:
        looser = held_out_losses(penalty)
        gains = losses - looser
        if not gains.mean() > gains.std(correction=0) / len(gains) ** 0.5:
            break
        chosen, losses = penalty, looser
    return chosen
