"""Tune the encoder, and still have a true held-out score for every row.

One copy of the model is tuned without each fold, and scores that fold. The copies' weights are
then averaged, and the head is fitted to the average, with the blend that those scores chose.
"""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from hf_cat.estimation.calibration import blend_out_of_fold
from hf_cat.features.branches import encode, seconds_per_token
from hf_cat.features.processes import from_main
from hf_cat.training.cnn.filters import alpha_for
from hf_cat.training.examples import Examples
from hf_cat.training.familiarity import from_layer
from hf_cat.training.heads.linear import ridge
from hf_cat.training.heads.out_of_fold import (
    encoder_candidates,
    fit_head_out_of_fold,
    prior_weights,
    standardisation,
)
from hf_cat.training.job import Job
from hf_cat.training.results import Fit, FittedCNN

FEW_ROWS = 400  # up to which a copy cannot spare half of them
MIN_SECONDS_TO_ANNOUNCE = 60
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuner:
    tune: Callable[[Job, int], None]  # trains a job's model in place, as the copy of this number
    parameters: Sequence[nn.Parameter]  # all that it changes
    copies: int
    cost: float  # of tuning on a token, in the time that it takes to encode one


@dataclass(frozen=True)
class Copies:
    """What each example was given by the copy that did not train on it."""

    outputs: dict[str, Tensor]  # by candidate of the head
    last_layer: Tensor  # less its mean over the examples


def tune_copies(job: Job, tuner: Tuner, untuned: Fit | None = None) -> Copies | None:
    """Leave the model with the copies' mean weights.

    With an `untuned` fit to beat, give up once the folds so far show that tuning does not pay,
    and leave the model as it was.
    """
    examples, seed = job.train, job.settings.seed
    _announce(job, tuner, may_give_up=untuned is not None)
    folds = examples.folds(seed, tuner.copies).where(examples.has_row, -1)
    numbers = folds[examples.has_row].unique().tolist()
    start = [parameter.detach().clone() for parameter in tuner.parameters]
    mean = [torch.zeros_like(value) for value in start]
    outputs: dict[str, Tensor] = {}
    last_layer = torch.empty(0)
    for fold in numbers:
        held = folds == fold
        tuner.tune(replace(job, train=examples.select(~held)), fold)
        features, own = _held_out_outputs(replace(job, encode=encode))  # never cached
        centred = features[:, -1] - features[:, -1].mean(0)
        outputs = {name: x.where(held[:, None], outputs.get(name, x)) for name, x in own.items()}
        last_layer = centred.where(held[:, None], last_layer if len(last_layer) else centred)
        for parameter, first, total in zip(tuner.parameters, start, mean, strict=True):
            total += (parameter.detach() - first) / len(numbers)
            parameter.detach().copy_(first)
        if untuned and not from_main(_pays(outputs, untuned, (folds >= 0) & (folds <= fold), seed)):
            return None
    for parameter, change in zip(tuner.parameters, mean, strict=True):
        parameter.detach().add_(change)
    return Copies(outputs, last_layer)


def fit_head_to_average(job: Job, copies: Copies, cnn: FittedCNN | None) -> tuple[Fit, Tensor]:
    """And the average's last layer. `cnn` is the model's, unless the copies trained that too."""
    job, examples, config = replace(job, encode=encode), job.train, job.model.config
    features = job.encoder_features(examples)
    assert features is not None
    cnn = cnn or _tuned_cnn(job)
    head, diagnostics = fit_head_out_of_fold(
        features, cnn, examples, config, job.settings.seed, copies.outputs
    )
    head.load_into(job.model)
    familiarity = None if config.pair_encoding else from_layer(features, examples, is_tuned=True)
    return Fit(head.held_out, cnn, head, diagnostics, familiarity=familiarity), features[:, -1]


def _held_out_outputs(job: Job) -> tuple[Tensor, dict[str, Tensor]]:
    """The copy's features, and each candidate's outputs from a fit to all the other examples.

    The candidates do learn from the rest of the held-out fold, which keeps the estimate from
    being that of a model with far fewer rows.
    """
    features = job.encoder_features(job.train)
    assert features is not None
    mean, scale = standardisation(features)
    config, seed = job.model.config, job.settings.seed
    candidates = encoder_candidates((features - mean) * scale, job.train, config, seed)
    if not job.cnn and (cnn := _tuned_cnn(job)):
        candidates |= cnn.candidates
    return features, {name: candidate.held_out for name, candidate in candidates.items()}


def _tuned_cnn(job: Job) -> FittedCNN | None:
    """A classifier over the model's CNN as it is."""
    if (features := job.cnn_features(job.train)) is None:
        return None
    alpha = alpha_for(features)
    candidate = ridge(alpha * features, slice(None), job.train)
    columns = slice(job.model.encoder_width, None)
    return FittedCNN({}, {"tuned cnn": replace(candidate, columns=columns)}, alpha)


def _pays(outputs: dict[str, Tensor], untuned: Fit, is_scored: Tensor, seed: int) -> bool:
    """By the Brier score. Few rows nearly always gain, so they must show a clear loss."""
    examples = untuned.held_out.examples
    if untuned.cnn:
        outputs = outputs | {name: x.held_out for name, x in untuned.cnn.candidates.items()}
    scored, weights = examples.select(is_scored), examples.calibration_weights[is_scored]
    stacked = torch.stack(list(outputs.values()), dim=2)[is_scored]
    prior = prior_weights(list(outputs), examples.task, examples.targets.shape[1])
    tuned = blend_out_of_fold(
        stacked, prior, scored.targets, weights, examples.task, scored.folds(seed)
    )
    gains = _brier(untuned.held_out.logits[is_scored], scored) - _brier(tuned, scored)
    gains = gains * scored.weights
    doubt = 2 * gains.std(correction=0) / len(gains) ** 0.5
    return bool(gains.mean() >= (-doubt if has_few_rows(examples) else 0))


def has_few_rows(examples: Examples) -> bool:
    return len(examples.groups[examples.has_row].unique()) <= FEW_ROWS


def _brier(logits: Tensor, examples: Examples) -> Tensor:
    return (logits.softmax(1) - examples.targets).square().sum(1)


def _announce(job: Job, tuner: Tuner, *, may_give_up: bool) -> None:
    sequences, config = job.train.sequences, job.model.config
    read = sum(map(len, sequences))
    tuned_on = sum(min(len(ids), config.window or config.max_tokens) for ids in sequences)
    tokens = (tuner.copies + 1) * read + (tuner.copies - 1) * tuner.cost * tuned_on
    seconds = tokens * seconds_per_token(job.model, sequences)
    if seconds >= MIN_SECONDS_TO_ANNOUNCE:
        unless = ", unless a first fold shows that it does not pay" if may_give_up else ""
        logger.warning(
            "Tuning the encoder will take about %d min%s. --method frozen is the quick way.",
            math.ceil(seconds / 60),
            unless,
        )
