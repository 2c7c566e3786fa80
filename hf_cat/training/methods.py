"""The methods. Each is a function that calls stages, and a row of the table `METHODS`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import torch

from hf_cat.data.labelled import LabelledTexts
from hf_cat.data.near_duplicates import near_duplicate_groups
from hf_cat.errors import CatError
from hf_cat.model.pooling import LEARNED_POOLINGS
from hf_cat.training.cnn.filters import fit_cnn_on_dev, fit_cnn_out_of_fold
from hf_cat.training.encoder.contrastive import scale_temperature, train_contrastive
from hf_cat.training.encoder.finishing import average_with_start, fit_temperature, weights_of
from hf_cat.training.familiarity import from_layer, from_pool
from hf_cat.training.heads.learned_pooling import train_pooling
from hf_cat.training.heads.on_dev import fit_head_on_dev
from hf_cat.training.heads.out_of_fold import fit_head_out_of_fold
from hf_cat.training.job import NO_POOL, Job
from hf_cat.training.results import Fit
from hf_cat.training.self_training.names import with_class_texts
from hf_cat.training.self_training.stages import (
    first_rows,
    fit_head_to_names,
    self_train,
    self_train_again,
)
from hf_cat.training.settings import Settings

MAX_CONTRASTIVE_ROWS = 400
MAX_CONTRASTIVE_CHARACTERS = 60_000  # which holds the stage to a few minutes on two cores
BEST_LIMIT = 3  # times both, under the preset `best`
MAX_TUNED_POOL_TOKENS = 50_000  # read again by the tuned encoder, which no cache can spare
MIN_EXAMPLES_FOR_THRESHOLDS = 200
MIN_FINE_TUNING_STEPS = 100


def frozen(job: Job, *, is_tuned: bool = False) -> Fit:
    """Fit everything except the encoder, which `is_tuned` if it has trained on the examples."""
    if not len(job.train.rows):
        return _from_names(job)
    job = _with_every_class(job)
    if len(job.train) < 2:
        raise CatError("Training needs at least two texts that the tokenizer can tell apart.")
    model = job.model
    learns_pooling = model.encoder is not None and model.config.pooling in LEARNED_POOLINGS
    if learns_pooling or job.settings.head == "dev":
        return _on_validation(job, learns_pooling)
    return _out_of_fold(job, is_tuned)


def _from_names(job: Job) -> Fit:
    if len(job.pool) < 2:
        raise CatError("Training needs at least two texts that the tokenizer can tell apart.")
    model, vectors = job.model, job.vectors(job.train)
    head, self_training = fit_head_to_names(model, job.train, vectors)
    head.load_into(model)
    familiarity = from_pool(
        model, vectors.pool, torch.from_numpy(near_duplicate_groups(job.pool.inputs))
    )
    return Fit(head.held_out, head=head, self_training=self_training, familiarity=familiarity)


def _with_every_class(job: Job) -> Job:
    """A class with no example starts from its name, and from the texts that the name finds."""
    bare = (job.train.targets.sum(0) == 0).nonzero()[:, 0].tolist()
    if not (bare and job.names) or job.settings.head_needs_validation:
        return job
    texts = [list(own) for own in job.names]
    if job.pool:
        found = first_rows(job.train, job.vectors(job.train), bare)
        for label, rows in zip(bare, found, strict=True):
            texts[label] += [job.pool.sequences[i] for i in rows]
    train = with_class_texts(job.train, texts)
    totals = train.weights @ train.targets
    # Each weighs as much as a typical class, or beside hundreds of rows it would never be given.
    typical = totals[job.train.targets.any(0)].median()
    factors = torch.ones_like(totals)
    factors[bare] = (typical / totals[bare].clamp(min=1)).clamp(min=1)
    weights = torch.where(
        train.has_row(), train.weights, train.weights * (train.targets * factors).amax(1)
    )
    return replace(job, train=replace(train, weights=weights))


def _out_of_fold(job: Job, is_tuned: bool) -> Fit:
    model, examples, settings, cnn = job.model, job.train, job.settings, None
    if model.cnn is not None:
        cnn = job.cnn or fit_cnn_out_of_fold(model, examples, settings)
        cnn.load_into(model)
    features, self_training = job.encoder_features(examples), None
    head, diagnostics = fit_head_out_of_fold(features, cnn, examples, model.config, settings.seed)
    if job.pool:
        vectors = job.vectors(examples, features)
        head, self_training = self_train(head, examples, vectors, settings.seed)
    head.load_into(model)
    familiarity = None
    if features is not None and not model.config.pair_encoding:
        # A tuned last layer holds its own rows far closer than any new text. The middle does not.
        layer = features.shape[1] // 2 if is_tuned else -1
        is_fair = not is_tuned or features.shape[1] > 1
        familiarity = from_layer(features, examples, layer, model.config.task) if is_fair else None
    return Fit(
        head.held_out, cnn, head, diagnostics, self_training=self_training, familiarity=familiarity
    )


def _on_validation(job: Job, learns_pooling: bool) -> Fit:
    model, (train, dev), settings, cnn = job.model, job.split(), job.settings, None
    if model.cnn is not None:
        cnn = job.cnn or fit_cnn_on_dev(model, train, dev, settings)
        cnn.load_into(model)
    if learns_pooling:
        head = train_pooling(model, train, dev, settings)
    else:
        features = job.features(train), job.features(dev)
        head = fit_head_on_dev(*features, train, dev, model.config.task, settings.alpha)
    head.load_into(model)
    return Fit(head.held_out, cnn, head)


def contrastive(job: Job) -> Fit:
    model, job = job.model, _with_every_class(job)
    named = replace(job, train=with_class_texts(job.train, job.names))
    before = frozen(named)  # gives the estimate, while the encoder has yet to see the labels
    steps = train_contrastive(model, named.train, job.settings)
    after = frozen(replace(named, cnn=before.cnn, pool=NO_POOL), is_tuned=True)
    assert after.head is not None
    head = scale_temperature(after.head)
    if before.self_training and before.self_training.trust:
        vectors = replace(named, pool=job.pool.first(MAX_TUNED_POOL_TOKENS)).vectors(named.train)
        head = self_train_again(head, named.train, vectors, before.self_training)
    head.load_into(model)
    estimate = replace(before.estimate, before_tuning=True)
    return replace(
        before, estimate=estimate, head=head, contrastive_steps=steps, familiarity=after.familiarity
    )


def joint(job: Job) -> Fit:
    model, (train, validation), settings = job.model, job.split(), job.settings
    start = frozen(replace(job, train=train, validation=validation))
    if settings.preset == "paper":  # the paper averages nothing, so the start competes as an epoch
        tuning = job.fine_tune(model, train, validation, settings, start_competes=True)
        kept_change = float(tuning.best_epoch > 0)
    else:
        start_weights = weights_of(model)
        tuning = job.fine_tune(model, train, validation, settings, start_competes=False)
        kept_change = average_with_start(model, start_weights, validation)
    if kept_change:  # or else the start won, and it is calibrated already
        fit_temperature(model, validation).load_into(model)
        if len(validation) < MIN_EXAMPLES_FOR_THRESHOLDS:  # the start's come from far more rows
            model.config.thresholds = start.estimate.thresholds
    estimate = replace(start.estimate, before_tuning=True)
    familiarity = None if kept_change else start.familiarity
    return replace(
        start,
        estimate=estimate,
        fine_tuning=tuning,
        kept_change=kept_change,
        familiarity=familiarity,
    )


def end_to_end(job: Job) -> Fit:
    """Fine-tune the encoder and the head at once, from a probe's head (Kumar et al., 2022).

    A random head spends the few steps that few rows give on itself. The papers, which set the
    head's rate, start from one all the same.
    """
    model, (train, validation), settings = job.model, job.split(), job.settings
    if settings.head_learning_rate is None:
        frozen(replace(job, train=train, validation=validation))
        steps_per_epoch = math.ceil(len(train.rows) / (settings.batch_size or 16))
        epochs = math.ceil(MIN_FINE_TUNING_STEPS / steps_per_epoch)
        settings = settings.filled({"epochs": min(max(epochs, 3), 10)})
    tuning = job.fine_tune(model, train, validation, settings, start_competes=False)
    head = fit_temperature(model, validation)
    head.load_into(model)
    return Fit(head.held_out, head=head, fine_tuning=tuning)


@dataclass(frozen=True)
class Method:
    fit: Callable[[Job], Fit]  # which trains the job's model in place
    # How it trains the encoder, which decides the options that it takes.
    encoder_training: Literal["none", "contrastive", "fine-tuning"] = "none"
    shape: Mapping[str, object] = field(default_factory=dict)  # arguments of `from_encoder`
    defaults: Mapping[str, object] = field(default_factory=dict)  # of `Settings`
    self_trains: bool = False  # whether it is given the unlabelled texts
    fits_ngrams: bool = False


ENCODER_ALONE = {"filter_sizes": [], "layers": [-1]}
NEW_HEAD = ENCODER_ALONE | {"normalize": False}  # a new head learns slowly from unit vectors

METHODS = {
    "frozen": Method(frozen, self_trains=True, fits_ngrams=True),
    "joint": Method(joint, "fine-tuning"),
    "contrastive": Method(contrastive, "contrastive", self_trains=True, fits_ngrams=True),
    "probe": Method(frozen, shape=ENCODER_ALONE),
    "finetune": Method(end_to_end, "fine-tuning", NEW_HEAD),
    "lora": Method(end_to_end, "fine-tuning", NEW_HEAD, {"lora_rank": 8}),
    "adapter": Method(end_to_end, "fine-tuning", NEW_HEAD | {"adapter_size": 64}),
    "cnn": Method(frozen, shape={"use_encoder": False}),
}


def uses_validation(settings: Settings) -> bool:
    """Whether validation rows choose an epoch or a setting."""
    fine_tunes = METHODS[settings.method].encoder_training == "fine-tuning"
    return fine_tunes or settings.head_needs_validation


def choose_method(data: LabelledTexts, settings: Settings) -> str:
    """The rule behind `auto`."""
    texts, limit = set(data.texts), BEST_LIMIT if settings.preset == "best" else 1
    size = max(len(texts) / MAX_CONTRASTIVE_ROWS, sum(map(len, texts)) / MAX_CONTRASTIVE_CHARACTERS)
    few = size <= limit
    default_model = settings.preset != "paper" and settings.pooling in (None, "mean")
    return "contrastive" if few and default_model and can_contrast(data) else "frozen"


def needs_filters(data: LabelledTexts, settings: Settings) -> bool:
    """Beside the n-gram path they cost much and add little, so `auto` needs a reason for them."""
    is_asked = settings.word_vectors != "encoder" or settings.static_word_vectors
    return is_asked or data.has_pairs or settings.head_needs_validation


def can_contrast(data: LabelledTexts) -> bool:
    return bool(data) and data.task == "classification" and not data.has_pairs
