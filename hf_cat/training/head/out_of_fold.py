"""The default head: several linear candidates, weighted out of fold and folded into one.

No single recipe wins. All layers beat the last one on most two-class tasks and lose with many
classes, and a CNN that has memorised its rows would mislead a head that was fitted on them.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from hf_cat.compute.processes import from_main
from hf_cat.inference.predictor import convolve
from hf_cat.model.head import compare
from hf_cat.training.cnn import cnn_out_of_fold
from hf_cat.training.head.blend import cross_fitted, fit_blend
from hf_cat.training.head.evidence import Evidence
from hf_cat.training.linear import Candidate, class_means, logistic, ridge
from hf_cat.training.run import HeldOut, Run

CNN_LENGTH = 0.2  # of the CNN's part of the sentence embedding, where the encoder's is about 1
PRIOR = {
    "class means": 1.1,
    "logistic": 0.5,
    "all layers": 0.4,
    "cosines": 0.3,
    "last layer": 0.15,
    "cnn": 0.05,
}
MEANS_STRETCH = 16  # from nearness among unit-length rows to logits


def fit_out_of_fold(run: Run) -> None:
    model, examples = run.model, run.train
    head = model.classifier
    mean, scale = torch.zeros(len(head.mean)), torch.ones(len(head.mean))
    candidates: dict[str, Candidate] = {}
    if model.encoder is not None:
        features = compare(run.encoded(examples), model.config)
        width = model.encoder_width
        mean[:width], scale[:width] = standardise(features)
        candidates |= encoder_candidates(run, features)
    if model.cnn is not None:
        candidates["cnn"] = run.cnn_candidate = run.cnn_candidate or _cnn_candidate(run)

    outputs = torch.stack([candidate.held_out for candidate in candidates.values()], dim=2)
    prior = prior_weights(list(candidates), run.task, examples.targets.shape[1])
    blend = fit_blend(outputs, prior, examples.targets, examples.weights, run.task)
    weight, bias = torch.zeros(len(mean), outputs.shape[1]), blend.bias.clone()
    for share, candidate in zip(blend.weights, candidates.values(), strict=True):
        weight[candidate.columns] += share * candidate.weight
        bias += share * candidate.bias
    state = {"mean": mean, "scale": scale, "linear.weight": weight.T, "linear.bias": bias}
    head.load_state_dict(from_main(state))

    logits = cross_fitted(outputs, prior, examples, run.task, run.settings.seed)
    if model.encoder is not None and run.estimate is None:  # a tuned encoder has seen the labels
        run.evidence = Evidence.of(examples, features, candidates, blend, logits)
    how = "out of fold on the training rows"
    run.record(HeldOut(examples, from_main(logits), how, out_of_fold=True))
    spread = (outputs - outputs.mean(0)).std(dim=(0, 1)) * blend.weights
    shares = (spread / spread.sum().clamp(min=1e-9)).tolist()
    run.findings["blend"] = {name: round(s, 3) for name, s in zip(candidates, shares, strict=True)}


def standardise(features: Tensor) -> tuple[Tensor, Tensor]:
    """Centre and scale in place, so that a typical row is one unit long.

    Features within a layer get a similar spread, and a layer counts in proportion to its depth.
    """
    rows, layers, size = features.shape
    mean, variance = features.mean(0), features.var(0, correction=0)
    # Few rows say little of one feature's variance, so it leans on its layer's.
    trust = min(rows / (rows + 100), 0.99)
    variance = trust * variance + (1 - trust) * variance.mean(1, keepdim=True)
    depth = torch.arange(1.0, layers + 1)[:, None]
    scale = depth / (depth.norm() * (size * variance).sqrt().clamp(min=1e-3))
    features.sub_(mean).mul_(scale)
    return mean.flatten(), scale.flatten()


def encoder_candidates(run: Run, features: Tensor) -> dict[str, Candidate]:
    """Candidates over standardised features, [examples, layers, features of a layer]."""
    examples, config = run.train, run.model.config
    _, layers, size = features.shape
    flat = features.flatten(1)
    last = slice((layers - 1) * size, layers * size)
    candidates = {"last layer": ridge(flat, last, examples, run.task)}
    if layers > 1:
        candidates["all layers"] = ridge(flat, slice(0, layers * size), examples, run.task)
    if run.task != "regression":
        candidates["logistic"] = logistic(flat, last, examples, run.task, run.settings.seed)
    if run.task == "classification" and config.sides == 1:
        candidates["class means"] = class_means(flat, last, examples)
    if config.sides == 2 and "cosine" in config.pair_features:  # each layer's first feature
        candidates["cosines"] = ridge(flat, slice(0, layers * size, size), examples, run.task)
    return candidates


def prior_weights(names: list[str], task: str, outputs: int) -> Tensor:
    shares = torch.tensor([PRIOR[name] for name in names])
    # Ridge aims at ±1, so it needs stretching to be as sure as a logit.
    stretch = {"regression": 1, "multi_label": 3, "classification": 2 + math.log(outputs)}[task]
    others = {"logistic": 1, "cnn": 1, "class means": MEANS_STRETCH}
    scales = torch.tensor([others.get(name, stretch) for name in names])
    return shares / shares.sum() * scales


def _cnn_candidate(run: Run) -> Candidate:
    candidate = cnn_out_of_fold(run)
    config, examples = run.model.config, run.train
    sample = examples.sequences_of(torch.arange(0, len(examples), math.ceil(len(examples) / 128)))
    vectors = compare(convolve(run.model, sample).unflatten(0, (-1, config.sides)), config)
    config.alpha = CNN_LENGTH / max(float(vectors.norm(dim=1).mean()), 1e-3)
    return replace(candidate, weight=candidate.weight / config.alpha)
