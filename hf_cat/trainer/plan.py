"""From what a `CatTrainer` was given, to a job for the pipeline."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input, Label, LabelledTexts
from hf_cat.errors import CatError
from hf_cat.files.table import listing
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.trainer.arguments import fine_tunes, notes_on_arguments, settings_for
from hf_cat.trainer.resuming import Snapshot, restore
from hf_cat.trainer.rows import ReadRows, Rows
from hf_cat.trainer.uploads import CARD_FACTS
from hf_cat.training.building import cnn_shape, target_scaling, thin_layers
from hf_cat.training.checks import notes_on
from hf_cat.training.continuing import further, is_trained
from hf_cat.training.encoder.arguments import CatTrainingArguments
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS
from hf_cat.training.preparing import make_job, with_names_and_pool
from hf_cat.training.redaction import Redact
from hf_cat.training.reshaping import reshape, shape_changes
from hf_cat.training.results import Fit, HeldOut
from hf_cat.training.settings import Settings
from hf_cat.training.summary import summarise_training


@dataclass(frozen=True)
class Usage:
    """What the user has built around the model and the rows, which must go on working."""

    is_wrapped: bool  # by PEFT
    has_optimizer: bool
    has_sampler: bool


@dataclass(frozen=True)
class Plan:
    job: Job
    data: Corpus
    method: Callable[[Job], Fit]
    start: Snapshot | None  # if the run saves checkpoints
    summary: dict[str, object]  # for the card: what is known before the run
    notes: list[str]


def make_plan(
    model: BertWithDomainCNN,
    args: CatTrainingArguments,
    train_rows: Rows,
    eval_rows: Rows,
    unlabelled: Sequence[Input],
    usage: Usage,
    checkpoint: Path | None,
    redact: Redact,
) -> Plan:
    """Make the model ready for its method, and choose what runs on which rows."""
    config, mode = model.config, args.mode
    if config.cascade:
        raise CatError("A cascade cannot train further. Train its teacher, and distill again.")
    is_loop_alone = bool(checkpoint and not restore(model, checkpoint, mode) and fine_tunes(mode))
    is_new = not is_trained(config)
    continues = not (is_new or is_loop_alone)
    train = ReadRows.of(train_rows, model.tokenizer, config)
    absent = _absent_classes(train, config) if continues else []
    if absent or (continues and mode == "auto"):
        mode = "frozen"
    settings = settings_for(model, args, mode, train.texts)
    _give_shape(model, settings, usage, is_new, len(train.texts), thins=checkpoint is None)
    model.set_abstention(None)
    saves = fine_tunes(mode) and args.save_strategy != "no" and not is_loop_alone
    start = Snapshot.of(model) if saves else None
    if is_new and config.task == "regression":
        config.update(target_scaling(train.texts.labels))

    if fine_tunes(mode):
        chooses_epoch = args.patience is not None or args.load_best_model_at_end
        job, data = _job(model, settings, train, eval_rows if chooses_epoch else None)
        keeps_weights = args.patience is None or args.load_best_model_at_end or is_loop_alone
        may_split = eval_rows is None and not usage.has_sampler
        if keeps_weights or not (job.validation or (may_split and len(job.split()[0]) > 1)):
            job = replace(job, validation=None, validates=False)
    else:
        job, data = _job(model, settings, train, None)

    if not (continues or is_loop_alone):
        data = replace(data, unlabelled=unlabelled)
        job = with_names_and_pool(job, data, redact)
    elif unlabelled:
        job = replace(job, notes=(*job.notes, "Only a new model self-trains on unlabelled rows."))

    summary = _summary(config, train.texts, settings, continues)
    if is_loop_alone:
        summary |= config.training_summary
    elif continues:  # its scores are about to be out of date
        config.training_summary = dict(summary)
    notes = [*_notes(job, train, continues, absent), *notes_on_arguments(args, settings.method)]
    method = (
        _loop_alone if is_loop_alone else further if continues else METHODS[settings.method].fit
    )
    return Plan(job, data, method, start, summary, notes)


def _loop_alone(job: Job) -> Fit:
    """Finish the loop of a checkpoint that lacks its run's start, and so cannot be averaged."""
    tuning = job.fine_tune(job.model, *job.split(), job.settings, start_competes=False)
    return Fit(HeldOut.empty(job.train, job.model.config.thresholds), fine_tuning=tuning)


def _absent_classes(train: ReadRows, config: BertWithDomainCNNConfig) -> list[Label]:
    occurs = train.tokens.truth.any(0) | (config.task == "regression")
    return [label for label, found in zip(config.labels, occurs, strict=True) if not found]


def _give_shape(
    model: BertWithDomainCNN, settings: Settings, usage: Usage, is_new: bool, rows: int, thins: bool
) -> None:
    """Make the model the one that the method builds, unless something relies on it as it is."""
    shape, mode = METHODS[settings.method].shape, f'mode="{settings.method}"'
    if settings.lora_rank and usage.has_optimizer and not usage.is_wrapped:
        raise CatError(f"{mode} adds weights that your optimizer lacks. Use PEFT's get_peft_model.")
    if is_new and not (usage.is_wrapped or usage.has_optimizer):
        parts = cnn_shape(settings, model.config.num_labels, bool(model.config.pair_encoding))
        reshape(model, parts | dict(shape), settings.seed)
        if thins:
            thin_layers(model, rows, settings.seed)
    elif changes := shape_changes(model, shape):
        lost = "the weights that PEFT or your optimizer holds" if is_new else "its trained weights"
        wanted = ", ".join(f"{name}={value}" for name, value in changes.items())
        raise CatError(
            f'{mode} would rebuild this model, and so lose {lost}. Use "frozen" or "joint", or '
            f"a new model from from_encoder with {wanted}."
        )


def _job(
    model: BertWithDomainCNN, settings: Settings, train: ReadRows, eval_rows: Rows
) -> tuple[Job, Corpus]:
    evaluation = ReadRows.if_readable(eval_rows, model.tokenizer, model.config)
    data = Corpus(train.texts, evaluation.texts if evaluation else None)
    data = data.with_usable_validation()
    validation = evaluation.tokens_of(data.validation) if evaluation and data.validation else None
    job = make_job(model, settings, train.tokens, validation)
    if evaluation and job.validation and (lost := len(evaluation.texts) - len(job.validation.rows)):
        note = (
            f"{lost:,} evaluation rows have a new label, or the text or a near-duplicate of a training "
            "row, so they are left out of the calibration."
        )
        job = replace(job, notes=(*job.notes, note))
    return job, data


def _summary(
    config: BertWithDomainCNNConfig, rows: LabelledTexts, settings: Settings, continues: bool
) -> dict[str, object]:
    earlier, summary = config.training_summary, summarise_training(rows, settings, config)
    if continues:
        summary["settings"] |= {"started_from": "a trained model, whose rows are not counted here"}
    return summary | {name: earlier[name] for name in CARD_FACTS if name in earlier}


def _notes(job: Job, train: ReadRows, continues: bool, absent: list[Label]) -> Iterator[str]:
    config = job.model.config
    yield from notes_on(train.texts, job.train, config.max_tokens)
    if config.task == "multi_label" and (train.tokens.truth % 1).any():
        yield "Soft labels train as they are. In the scores, one counts as true from 0.5."
    if continues:
        yield (
            "The model is trained already, so it goes on from its weights. Its card has no score "
            "until you call evaluate() on new rows of every label, and it loses what `predict` "
            "abstains by."
        )
    if absent:
        yield (
            f"The rows lack {listing(absent, 10)}. Those labels keep their weights, and so do the "
            "encoder and the CNN that they read: only the head trains, whatever the mode."
        )
    holds_out = fine_tunes(job.settings.method) and job.validation is None
    if holds_out and (held := len(job.train.rows) - len(job.split()[0].rows)):
        yield (
            f"{held:,} of the {len(train.texts):,} training rows are held out, to choose the epoch "
            "and calibrate. To train on all of them, pass an eval_dataset or patience=None."
        )
