"""The methods. Each is a function that calls stages, and a row of the table `METHODS`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from hf_cat.data.labelled import LabelledTexts
from hf_cat.training.architecture import Architecture
from hf_cat.training.cross_fitting import Tuner, fit_head_to_average, has_few_rows, tune_copies
from hf_cat.training.encoder.contrastive import train_contrastive, upper_half
from hf_cat.training.encoder.finishing import average_with_start, calibrate, weights_of
from hf_cat.training.frozen import fit_out_of_fold, frozen, with_class_rows
from hf_cat.training.job import Job
from hf_cat.training.joint_copy import tune_jointly
from hf_cat.training.results import FineTuning, Fit
from hf_cat.training.self_training.stages import Moved, Vectors, with_self_training
from hf_cat.training.settings import Settings

# Of the texts that `auto` tunes the encoder on, which is about half an hour on two cores.
MAX_TUNED_CHARACTERS, MAX_TUNED_ROWS = 2_500_000, 20_000
CHARACTERS_READ = 4000  # of a text, by default
MIN_EXAMPLES_FOR_THRESHOLDS = 200
MIN_FINE_TUNING_STEPS = 100


def contrastive(job: Job) -> Fit:
    job, settings, steps = with_class_rows(job), job.settings, list[int]()
    features = job.encoder_features(job.train)
    vectors = Vectors.of(job, features) if job.pool else None
    untuned = fit_out_of_fold(job, features)
    job = replace(job, cnn=untuned.cnn)

    def tune(part: Job, copy: int) -> None:
        steps.append(train_contrastive(job.model, part.train, settings, copy))

    count, passes = (3, 3) if has_few_rows(job.train) else (2, 2)
    tuner = Tuner(tune, upper_half(job.model), count, cost=2 * (settings.epochs or passes))
    if not (copies := tune_copies(job, tuner, untuned if settings.tuning_must_pay else None)):
        fit, moved = replace(untuned, declined_tuning=True), None
    else:
        fit, last_layer = fit_head_to_average(job, copies, untuned.cnn)
        # A learning curve needs features that have not seen the labels.
        assert untuned.diagnostics and fit.diagnostics
        diagnostics = replace(untuned.diagnostics, branches=fit.diagnostics.branches)
        fit = replace(fit, diagnostics=diagnostics, contrastive_steps=sum(steps))
        moved = Moved(copies.last_layer, last_layer.mean(0))
    return with_self_training(fit, job, vectors, moved)


def joint(job: Job) -> Fit:
    """Validation rows, a head that needs some, and `CatTrainer` all mean a single run."""
    settings = job.settings
    validates = job.validation or settings.head_needs_validation or settings.patience
    if validates or job.has_one_loop or not job.train.splitter.can_hold_out:
        return _joint_in_one_run(job)
    runs: list[FineTuning] = []

    def tune(part: Job, copy: int) -> None:
        runs.append(tune_jointly(part, copy))

    cost = 3 * (settings.epochs or 3)
    copies = tune_copies(job, Tuner(tune, list(job.model.parameters()), copies=3, cost=cost))
    assert copies is not None
    fit, _ = fit_head_to_average(job, copies, None)
    # A learning curve needs features that have not seen the labels.
    diagnostics = fit.diagnostics and replace(fit.diagnostics, features=None)
    return replace(fit, diagnostics=diagnostics, fine_tuning=runs[-1])


def _joint_in_one_run(job: Job) -> Fit:
    model, (train, validation), settings = job.model, job.split(), job.settings
    start = frozen(replace(job, train=train, validation=validation))
    if settings.preset == "paper":  # the paper averages nothing, so the start competes as an epoch
        tuning = job.fine_tune(model, train, validation, settings, start_competes=True)
        kept_change = float(tuning.best_epoch > 0)
    else:
        start_weights = weights_of(model)
        tuning = job.fine_tune(model, train, validation, settings, start_competes=False)
        kept_change = average_with_start(model, start_weights, validation)
    if not kept_change:  # the start won, and it is calibrated already
        return replace(start, fine_tuning=tuning, kept_change=kept_change)
    head = calibrate(model, validation)
    if len(validation) < MIN_EXAMPLES_FOR_THRESHOLDS:  # the start's come from far more rows
        thresholds = start.held_out.thresholds
        head = replace(
            head, held_out=replace(head.held_out, thresholds=thresholds, fold_thresholds=None)
        )
    head.load_into(model)
    return Fit(head.held_out, start.cnn, head, fine_tuning=tuning, kept_change=kept_change)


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
    texts = set(data.texts)
    characters = sum(min(len(text), CHARACTERS_READ) for text in texts)
    can_afford = len(texts) <= MAX_TUNED_ROWS and characters <= MAX_TUNED_CHARACTERS
    default_model = settings.preset != "paper" and settings.pooling in (None, "mean")
    return "contrastive" if can_afford and default_model and can_contrast(data) else "frozen"


def can_contrast(data: LabelledTexts) -> bool:
    return bool(data) and data.task == "classification" and not data.has_pairs
