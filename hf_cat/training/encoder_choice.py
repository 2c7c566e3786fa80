"""`--preset best`: try a short list of encoders on a sample, out of fold."""

import logging
import math
import random
from dataclasses import replace
from statistics import fmean

import numpy as np

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input, halves
from hf_cat.data.splitting import FOLDS
from hf_cat.estimation.scored import Scored
from hf_cat.features.branches import seconds_per_token
from hf_cat.training.estimating import estimate_of
from hf_cat.training.frozen import frozen
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS
from hf_cat.training.preparing import prepare_job
from hf_cat.training.results import EncoderChoice
from hf_cat.training.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, Settings

# What is tried beside each default.
LARGER_ENCODERS = {
    ENGLISH_ENCODER: ("intfloat/e5-base-v2", "sentence-transformers/all-mpnet-base-v2"),
    MULTILINGUAL_ENCODER: ("sentence-transformers/paraphrase-multilingual-mpnet-base-v2",),
}
LARGER_COST = 3  # of a token, in the default encoder's time
TUNING_PASSES = 10  # about what tuning costs, in passes of the encoder over the rows
MAX_ROWS, MAX_CHARACTERS, MAX_TEXT_CHARACTERS = 1000, 200_000, 500
logger = logging.getLogger(__name__)


def choose_encoder(data: Corpus, settings: Settings) -> EncoderChoice | None:
    """`settings` are resolved, with the default encoder. None if no row can be held out."""
    if len(data.labelled.inputs) < 2:
        return None
    inputs, sample = _sample(data, settings.seed)
    encoders = [str(settings.encoder), *LARGER_ENCODERS[str(settings.encoder)]]
    trials: dict[str, Scored] = {}
    for encoder in encoders:
        job = prepare_job(sample, _trial_settings(settings, encoder), data.class_names)
        if not job.train.splitter.can_hold_out:
            return None
        if not trials:
            _announce(len(encoders), job, prepare_job(data, settings))
        if (scored := estimate_of(job, frozen(job).held_out)) is None:
            return None
        trials[encoder] = scored
    folds = job.train.folds(settings.seed)[job.train.of_row].numpy()
    return _choice(trials, inputs, folds)


def _choice(trials: dict[str, Scored], inputs: list[Input], folds: np.ndarray) -> EncoderChoice:
    """The least squared error wins. Each fold is also judged by the winner on the other folds."""
    encoders, scored = list(trials), list(trials.values())
    errors = np.stack([one.squared_errors for one in scored])
    winner = errors.sum(1).argmin()
    other_scores: dict[Input, np.ndarray] = {}
    for fold in np.unique(folds):
        if (other := errors[:, folds != fold].sum(1).argmin()) != winner:
            rows = np.flatnonzero(folds == fold)
            other_scores |= {inputs[row]: scored[other].scores[row] for row in rows}
    return EncoderChoice(encoders[winner], trials, other_scores)


def _sample(data: Corpus, seed: int) -> tuple[list[Input], Corpus]:
    """Some of the inputs, and their rows with each text cut to its opening."""
    labelled = data.labelled
    length = fmean(sum(map(len, halves(_opening(item)))) for item in labelled.inputs)
    count = min(len(labelled), MAX_ROWS, int(MAX_CHARACTERS / max(length, 1)))
    some = data.select(sorted(random.Random(seed).sample(range(len(labelled)), count)))
    cut = replace(some.labelled, inputs=list(map(_opening, some.labelled.inputs)))
    return some.labelled.inputs, Corpus(cut, classes=data.classes)


def _opening(item: Input) -> Input:
    if isinstance(item, str):
        return item[:MAX_TEXT_CHARACTERS]
    return item[0][:MAX_TEXT_CHARACTERS], item[1][:MAX_TEXT_CHARACTERS]


def _trial_settings(settings: Settings, encoder: str) -> Settings:
    """The encoder reads as it will in the end, so the cache spares the winner a second pass."""
    kept = ("seed", "cache", "prompt", "max_length", "class_weight", "redact")
    pooling = None if settings.learns_pooling else settings.pooling
    shared = {name: getattr(settings, name) for name in (*kept, "pair_encoding", "pair_features")}
    return Settings("frozen", encoder, use_cnn=False, pooling=pooling, **shared)


def _announce(encoders: int, trial: Job, whole: Job) -> None:
    def tokens(job: Job) -> int:
        return sum(map(len, job.train.sequences))

    settings = whole.settings
    is_tuned = METHODS[settings.method].encoder_training != "none"
    passes = TUNING_PASSES if is_tuned else 1
    trying = tokens(trial) * (1 + (encoders - 1) * LARGER_COST)
    training = tokens(whole) * passes + sum(map(len, whole.pool.sequences))
    training *= FOLDS if settings.cross_validate and is_tuned else 1
    minutes = seconds_per_token(whole.model, whole.train.sequences) / 60
    low, high = (math.ceil(minutes * (trying + training * cost)) for cost in (1, LARGER_COST))
    logger.warning(
        "Trying %d encoders on %s rows, and then training the best: about %s min, and downloads.",
        encoders,
        f"{len(trial.train.rows):,}",
        f"{low} to {high}" if low < high else high,
    )
