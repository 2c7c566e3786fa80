"""The one way from rows to a trained model: resolve the settings, prepare a job, and run it."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label, LabelledTexts, halves
from hf_cat.data.language import is_english
from hf_cat.estimation.classes import remarks_on
from hf_cat.estimation.fair_sample import on_fair_sample
from hf_cat.estimation.precision import abstention_for, note_on_abstention
from hf_cat.features.branches import check_finite
from hf_cat.training.checks import check_trainable, notes_on, notes_on_unused, tokenizer_trouble
from hf_cat.training.encoder_choice import choose_encoder
from hf_cat.training.estimate import estimate_of
from hf_cat.training.familiarity import from_validation
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS, choose_method, needs_filters, uses_validation
from hf_cat.training.preparing import prepare_job, without_twin_examples
from hf_cat.training.results import ClassSummary, Fit, Trained, TrainingResult
from hf_cat.training.self_training.checks import (
    check_classes_without_rows,
    notes_on_self_training,
)
from hf_cat.training.self_training.pool import sample
from hf_cat.training.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, PRESETS, Settings
from hf_cat.training.summary import summarise


def train(data: Corpus, settings: Settings) -> Trained:
    started, labelled = time.perf_counter(), data.labelled
    texts = labelled.texts + [text for item in sample(data.unlabelled) for text in halves(item)]
    resolved = resolve_settings(settings, labelled, texts)
    check_data(data, resolved)
    usable = without_twin_examples(data.with_usable_validation())
    notes, choice = [], None
    if settings.encoder is None and resolved.encoder == MULTILINGUAL_ENCODER:
        notes.append("The text does not look like English, so the encoder is a multilingual one.")
    if settings.encoder is None and settings.preset == "best" and resolved.method != "cnn":
        choice = choose_encoder(usable, resolved)
        resolved = replace(resolved, encoder=choice.encoder) if choice else resolved
        notes.append(choice.note if choice else "Too few rows a class to choose an encoder by.")
    job = replace(prepare_job(usable, resolved), choice=choice)
    if trouble := tokenizer_trouble(texts, job.model.tokenizer):
        warnings.warn(trouble, stacklevel=2)

    if left_out := len(data.validation or ()) - (len(job.validation.rows) if job.validation else 0):
        notes.append(
            f"Left out {left_out:,} validation rows with a new label, or the text or a near-duplicate "
            "of a training row."
        )
    notes += notes_on_unused(resolved, labelled.has_pairs, job.validation is not None)
    notes += notes_on(labelled, job.train, job.model.config.max_tokens)
    timings = {"prepare": time.perf_counter() - started}
    result = run_job(job, usable)
    result = replace(result, notes=notes + result.notes, timings=timings | result.timings)
    return Trained(job.model, job.model.tokenizer, result)


def check_data(data: Corpus, settings: Settings) -> None:
    check_classes_without_rows(data, settings)
    check_trainable(data.labelled, settings, len(data.classes))


def resolve_settings(
    settings: Settings, rows: LabelledTexts, texts: Sequence[str] = ()
) -> Settings:
    """Make every choice that the caller left open. `texts` are all there are, labelled or not."""
    settings = settings.filled(PRESETS.get(settings.preset or "", {}))
    if settings.method == "auto":
        filters = needs_filters(rows, settings)
        settings = replace(settings, method=choose_method(rows, settings), filters=filters)
    if settings.encoder is None:
        english = is_english(texts or rows.texts)
        settings = replace(settings, encoder=ENGLISH_ENCODER if english else MULTILINGUAL_ENCODER)
    if settings.target_precision and settings.method in ("contrastive", "joint"):
        settings = replace(settings, cross_validate=True)  # their usual estimate is of their start
    return settings.filled(METHODS[settings.method].defaults)


def run_job(job: Job, data: Corpus, method: Callable[[Job], Fit] | None = None) -> TrainingResult:
    """Train the job's model, estimate how good it is, and note that in its config.

    :param method: Replaces the one that the settings name.
    """
    started, settings, config = time.perf_counter(), job.settings, job.model.config
    job.model.set_abstention(None)
    fit = (method or METHODS[settings.method].fit)(job)
    check_finite(job.model.eval(), "Training diverged. Try a lower learning rate.")
    fitted = time.perf_counter()
    estimate, notes = estimate_of(job, data, fit), list(job.notes)
    notes += notes_on_self_training(fit.self_training, data, settings, config.labels)
    if estimate is not None and data.picked:
        estimate, remarks = on_fair_sample(estimate, data.picked)
        notes += remarks
    abstention = None
    if target := settings.target_precision:
        abstention = abstention_for(estimate, target) if estimate else None
        notes.append(note_on_abstention(abstention, target))
    if estimate is not None and job.choice:  # after the threshold, which is this model's own
        estimate = job.choice.allowed_for(estimate)
    familiarity = fit.familiarity
    if familiarity is None and uses_validation(settings) and fit.estimate.examples:
        familiarity = from_validation(job.model, *job.split())
    job.model.set_abstention(familiarity, abstention.min_confidence if abstention else 0)
    if estimate is not None:
        notes += remarks_on(estimate, is_balanced=bool(settings.class_weight))
    elif config.task == "classification" and len(data.labelled.class_counts) == 1:
        notes.append(
            "There is no estimate, since only one class has labelled rows. "
            "Label a few rows of each class, or score other rows with --test."
        )
    elif fit.estimate.examples:
        notes.append(
            "There is no estimate: most rows are the only text of their class. "
            "Label a second row of each class, or score other rows with --test."
        )
    timings = {"fit": fitted - started, "estimate": time.perf_counter() - fitted}
    result = TrainingResult(
        estimate,
        notes,
        timings,
        settings,
        data,
        config,
        fit,
        abstention=abstention,
        caught=_caught(job, fit),
        choice=job.choice,
    )
    config.training_summary = summarise(result)
    return result


def _caught(job: Job, fit: Fit) -> dict[Label, ClassSummary]:
    if not (found := fit.self_training):
        return {}
    classes = zip(job.model.config.labels, found.shares, found.typical, strict=False)
    return {
        x: ClassSummary(share, [job.pool.inputs[i] for i in rows]) for x, share, rows in classes
    }
