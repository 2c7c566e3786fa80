"""Judge tuned weights on the validation rows, and average them with their frozen start.

Tuning makes a model overconfident before it makes it better, so raw validation loss would nearly
always prefer the start. Every judgement here is of logits that have been given their temperature.
"""

import torch
from torch import Tensor

from hf_cat.compute.processes import from_main
from hf_cat.inference import predictor as inference
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.head import row_losses
from hf_cat.training.examples import Examples
from hf_cat.training.head.blend import Blend, fit_blend

Weights = dict[str, Tensor]


def temperature(logits: Tensor, targets: Tensor, weights: Tensor, task: str) -> Blend:
    """A scale and a bias for the logits. A predicted number stays as it is."""
    if task == "regression":
        return Blend(torch.ones(1), torch.zeros(1))
    return from_main(fit_blend(logits[..., None], torch.ones(1), targets, weights, task))


def calibrated_losses(logits: Tensor, targets: Tensor, weights: Tensor, task: str) -> Tensor:
    if logits.isfinite().all():  # a run can diverge
        logits = temperature(logits, targets, weights, task)(logits[..., None])
    return row_losses(logits, targets, task) * weights


def logits_of(model: BertWithDomainCNN, examples: Examples) -> Tensor:
    """In the units of the examples' targets."""
    logits, _ = inference.run(model, examples.sequences, examples.inputs)
    return (logits - model.config.target_mean) / model.config.target_scale


@torch.no_grad()
def calibrate(model: BertWithDomainCNN, validation: Examples) -> Tensor:
    """Fold in the temperature that suits the validation examples, and give their new logits."""
    logits, linear = logits_of(model, validation), model.classifier.linear
    blend = temperature(logits, validation.targets, validation.weights, model.config.task)
    linear.weight *= float(blend.weights)
    linear.bias.mul_(float(blend.weights)).add_(blend.bias.to(model.device))
    return blend(logits[..., None])


def weights_of(model: BertWithDomainCNN) -> Weights:
    return {name: value.detach().cpu().clone() for name, value in model.named_parameters()}


def average_with_start(model: BertWithDomainCNN, start: Weights, validation: Examples) -> float:
    """Keep half of tuning's change, unless all or none is clearly better. Gives the share kept."""
    tuned = weights_of(model)

    def keep(share: float) -> None:
        mixed = {name: start[name].lerp(value, share) for name, value in tuned.items()}
        model.load_state_dict(mixed if share else start, strict=False)

    losses = {}
    for share in (0.5, 1.0, 0.0):
        keep(share)
        logits, task = logits_of(model, validation), model.config.task
        found = calibrated_losses(logits, validation.targets, validation.weights, task)
        losses[share] = found.nan_to_num(nan=1e6, posinf=1e6)

    def sure_gain(share: float) -> float:
        """Over halfway, less its standard error: a few rows should not decide by their luck."""
        gains = losses[0.5] - losses[share]
        return float(gains.mean() - gains.std(correction=0) / len(gains) ** 0.5)

    keep(best := from_main(max(losses, key=sure_gain)))
    return best
