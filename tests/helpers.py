"""The pipeline, called with plain rows."""

from hf_cat.data.corpus import Corpus
from hf_cat.training import pipeline


def train(rows, settings, validation=None):
    return pipeline.train(Corpus(rows, validation), settings)


def untrained(rows, settings, validation=None):
    resolved = pipeline.resolve_settings(settings, Corpus(rows))
    return pipeline.prepare_job(Corpus(rows, validation), resolved)
