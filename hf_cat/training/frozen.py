"""The frozen method, with which most others begin: fit everything except the encoder."""

from hf_cat.errors import CatError
from hf_cat.model.pooling import LEARNED_POOLINGS
from hf_cat.training.cnn import fit_cnn_on_dev, fit_cnn_out_of_fold
from hf_cat.training.head.learned_pooling import train_pooling
from hf_cat.training.head.on_dev import fit_head_on_dev
from hf_cat.training.head.out_of_fold import fit_head_out_of_fold
from hf_cat.training.job import Job
from hf_cat.training.results import Fit


def frozen(job: Job) -> Fit:
    if len(job.train) < 2:
        raise CatError("Training needs at least two texts that the tokenizer can tell apart.")
    model = job.model
    learns_pooling = model.encoder is not None and model.config.pooling in LEARNED_POOLINGS
    if learns_pooling or job.settings.head == "dev":
        return _on_validation(job, learns_pooling)
    return _out_of_fold(job)


def _out_of_fold(job: Job) -> Fit:
    model, examples, settings, cnn = job.model, job.train, job.settings, None
    if model.cnn is not None:
        cnn = job.cnn or fit_cnn_out_of_fold(model, examples, settings)
        cnn.load_into(model)
    head, diagnostics = fit_head_out_of_fold(
        job.encoder_features(examples), cnn, examples, model.config, settings.seed
    )
    head.load_into(model)
    return Fit(head.held_out, cnn, head, diagnostics)


def _on_validation(job: Job, learns_pooling: bool) -> Fit:
    model, (train, dev), settings, cnn = job.model, job.split(), job.settings, None
    if model.cnn is not None:
        cnn = job.cnn or fit_cnn_on_dev(model, train, dev, settings)
        cnn.load_into(model)
    if learns_pooling:
        head = train_pooling(model, train, dev, settings)
    else:
        features = job.features(train), job.features(dev)
        head = fit_head_on_dev(*features, train, dev, model.config.task, settings.alpha)
    head.load_into(model)
    return Fit(head.held_out, cnn, head)
