"""The one way from rows to a trained model: resolve the settings, prepare a job, and run it."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from hf_cat.compute.branches import check_finite, encode, encode_cached
from hf_cat.data.labelled import Label, LabelledTexts
from hf_cat.data.language import is_english
from hf_cat.data.training_data import TrainingData
from hf_cat.data.twins import has_twin_in, twin_groups
from hf_cat.inference.scores import to_scores
from hf_cat.inference.tokenization import tokenize
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.metrics.classes import remarks_on
from hf_cat.metrics.scored import Scored, to_truth
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.building import build_model, target_scaling
from hf_cat.training.checks import check_trainable, notes_on, notes_on_unused, tokenizer_trouble
from hf_cat.training.examples import Examples, Tokenized, balancing_weights
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS, choose_method
from hf_cat.training.results import Fit, HeldOut, Trained, TrainingResult
from hf_cat.training.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, PRESETS, Settings
from hf_cat.training.summary import summarise

FOLDS = 5


def train(data: TrainingData, settings: Settings) -> Trained:
    started, labelled = time.perf_counter(), data.labelled
    resolved = resolve_settings(settings, labelled)
    check_trainable(labelled, resolved)
    usable = data.with_usable_validation()
    job = prepare_job(usable, resolved)
    if trouble := tokenizer_trouble(labelled, job.model.tokenizer):
        warnings.warn(trouble, stacklevel=2)

    notes = []
    if settings.encoder is None and resolved.encoder == MULTILINGUAL_ENCODER:
        notes.append("The text does not look like English, so the encoder is a multilingual one.")
    if left_out := len(data.validation or ()) - (len(job.validation.rows) if job.validation else 0):
        notes.append(
            f"Left out {left_out:,} validation rows with a new label, or the text or a near-twin "
            "of a training row."
        )
    notes += notes_on_unused(resolved, labelled.has_pairs, job.validation is not None)
    notes += notes_on(labelled, job.train, job.model.config.max_tokens)
    timings = {"prepare": time.perf_counter() - started}
    result = run_job(job, usable)
    result = replace(result, notes=notes + result.notes, timings=timings | result.timings)
    return Trained(job.model, job.model.tokenizer, result)


def resolve_settings(settings: Settings, rows: LabelledTexts) -> Settings:
    """Make every choice that the caller left open."""
    settings = settings.filled(PRESETS.get(settings.preset or "", {}))
    if settings.method == "auto":
        settings = replace(settings, method=choose_method(rows, settings))
    if settings.encoder is None:
        english = is_english(rows.texts)
        settings = replace(settings, encoder=ENGLISH_ENCODER if english else MULTILINGUAL_ENCODER)
    return settings.filled(METHODS[settings.method].defaults)


def prepare_job(data: TrainingData, settings: Settings, classes: list[Label] | None = None) -> Job:
    """Build an untrained model, and tokenize the rows for it."""
    model = build_model(data.labelled, settings, classes)

    def tokenized(rows: LabelledTexts) -> Tokenized:
        ids = tokenize(rows.inputs, model.tokenizer, model.config)
        return Tokenized(ids, to_truth(rows.labels, rows.task, model.config.labels))

    validation = tokenized(data.validation) if data.validation else None
    train = tokenized(data.labelled)
    if data.weights is not None:
        train = train._replace(weights=torch.tensor(data.weights).float())
        if model.config.task == "regression":
            model.config.update(target_scaling(data.labelled.labels, data.weights))
    return make_job(model, settings, train, validation)


def make_job(
    model: BertWithDomainCNN, settings: Settings, train: Tokenized, validation: Tokenized | None
) -> Job:
    weights = None
    if settings.class_weight:
        counted = (
            train.truth if train.weights is None else train.truth * train.weights.numpy()[:, None]
        )
        weights = balancing_weights(counted)
    examples = Examples.of(train.ids, train.truth, model.config, weights, train.weights)
    held = Examples.of(*validation[:2], model.config, weights) if validation else None
    job = Job(model, settings, examples, held, encode=encode_cached if settings.cache else encode)
    return _with_twins_grouped(job) if settings.group_twins else job


def _with_twins_grouped(job: Job) -> Job:
    """Group the training examples, and drop each validation example with a twin among them."""
    tokenizer, task, validation = job.model.tokenizer, job.model.config.task, job.validation
    texts = job.train.texts(tokenizer)
    train = replace(job.train, groups=torch.from_numpy(twin_groups(texts)))
    if job.train.can_be_held_out(task) and not train.can_be_held_out(task):
        note = (
            "The rows are too alike to keep near-twins apart, so the estimate holds only for more "
            "near-twins of them, and flatters the model on anything else. Add more varied rows."
        )
        return replace(job, notes=(note,))
    if validation:
        twinned = has_twin_in(validation.texts(tokenizer), texts)
        validation = validation.select(torch.from_numpy(~twinned))
    return replace(job, train=train, validation=validation or None)


def run_job(
    job: Job, data: TrainingData, method: Callable[[Job], Fit] | None = None
) -> TrainingResult:
    """Train the job's model, estimate how good it is, and note that in its config.

    :param method: Replaces the one that the settings name.
    """
    started, settings, config = time.perf_counter(), job.settings, job.model.config
    fit = (method or METHODS[settings.method].fit)(job)
    check_finite(job.model.eval(), "Training diverged. Try a lower learning rate.")
    fitted = time.perf_counter()
    estimate, notes = _estimate(job, data, fit), list(job.notes)
    if estimate is not None:
        notes += remarks_on(estimate, is_balanced=bool(settings.class_weight))
    elif fit.estimate.examples:
        notes.append(
            "There is no estimate: most rows are the only text of their class. "
            "Label a second row of each class, or score other rows with --test."
        )
    timings = {"fit": fitted - started, "estimate": time.perf_counter() - fitted}
    result = TrainingResult(estimate, notes, timings, settings, data, config, fit)
    config.training_summary = summarise(result)
    return result


def _estimate(job: Job, data: TrainingData, fit: Fit) -> Scored | None:
    held_out, config, train = fit.estimate, job.model.config, job.train
    if data.validation and held_out.examples is job.validation and not job.settings.cross_validate:
        return _scored(held_out, data.validation, config.labels)
    if not (held_out.examples and train.can_be_held_out(config.task)):
        return None
    if job.settings.cross_validate:
        return _cross_validate(job, data)
    if held_out.examples is train and not held_out.out_of_fold:  # no row could be held out
        return None
    return _scored(held_out, data.labelled, config.labels)


def _scored(held_out: HeldOut, source: LabelledTexts, classes: list[Label]) -> Scored:
    examples = held_out.examples
    logits = examples.in_label_units(held_out.logits.double()[examples.of_row])
    how = "before the encoder was tuned, " * held_out.before_tuning + held_out.how
    rows, scores = source.select(examples.rows.tolist()), to_scores(logits, source.task)
    groups = examples.groups[examples.of_row].numpy()
    return Scored(
        rows,
        scores,
        classes,
        held_out.thresholds,
        how,
        out_of_fold=held_out.out_of_fold,
        groups=groups,
        before_tuning=held_out.before_tuning,
    )


def _cross_validate(job: Job, data: TrainingData) -> Scored:
    """Score each row with a model for which every stage ran again without it."""
    config, rows = job.model.config, data.labelled
    settings = replace(job.settings, checkpoints=None)
    folds = job.train.folds(FOLDS, settings.seed)[job.train.of_row].numpy()
    scores = np.zeros((len(rows), config.num_labels))
    for fold in np.unique(folds):
        out, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        part = prepare_job(data.select(rest), settings, config.classes)
        METHODS[settings.method].fit(part)
        scores[out] = torch_predictor(part.model).scores(rows.select(out).inputs)
    how = f"by {len(np.unique(folds))}-fold cross-validation of every stage"
    groups = job.train.groups[job.train.of_row].numpy()
    return Scored(
        rows, scores, config.labels, config.thresholds, how, out_of_fold=True, groups=groups
    )
