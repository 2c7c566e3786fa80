"""After fine-tuning: average the weights with their start, and calibrate them.

Tuning makes a model overconfident before it makes it better, so raw validation loss would nearly
always prefer the start. Tuned weights are therefore judged at their own best temperature.
With no validation examples, both stages leave the model as it is.
"""

import torch
from torch import Tensor

from hf_cat.estimation.calibration import blend_out_of_fold, calibrated_losses, fit_temperature
from hf_cat.features.branches import model_outputs
from hf_cat.features.processes import from_main
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.examples import Examples
from hf_cat.training.results import FittedHead, HeldOut, Weights


def weights_of(model: BertWithDomainCNN) -> Weights:
    return {name: value.detach().cpu().clone() for name, value in model.named_parameters()}


def average_with_start(model: BertWithDomainCNN, start: Weights, validation: Examples) -> float:
    """Keep half of tuning's change, unless all or none is clearly better. Gives that part."""
    if not validation:
        return 1.0
    tuned = weights_of(model)

    def keep(fraction: float) -> None:
        mixed = {name: start[name].lerp(value, fraction) for name, value in tuned.items()}
        model.load_state_dict(mixed if fraction else start, strict=False)

    losses = {}
    for fraction in (0.5, 1.0, 0.0):
        keep(fraction)
        logits = _logits(model, validation)
        found = calibrated_losses(logits, validation.targets, validation.weights, validation.task)
        losses[fraction] = found.nan_to_num(nan=1e6, posinf=1e6)

    def sure_gain(fraction: float) -> float:
        """Over halfway, less its standard error: a few rows should not decide by their luck."""
        gains = losses[0.5] - losses[fraction]
        return float(gains.mean() - gains.std(correction=0) / len(gains) ** 0.5)

    keep(best := from_main(max(losses, key=sure_gain)))
    return best


def calibrate(model: BertWithDomainCNN, validation: Examples) -> FittedHead:
    """The model's head, with the scale and the bias that suit the validation examples."""
    config, task = model.config, model.config.task
    weights = {name: value.cpu().clone() for name, value in model.classifier.state_dict().items()}
    if not validation:
        return FittedHead(weights, config.alpha, HeldOut.empty(validation, config.thresholds))
    logits = _logits(model, validation)
    blend = from_main(fit_temperature(logits, validation.targets, validation.weights, task))
    weights["linear.weight"] *= float(blend.weights)
    weights["linear.bias"].mul_(float(blend.weights)).add_(blend.bias)
    if task != "regression":
        fitted_to = logits[..., None], torch.ones(1), validation.targets, validation.weights, task
        logits = from_main(blend_out_of_fold(*fitted_to, validation.folds(seed=0)))
    held_out = HeldOut.of(validation, logits, "on validation rows, which also chose the epoch")
    return FittedHead(weights, config.alpha, held_out)


def _logits(model: BertWithDomainCNN, examples: Examples) -> Tensor:
    logits, _ = model_outputs(model, examples.sequences, examples.inputs)
    return (logits - examples.target_mean) / examples.target_scale
