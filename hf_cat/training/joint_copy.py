"""Train the encoder, the CNN and the head together, in one of the copies of `joint`."""

from dataclasses import replace
from pathlib import Path

import torch

from hf_cat.features.processes import from_main
from hf_cat.training.cnn.filters import fit_filters_once
from hf_cat.training.heads.linear import logistic, ridge
from hf_cat.training.heads.out_of_fold import standardisation
from hf_cat.training.job import Job
from hf_cat.training.results import FineTuning

LEARNING_RATE = 1e-4  # twice a single run's, since the mean of the copies moves less than any one
CNN_SHARE = 0.1  # of the logits at the start


def tune_jointly(job: Job, copy: int) -> FineTuning:
    model, settings = job.model, job.settings
    _start_head(job)
    folder = settings.checkpoints and str(Path(settings.checkpoints, f"fold-{copy + 1}"))
    settings = replace(settings, checkpoints=folder, seed=(settings.seed + copy) % 2**32)
    if not settings.lora_rank:
        settings = settings.filled({"learning_rate": LEARNING_RATE})
    return job.fine_tune(model, job.train, job.train.emptied(), settings, start_competes=False)


def _start_head(job: Job) -> None:
    """A probe of the last layer, and a little of the CNN.

    The default head fits its training rows so well that it would leave the encoder no gradient.
    """
    model, examples = job.model, job.train
    features = job.encoder_features(examples)
    assert features is not None
    mean, scale = (x.flatten() for x in standardisation(features[:, -1:]))
    x, width = (features[:, -1] - mean) * scale, model.encoder_width
    if examples.task == "regression":
        probe = ridge(x, slice(None), examples)
    else:
        probe = logistic(x, slice(None), examples, job.settings.seed)
    head = {name: torch.zeros_like(x).cpu() for name, x in model.classifier.state_dict().items()}
    last = slice(width - len(mean), width)
    head["scale"] += 1
    head["mean"][last], head["scale"][last] = mean, scale
    head["linear.weight"][:, last], head["linear.bias"] = probe.weight.T, probe.bias
    if model.cnn is not None:
        cnn = fit_filters_once(model, examples, job.settings)
        cnn.load_into(model)
        model.config.alpha, own = cnn.alpha, cnn.candidates["cnn"]
        head["linear.weight"][:, own.columns] = CNN_SHARE * own.weight.T
    model.classifier.load_state_dict(from_main(head))
