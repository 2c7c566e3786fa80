"""The default head: several linear candidates, weighted out of fold and folded into one.

No single recipe wins. All layers beat the last one on most two-class tasks and lose with many
classes, and a CNN that has memorised its rows would mislead a head that was fitted on them.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from hf_cat.estimation.calibration import blend_out_of_fold, fit_blend
from hf_cat.features.processes import from_main
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.model.head import compared_size
from hf_cat.training.examples import Examples
from hf_cat.training.heads.diagnostics import Diagnostics
from hf_cat.training.heads.linear import Candidate, class_means, logistic, ridge
from hf_cat.training.results import FittedCNN, FittedHead, HeldOut

# After recipes/benchmark/constants.py. "last layer" keeps a part, since it may be the only ridge.
PRIOR = {
    "class means": 1.1,
    "all layers": 0.7,
    "logistic": 0.6,
    "cosines": 0.4,
    "n-grams": 0.2,
    "last layer": 0.15,
    "cnn": 0.05,
    "tuned cnn": 0.05,
}
MEANS_STRETCH = 16  # from nearness among unit-length rows to logits


def fit_head_out_of_fold(
    features: Tensor | None,
    cnn: FittedCNN | None,
    examples: Examples,
    config: BertWithDomainCNNConfig,
    seed: int,
    held_out: Mapping[str, Tensor] | None = None,
) -> tuple[FittedHead, Diagnostics | None]:
    """`features` are the encoder's, [examples, layers, features of a layer], if it is on.

    :param held_out: The candidates' true held-out outputs, if the features have seen the labels.
    """
    task, candidates = config.task, {}
    mean, scale = torch.zeros(0), torch.ones(0)
    if features is not None:
        mean, scale = standardisation(features)
        features = (features - mean).mul_(scale)
        candidates = encoder_candidates(features, examples, config, seed)
    cnn_width = 0
    if cnn:
        candidates |= cnn.candidates
        size = config.filtered_size + config.ngram_size
        cnn_width = compared_size(size, config)
    for name, outputs in (held_out or {}).items():
        candidates[name] = replace(candidates[name], held_out=outputs)
    mean = torch.cat([mean.flatten(), torch.zeros(cnn_width)])
    scale = torch.cat([scale.flatten(), torch.ones(cnn_width)])

    outputs = torch.stack([candidate.held_out for candidate in candidates.values()], dim=2)
    prior = prior_weights(list(candidates), task, examples.targets.shape[1])
    fitted_to = outputs, prior, examples.targets, examples.calibration_weights, task
    blend = fit_blend(*fitted_to)
    weight, bias = torch.zeros(len(mean), outputs.shape[1]), blend.bias.clone()
    for factor, candidate in zip(blend.weights, candidates.values(), strict=True):
        weight[candidate.columns] += factor * candidate.weight
        bias += factor * candidate.bias
    weights = {"mean": mean, "scale": scale, "linear.weight": weight.T, "linear.bias": bias}

    logits = from_main(blend_out_of_fold(*fitted_to, examples.folds(seed)))
    spread = (outputs - outputs.mean(0)).std(dim=(0, 1)) * blend.weights
    parts = (spread / spread.sum().clamp(min=1e-9)).tolist()
    head = FittedHead(
        from_main(weights),
        cnn.alpha if cnn else config.alpha,
        HeldOut.of(examples, logits, "out of fold on the training rows"),
        blend={name: round(part, 3) for name, part in zip(candidates, parts, strict=True)},
    )
    if features is None:
        return head, None
    return head, Diagnostics.of(examples, features, candidates, blend, logits)


def standardisation(features: Tensor) -> tuple[Tensor, Tensor]:
    """A mean and a scale, with which a typical row is one unit long.

    Features within a layer get a similar spread, and a layer counts in proportion to its depth.
    """
    rows, layers, size = features.shape
    mean, variance = features.mean(0), features.var(0, correction=0)
    # Few rows say little of one feature's variance, so it leans on its layer's.
    own_share = min(rows / (rows + 100), 0.99)
    variance = own_share * variance + (1 - own_share) * variance.mean(1, keepdim=True)
    depth = torch.arange(1.0, layers + 1)[:, None]
    scale = depth / (depth.norm() * (size * variance).sqrt().clamp(min=1e-3))
    return mean, scale


def encoder_candidates(
    features: Tensor, examples: Examples, config: BertWithDomainCNNConfig, seed: int
) -> dict[str, Candidate]:
    """Candidates over standardised features, [examples, layers, features of a layer]."""
    (_, layers, size), task = features.shape, config.task
    flat = features.flatten(1)
    last = slice((layers - 1) * size, layers * size)
    candidates = {"last layer": ridge(flat, last, examples)}
    if layers > 1:
        candidates["all layers"] = ridge(flat, slice(0, layers * size), examples)
    if task != "regression":
        candidates["logistic"] = logistic(flat, last, examples, seed)
    if task == "classification" and config.sides == 1:
        candidates["class means"] = class_means(flat, last, examples)
    if config.sides == 2 and "cosine" in config.pair_features:  # each layer's first feature
        candidates["cosines"] = ridge(flat, slice(0, layers * size, size), examples)
    return candidates


def prior_weights(names: list[str], task: str, outputs: int) -> Tensor:
    prior = torch.tensor([PRIOR[name] for name in names])
    return prior / prior.sum() * logit_scales(names, task, outputs)


def logit_scales(names: list[str], task: str, outputs: int) -> Tensor:
    # Ridge aims at ±1, so it needs stretching to be as sure as a logit.
    stretch = {"regression": 1, "multi_label": 3, "classification": 2 + math.log(outputs)}[task]
    others = {"logistic": 1, "cnn": 1, "class means": MEANS_STRETCH}
    return torch.tensor([others.get(name, stretch) for name in names])
