"""The methods. Each is a function that calls stages, and a row of the table `METHODS`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from hf_cat.data.labelled import LabelledTexts
from hf_cat.estimation.calibration import tempering_factor
from hf_cat.training.architecture import Architecture
from hf_cat.training.encoder.contrastive import train_contrastive
from hf_cat.training.encoder.finishing import average_with_start, calibrate, weights_of
from hf_cat.training.frozen import frozen
from hf_cat.training.job import NO_POOL, Job
from hf_cat.training.results import Fit
from hf_cat.training.self_training.stages import Vectors, self_train_again, with_every_class
from hf_cat.training.settings import Settings

MAX_CONTRASTIVE_ROWS = 400
MAX_CONTRASTIVE_CHARACTERS = 60_000  # which holds the stage to a few minutes on two cores
BEST_LIMIT = 3  # times both, under the preset `best`
MAX_TUNED_POOL_TOKENS = 50_000  # read again by the tuned encoder, which no cache can spare
MIN_EXAMPLES_FOR_THRESHOLDS = 200
MIN_FINE_TUNING_STEPS = 100


def contrastive(job: Job) -> Fit:
    model, job = job.model, with_every_class(job).with_names()
    before = frozen(job)  # gives the held-out scores, while the encoder has yet to see the labels
    steps = train_contrastive(model, job.train, job.settings)
    after = frozen(replace(job, cnn=before.cnn, pool=NO_POOL, is_tuned=True))
    assert after.head is not None
    head = after.head.scaled(tempering_factor(model.config.num_labels))
    if before.self_training and before.self_training.mixing_weight:
        vectors = Vectors.of(replace(job, pool=job.pool.first(MAX_TUNED_POOL_TOKENS)))
        head = self_train_again(head, job.train, vectors, before.self_training)
    head.load_into(model)
    held_out = replace(before.held_out, before_tuning=True)
    return replace(
        before, held_out=held_out, head=head, contrastive_steps=steps, familiarity=after.familiarity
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
        calibrate(model, validation).load_into(model)
        if len(validation) < MIN_EXAMPLES_FOR_THRESHOLDS:  # the start's come from far more rows
            model.config.thresholds = start.held_out.thresholds
    return replace(
        start,
        held_out=replace(start.held_out, before_tuning=True),
        fine_tuning=tuning,
        kept_change=kept_change,
        familiarity=None if kept_change else start.familiarity,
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
    head = calibrate(model, validation)
    head.load_into(model)
    return Fit(head.held_out, head=head, fine_tuning=tuning)


@dataclass(frozen=True)
class Method:
    fit: Callable[[Job], Fit]  # which trains the job's model in place
    architecture: Architecture
    # How it trains the encoder, which decides the options that it takes.
    encoder_training: Literal["none", "contrastive", "fine-tuning"] = "none"
    defaults: Mapping[str, object] = field(default_factory=dict)  # of `Settings`
    self_trains: bool = False  # whether it is given the classes' names and the unlabelled texts

    @property
    def fine_tunes(self) -> bool:
        return self.encoder_training == "fine-tuning"


# A head that trains by gradient steps learns slowly from unit vectors.
RAW_LAST_LAYER = Architecture(all_layers=False, normalize=False)
METHODS = {
    "frozen": Method(frozen, Architecture(has_ngrams=True), self_trains=True),
    "joint": Method(joint, Architecture(has_filters=True), "fine-tuning"),
    "contrastive": Method(
        contrastive, Architecture(has_ngrams=True), "contrastive", self_trains=True
    ),
    "probe": Method(frozen, Architecture(all_layers=False)),
    "finetune": Method(end_to_end, RAW_LAST_LAYER, "fine-tuning"),
    "lora": Method(end_to_end, RAW_LAST_LAYER, "fine-tuning", {"lora_rank": 8}),
    "adapter": Method(end_to_end, replace(RAW_LAST_LAYER, adapter_size=64), "fine-tuning"),
    "cnn": Method(frozen, Architecture(has_encoder=False, has_filters=True)),
}


def uses_validation(settings: Settings) -> bool:
    """Whether validation rows choose an epoch or a setting."""
    return METHODS[settings.method].fine_tunes or settings.head_needs_validation


def self_trains(settings: Settings) -> bool:
    return METHODS[settings.method].self_trains and not settings.head_needs_validation


def choose_method(data: LabelledTexts, settings: Settings) -> str:
    """The rule behind `auto`."""
    texts, limit = set(data.texts), BEST_LIMIT if settings.preset == "best" else 1
    size = max(len(texts) / MAX_CONTRASTIVE_ROWS, sum(map(len, texts)) / MAX_CONTRASTIVE_CHARACTERS)
    default_model = settings.preset != "paper" and settings.pooling in (None, "mean")
    return "contrastive" if size <= limit and default_model and can_contrast(data) else "frozen"


def can_contrast(data: LabelledTexts) -> bool:
    return bool(data) and data.task == "classification" and not data.has_pairs
