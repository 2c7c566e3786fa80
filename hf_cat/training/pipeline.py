"""The one way from a corpus to a trained model: resolve the settings, prepare a job, and run it."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label
from hf_cat.data.language import is_english
from hf_cat.data.provenance import missing_fair_rows
from hf_cat.estimation.classes import remarks_on
from hf_cat.estimation.fair_sample import note_on_missing_rows, on_fair_sample
from hf_cat.estimation.thresholds import abstention_for, note_on_abstention
from hf_cat.features.branches import check_finite
from hf_cat.training.checks import check_trainable, notes_on_unused, tokenizer_trouble
from hf_cat.training.encoder_choice import choose_encoder
from hf_cat.training.estimating import estimate_of
from hf_cat.training.familiarity import allow_for_stand_ins, from_validation
from hf_cat.training.job import Job
from hf_cat.training.labellers import choose_weights, labellers_of, notes_on_labellers, with_weights
from hf_cat.training.methods import METHODS, choose_method, uses_validation
from hf_cat.training.preparing import job_for, prepare_job
from hf_cat.training.results import ClassSummary, EncoderChoice, Fit, Trained, TrainingResult
from hf_cat.training.self_training.checks import check_classes_without_rows, notes_on_self_training
from hf_cat.training.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, PRESETS, Settings
from hf_cat.training.summary import summarise
from hf_cat.training.unknown_classes import allow_for_unknown_classes


def train(corpus: Corpus, settings: Settings) -> Trained:
    started, notes, choice = time.perf_counter(), [], None
    resolved = resolve_settings(settings, corpus)
    check_corpus(corpus, resolved)
    if settings.encoder is None and resolved.encoder == MULTILINGUAL_ENCODER:
        notes.append("Not all of the text is English, so the encoder is a multilingual one.")
    if settings.encoder is None and settings.preset == "best" and resolved.method != "cnn":
        choice = choose_encoder(corpus, resolved)
        resolved = replace(resolved, encoder=choice.encoder) if choice else resolved
        notes.append(choice.note if choice else "Too few rows a class to choose an encoder by.")
    job = prepare_job(corpus, resolved)
    if weights := choose_weights(job):
        weighted = job_for(job.model, with_weights(corpus, weights), resolved)
        job = replace(weighted, labeller_weights=weights)
    if trouble := tokenizer_trouble(corpus.texts, job.model.tokenizer):
        warnings.warn(trouble, stacklevel=2)
    notes += notes_on_unused(resolved, corpus.has_pairs, job.validation is not None)

    timings = {"prepare": time.perf_counter() - started}
    result = run_job(job, choice=choice)
    result = replace(result, notes=notes + result.notes, timings=timings | result.timings)
    return Trained(job.model, job.model.tokenizer, result)


def check_corpus(corpus: Corpus, settings: Settings) -> None:
    check_classes_without_rows(corpus, settings)
    check_trainable(corpus.labelled, settings, len(corpus.classes))
    corpus.check_validation()


def resolve_settings(settings: Settings, corpus: Corpus) -> Settings:
    """Make every choice that the caller left open."""
    settings = settings.filled(PRESETS.get(settings.preset or "", {}))
    if settings.method == "auto":
        settings = replace(
            settings, method=choose_method(corpus.labelled, settings), tuning_must_pay=True
        )
    if settings.encoder is None:
        encoder = ENGLISH_ENCODER if is_english(corpus.texts) else MULTILINGUAL_ENCODER
        settings = replace(settings, encoder=encoder)
    return settings.filled(METHODS[settings.method].defaults)


def run_job(
    job: Job, method: Callable[[Job], Fit] | None = None, choice: EncoderChoice | None = None
) -> TrainingResult:
    """Train the job's model, estimate how good it is, and note that in its config.

    :param method: Replaces the one that the settings name.
    :param choice: How these rows chose the model's encoder, if they did.
    """
    started, settings, model = time.perf_counter(), job.settings, job.model
    model.set_abstention(None)
    fit = (method or METHODS[settings.method].fit)(job)
    check_finite(model.eval(), "Training diverged. Try a lower learning rate.")
    fitted = time.perf_counter()

    held_out, notes = estimate_of(job, fit.held_out), list(job.notes)
    estimate = abstention = None
    notes += notes_on_self_training(fit.self_training, job.corpus, settings, model.config.labels)
    if held_out and (fit.held_out.examples.split == "train" or settings.cross_validate):
        held_out, remarks = allow_for_unknown_classes(model, held_out, job.corpus)
        estimate, notes = on_fair_sample(held_out, job.corpus.labelled), notes + remarks
    elif held_out:
        estimate = on_fair_sample(held_out)
    if fit.declined_tuning:
        settings = replace(settings, method="frozen")
        notes.append("Tuning the encoder did not pay on held-out rows, so it stays frozen.")
    if target := settings.target_precision:
        abstention = abstention_for(estimate, target) if estimate else None
        notes.append(note_on_abstention(abstention, target, estimate))
    calibration_rows = estimate
    if estimate is not None and choice:
        estimate = choice.allowed_for(estimate)
    labellers = labellers_of(job.corpus, job.labeller_weights, estimate)
    notes += notes_on_labellers(labellers, estimate)
    if estimate is not None:
        notes += remarks_on(estimate, is_balanced=bool(settings.class_weight))
    elif fit.held_out.examples:
        notes.append(_why_no_estimate(job.corpus, fit))

    familiarity = fit.familiarity
    if (
        familiarity is None
        and not fit.diagnostics
        and uses_validation(settings)
        and fit.held_out.examples
    ):
        familiarity = from_validation(model, *job.split())
    model.set_abstention(familiarity, abstention.min_confidence if abstention else 0)
    allow_for_stand_ins(model, job.corpus)
    result = TrainingResult(
        estimate,
        notes,
        {"fit": fitted - started, "estimate": time.perf_counter() - fitted},
        settings,
        job.corpus,
        model.config,
        fit,
        held_out,
        calibration_rows,
        abstention=abstention,
        class_summaries=_class_summaries(job, fit),
        labellers=labellers,
        choice=choice,
    )
    model.config.training_summary = summarise(result)
    return result


def _why_no_estimate(corpus: Corpus, fit: Fit) -> str:
    rows = corpus.labelled
    if corpus.validation and fit.held_out.examples.split == "validation":
        rows = corpus.validation
    if missing_fair_rows(rows.provenance):
        return note_on_missing_rows(rows)
    if not corpus.labelled.labels_vary:
        return (
            "There is no estimate, since every labelled row has the same label. "
            "Label a few rows of each kind, or score other rows with --test."
        )
    return (
        "There is no estimate: most rows are the only text of their class. "
        "Label a second row of each class, or score other rows with --test."
    )


def _class_summaries(job: Job, fit: Fit) -> dict[Label, ClassSummary]:
    if not (found := fit.self_training):
        return {}
    classes = zip(job.model.config.labels, found.shares, found.typical, strict=False)
    return {
        label: ClassSummary(share, [job.pool.inputs[i] for i in rows])
        for label, share, rows in classes
    }
