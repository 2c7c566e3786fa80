"""The pipeline, called with plain rows."""

from hf_cat.data.training_data import TrainingData
from hf_cat.training import pipeline


def train(rows, settings, validation=None):
    return pipeline.train(TrainingData(rows, validation), settings)


def untrained(rows, settings, validation=None):
    resolved = pipeline.resolve_settings(settings, rows)
    return pipeline.prepare_job(TrainingData(rows, validation), resolved)
