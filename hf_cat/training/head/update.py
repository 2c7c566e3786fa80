"""Fit a trained head to more examples, pulled towards the weights that it has."""

import torch
from torch import Tensor

from hf_cat.compute.branches import model_outputs
from hf_cat.compute.processes import from_main
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.examples import Examples
from hf_cat.training.linear import LOGISTIC_PENALTY, minimise, summed_loss


def update_head(model: BertWithDomainCNN, examples: Examples) -> float:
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
    unit = embeddings.square().sum(1).mean().clamp(min=1e-9).rsqrt()  # which the penalty assumes
    x = torch.cat([embeddings * unit, torch.ones(len(embeddings), 1)], dim=1)
    change = torch.zeros(x.shape[1], targets.shape[1], requires_grad=True)

    def loss() -> Tensor:
        return summed_loss(logits + x @ change, targets, weights, task) / weights.sum()

    penalty = LOGISTIC_PENALTY / 2 / weights.sum()
    minimise(lambda: loss() + penalty * change.square().sum() / 2, [change], steps=50)
    with torch.no_grad():
        fitted = from_main(change.detach()).to(linear.weight)
        linear.weight[present] += float(unit) * fitted[:-1].T
        linear.bias[present] += fitted[-1]
        return float(loss())
