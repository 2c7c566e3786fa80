"""From what a `CatTrainer` was given, to a job for the pipeline.

A run starts from a new model, from a trained one, or in the middle of a loop.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hf_cat.data.corpus import Corpus
from hf_cat.errors import CatError
from hf_cat.files.table import listing
from hf_cat.model import BertWithDomainCNN
from hf_cat.trainer.arguments import notes_on_arguments, settings_for
from hf_cat.trainer.resuming import Snapshot, restore
from hf_cat.trainer.uploads import CARD_FACTS
from hf_cat.training.building import reshape
from hf_cat.training.continuing import continue_training, is_trained
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS
from hf_cat.training.preparing import TokenizedTexts, job_for, scale_targets
from hf_cat.training.results import Fit, HeldOut
from hf_cat.training.settings import Settings
from hf_cat.training.summary import summarise_training, with_earlier_rows

CONTINUES = (
    "The model is trained already, so it goes on from its weights. Its card has no score until you "
    "call evaluate() on new rows of every label, and it loses what `predict` abstains by."
)


@dataclass(frozen=True)
class Run:
    """What the user has given, and has built around it, which must go on working."""

    model: BertWithDomainCNN
    args: CatTrainingArguments
    corpus: Corpus
    is_wrapped: bool  # by PEFT
    has_optimizer: bool
    may_hold_out: bool  # training rows, which a sampler of the user's might count on


@dataclass(frozen=True)
class Plan:
    job: Job
    method: Callable[[Job], Fit]
    summary: dict[str, object]  # for the card: what is known before the run
    notes: list[str]
    start: Snapshot | None = None  # if the run saves checkpoints


def make_plan(run: Run, checkpoint: Path | None) -> Plan:
    """Make the model ready for its method, and choose what runs on which rows."""
    if run.model.config.cascade:
        raise CatError("A cascade cannot train further. Train its teacher, and distill again.")
    is_mid_loop = checkpoint is not None and restore(run.model, checkpoint, run.args.mode)
    run.model.set_abstention(None)
    if is_mid_loop:
        plan = _finishing_a_loop(run)
    elif is_trained(run.model.config):
        plan = _for_a_trained_model(run)
    else:
        plan = _for_a_new_model(run)
    return replace(plan, notes=[*plan.notes, *_notes(run, plan.job)])


def _for_a_new_model(run: Run) -> Plan:
    model, corpus = run.model, run.corpus
    settings = _settings(run, run.args.mode)
    if run.is_wrapped or run.has_optimizer:
        _check_shape(model, settings, "the weights that PEFT or your optimizer holds")
    else:
        changes = METHODS[settings.method].architecture.resolved(settings, corpus).changes(model)
        reshape(model, changes, settings.seed, corpus.labelled.inputs)
    start = _snapshot(run, settings)
    scale_targets(model, corpus.labelled)
    job = _job(run, settings, corpus)
    return Plan(job, METHODS[settings.method].fit, _summary(job), [], start)


def _for_a_trained_model(run: Run) -> Plan:
    config, rows, mode, notes = run.model.config, run.corpus.labelled, run.args.mode, [CONTINUES]
    absent = [label for label in config.labels if label not in rows.class_counts]
    if absent and config.task != "regression":
        mode = "frozen"
        notes.append(
            f"The rows lack {listing(absent, 10)}. Those labels keep their weights, and so do the "
            "encoder and the CNN that they read: only the head trains, whatever the mode."
        )
    if run.corpus.unlabelled:
        notes.append("Only a new model self-trains on unlabelled rows.")
    settings = _settings(run, "frozen" if mode == "auto" else mode)
    _check_shape(run.model, settings, "its trained weights")
    start = _snapshot(run, settings)
    job = _job(run, settings, replace(run.corpus, unlabelled=()))
    summary = _summary(job, started_from="a trained model, whose rows are not counted here")
    summary = with_earlier_rows(summary, config.training_summary)
    config.training_summary = dict(summary)  # its scores are about to be out of date
    return Plan(job, continue_training, summary, notes, start)


def _finishing_a_loop(run: Run) -> Plan:
    """The checkpoint lacks its run's start, so there is nothing to average with or to repeat."""

    def finish(job: Job) -> Fit:
        tuning = job.fine_tune(job.model, *job.split(), job.settings, start_competes=False)
        return Fit(HeldOut.empty(job.train, job.model.config.thresholds), fine_tuning=tuning)

    job = job_for(run.model, Corpus(run.corpus.labelled), _settings(run, run.args.mode))
    summary = _summary(job) | run.model.config.training_summary
    return Plan(replace(job, validates=False), finish, summary, [])


def _settings(run: Run, mode: str) -> Settings:
    settings = settings_for(run.model, run.args, mode, run.corpus)
    if settings.lora_rank and run.has_optimizer and not run.is_wrapped:
        raise CatError(
            f'mode="{mode}" adds weights that your optimizer lacks. Use PEFT\'s get_peft_model.'
        )
    return settings


def _check_shape(model: BertWithDomainCNN, settings: Settings, at_stake: str) -> None:
    if changes := METHODS[settings.method].architecture.required_changes(model):
        wanted = ", ".join(f"{name}={value}" for name, value in changes.items())
        raise CatError(
            f'mode="{settings.method}" would rebuild this model, and so lose {at_stake}. Use '
            f'"frozen" or "joint", or a new model from from_encoder with {wanted}.'
        )


def _snapshot(run: Run, settings: Settings) -> Snapshot | None:
    saves = METHODS[settings.method].fine_tunes and run.args.save_strategy != "no"
    return Snapshot.of(run.model) if saves else None


def _job(run: Run, settings: Settings, corpus: Corpus) -> Job:
    if not METHODS[settings.method].fine_tunes:
        return job_for(run.model, replace(corpus, validation=None), settings)
    job = job_for(run.model, corpus, settings)
    keeps_last_weights = run.args.patience is None or run.args.load_best_model_at_end
    can_validate = job.validation or (run.may_hold_out and len(job.split()[0]) > 1)
    if keeps_last_weights or not can_validate:
        return replace(job, validation=None, validates=False)
    return job


def _summary(job: Job, **settings: str) -> dict[str, object]:
    config = job.model.config
    summary = summarise_training(job.corpus, job.settings, config, settings)
    return summary | {name: x for name, x in config.training_summary.items() if name in CARD_FACTS}


def _notes(run: Run, job: Job) -> Iterator[str]:
    rows = job.corpus.labelled
    if isinstance(rows, TokenizedTexts) and rows.task == "multi_label" and (rows.truth % 1).any():
        yield "Soft labels train as they are. In the scores, one counts as true from 0.5."
    holds_out = METHODS[job.settings.method].fine_tunes and job.validation is None
    if holds_out and (held := len(job.train.rows) - len(job.split()[0].rows)):
        yield (
            f"{held:,} of the {len(rows):,} training rows are held out, to choose the epoch "
            "and calibrate. To train on all of them, pass an eval_dataset or patience=None."
        )
    yield from notes_on_arguments(run.args, job.settings.method)
