"""How good a trained model is, by the held-out rows of its job."""

from dataclasses import replace

import numpy as np

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label, LabelledTexts
from hf_cat.estimation.scored import Scored
from hf_cat.inference.scores import to_scores
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS
from hf_cat.training.preparing import prepare_job
from hf_cat.training.results import Fit, HeldOut

FOLDS = 5


def estimate_of(job: Job, data: Corpus, fit: Fit) -> Scored | None:
    held_out, config, train = fit.estimate, job.model.config, job.train
    if config.task == "classification" and len(data.labelled.class_counts) < 2:
        return None  # a model that always gave that one class would score 100%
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


def _cross_validate(job: Job, data: Corpus) -> Scored:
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
