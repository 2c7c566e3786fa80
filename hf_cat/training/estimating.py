"""The estimate of how good a trained model is. A method only hands over its held-out outputs."""

from dataclasses import replace

import numpy as np
import torch

from hf_cat.data.labelled import LabelledTexts
from hf_cat.data.provenance import MIN_FAIR_ROWS
from hf_cat.estimation.fitting import out_of_fold
from hf_cat.estimation.scored import Scored
from hf_cat.inference.scores import to_scores
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS
from hf_cat.training.preparing import prepare_job
from hf_cat.training.results import HeldOut
from hf_cat.training.unknown_classes import with_lone_rows_missed

MIN_PREDICTABLE = 0.25  # of many rows


def estimate_of(job: Job, held_out: HeldOut) -> Scored | None:
    """None where the rows allow none."""
    corpus, examples = job.corpus, held_out.examples
    if not corpus.labelled.labels_vary:
        return None  # a model that always gave that one label would score 100%
    if examples.split == "validation" and corpus.validation and not job.settings.cross_validate:
        return _scored(job, held_out, corpus.validation)
    if not (examples and _can_predict_enough(job)):
        return None
    if job.settings.cross_validate:
        scored = cross_fit(job)
    elif examples.split == "train":
        scored = _scored(job, held_out, corpus.labelled)
    else:
        return None
    return with_lone_rows_missed(scored, corpus)


def _can_predict_enough(job: Job) -> bool:
    """One row of each class is a choice, and no sample. Many classes leave lone rows in any."""
    # A name that came from a row's own label must not stand in for that row.
    rows = job.train if job.corpus.classes else job.train.select(job.train.has_row)
    if rows.splitter.can_hold_out:
        return True
    if rows.task != "classification" or rows.splitter.group_count < MIN_FAIR_ROWS:
        return False
    has_names = bool(job.corpus.classes and job.names)
    return has_names or rows.splitter.is_predictable.mean() >= MIN_PREDICTABLE


def cross_fit(job: Job) -> Scored:
    """Score each row with a model for which the whole method ran again without it."""
    config, rows = job.model.config, job.corpus.labelled
    settings = replace(job.settings, checkpoints=None)
    folds = job.train.folds(settings.seed)[job.train.of_row]

    thresholds = np.full((len(rows), config.num_labels), 0.5)

    def predict(held: torch.Tensor) -> torch.Tensor:
        corpus = replace(job.corpus, labelled=rows.where(~held), compared_characters=0)
        part = prepare_job(corpus, settings, config.classes)
        METHODS[settings.method].fit(part)
        thresholds[held.numpy()] = part.model.config.thresholds or 0.5
        return torch.from_numpy(torch_predictor(part.model).scores(rows.where(held).inputs))

    scores = out_of_fold(folds, predict).numpy()
    how = f"by {len(folds.unique())}-fold cross-validation of every stage"
    groups = job.train.groups[job.train.of_row].numpy()
    return Scored(rows, scores, config.labels, thresholds, how, groups)


def _scored(job: Job, held_out: HeldOut, source: LabelledTexts) -> Scored:
    examples, by_fold = held_out.examples, held_out.fold_thresholds
    logits = examples.in_label_units(held_out.logits.double()[examples.of_row])
    return Scored(
        source.select(examples.rows.tolist()),
        to_scores(logits, source.task),
        job.model.config.labels,
        held_out.thresholds if by_fold is None else by_fold[examples.of_row.numpy()],
        held_out.how,
        examples.groups[examples.of_row].numpy(),
    )
