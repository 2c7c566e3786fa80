"""Fit everything except the encoder: the CNN, and one of the heads.

A `Head` fits a job's model in place, and gives its outputs for the examples that it held out.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from hf_cat.errors import CatError
from hf_cat.model.pooling import LEARNED_POOLINGS
from hf_cat.training.cnn.filters import fit_cnn_on_dev, fit_cnn_out_of_fold
from hf_cat.training.familiarity import from_layer, from_pool
from hf_cat.training.heads.learned_pooling import train_pooling
from hf_cat.training.heads.on_dev import fit_head_on_dev
from hf_cat.training.heads.out_of_fold import fit_head_out_of_fold
from hf_cat.training.job import Job
from hf_cat.training.results import Fit, FittedCNN
from hf_cat.training.self_training.stages import (
    Vectors,
    fit_head_to_names,
    with_every_class,
    with_self_training,
)

Head = Callable[[Job], Fit]


def frozen(job: Job) -> Fit:
    job = with_class_rows(job)
    fit = _head_for(job)(job)
    assert fit.head is not None
    fit.head.load_into(job.model)
    return fit


def with_class_rows(job: Job) -> Job:
    """With what the classes' names add to the labelled rows."""
    if len(job.train.rows):
        job = with_every_class(job)
        job = job.with_names() if job.train.task == "classification" else job
    if len(job.train if len(job.train.rows) else job.pool) < 2:
        raise CatError("Training needs at least two texts that the tokenizer can tell apart.")
    return job


def _head_for(job: Job) -> Head:
    if not len(job.train.rows):
        return _from_names
    if job.model.encoder is not None and job.model.config.pooling in LEARNED_POOLINGS:
        return _over_learned_pooling
    return _on_dev if job.settings.head == "dev" else _out_of_fold


def _out_of_fold(job: Job) -> Fit:
    features = job.encoder_features(job.train)
    vectors = Vectors.of(job, features) if job.pool else None
    return with_self_training(fit_out_of_fold(job, features), job, vectors)


def fit_out_of_fold(job: Job, features: Tensor | None) -> Fit:
    """The CNN and the default head, on the frozen encoder's `features` of the examples."""
    model, examples, settings, cnn, familiarity = job.model, job.train, job.settings, None, None
    if model.cnn is not None:
        cnn = job.cnn or fit_cnn_out_of_fold(model, examples, settings)
        cnn.load_into(model)
    head, diagnostics = fit_head_out_of_fold(features, cnn, examples, model.config, settings.seed)
    head.load_into(model)
    if features is not None and not model.config.pair_encoding:
        familiarity = from_layer(features, examples, is_tuned=False)
    return Fit(head.held_out, cnn, head, diagnostics, familiarity=familiarity)


def _from_names(job: Job) -> Fit:
    vectors = Vectors.of(job)
    head, self_training = fit_head_to_names(job.model, job.train, vectors)
    head.load_into(job.model)
    groups = torch.from_numpy(job.corpus.groups_of(job.pool.inputs))
    familiarity = from_pool(job.model, vectors.pool, groups, job.settings.seed)
    return Fit(head.held_out, head=head, self_training=self_training, familiarity=familiarity)


def _on_dev(job: Job) -> Fit:
    (train, dev), cnn = job.split(), _cnn_on_dev(job)
    features = job.features(train), job.features(dev)
    head = fit_head_on_dev(*features, train, dev, job.settings.alpha)
    return Fit(head.held_out, cnn, head)


def _over_learned_pooling(job: Job) -> Fit:
    cnn = _cnn_on_dev(job)
    head = train_pooling(job.model, *job.split(), job.settings)
    return Fit(head.held_out, cnn, head)


def _cnn_on_dev(job: Job) -> FittedCNN | None:
    if job.model.cnn is None:
        return None
    cnn = job.cnn or fit_cnn_on_dev(job.model, *job.split(), job.settings)
    cnn.load_into(job.model)
    return cnn
