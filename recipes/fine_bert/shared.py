"""One encoder, tuned under the heads of several tasks at once."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from hf_cat.errors import CatError
from hf_cat.features.arithmetic import fast_linear_layers
from hf_cat.features.sequences import to_tokens
from hf_cat.model.building import seeded
from hf_cat.model.head import row_losses
from hf_cat.progress import track
from hf_cat.training.examples import Examples
from hf_cat.training.job import Job
from hf_cat.training.steps import similar_length_batches


def tune_shared(jobs: Sequence[Job]) -> int:
    """An epoch shuffles all tasks' batches together. The lowest summed validation loss wins."""
    settings: Any = jobs[0].settings
    if settings.schedule != "constant":
        raise CatError("The shared encoder trains at a constant rate only.")
    for job in jobs:
        job.model.encoder = jobs[0].model.encoder
    network: Any = nn.ModuleList(job.model for job in jobs)
    heads = [parameter for job in jobs for parameter in job.model.classifier.parameters()]
    groups = [
        {"params": network[0].encoder.parameters(), "lr": settings.learning_rate},
        {"params": heads, "lr": settings.head_learning_rate},
    ]
    optimizer = torch.optim.Adam(groups, fused=True)
    best_loss, best_epoch, best_state = torch.inf, 0, network.state_dict()
    with seeded(settings.seed), fast_linear_layers(jobs[0].model.device):
        for epoch in track(range(1, settings.epochs + 1), "Epochs"):
            network.train()
            steps = [
                (job, batch)
                for job in jobs
                for batch in similar_length_batches(job.train.lengths, settings.batch_size)
            ]
            for step in torch.randperm(len(steps)).tolist():
                job, batch = steps[step]
                optimizer.zero_grad()
                _losses(job, job.train, batch).mean().backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)  # as `Trainer` does
                optimizer.step()
            network.eval().zero_grad()
            if (loss := sum(map(_validation_loss, jobs))) < best_loss:
                best_loss, best_epoch, best_state = loss, epoch, deepcopy(network.state_dict())
            elif epoch - best_epoch >= settings.patience:
                break
    network.load_state_dict(best_state)
    return best_epoch


def _losses(job: Job, examples: Examples, batch: Tensor) -> Tensor:
    model = job.model
    encoded = model.encode(to_tokens(examples.sequences_of(batch), model))
    logits, _ = model.classifier(model.join(encoded.unflatten(0, (len(batch), -1)), None))
    targets, weights = examples.targets[batch], examples.weights[batch]
    return row_losses(logits, targets.to(model.device), model.config.task) * weights.to(
        model.device
    )


@torch.no_grad()
def _validation_loss(job: Job) -> float:
    _, validation = job.split()
    batches = validation.lengths.argsort().split(32)
    return float(torch.cat([_losses(job, validation, batch) for batch in batches]).mean())
