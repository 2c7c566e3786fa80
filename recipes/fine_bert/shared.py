"""One encoder, tuned under the heads of several tasks at once."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from hf_cat.compute.arithmetic import fast_linear_layers
from hf_cat.compute.sequences import to_tokens
from hf_cat.errors import CatError
from hf_cat.model.building import seeded
from hf_cat.model.head import row_losses
from hf_cat.progress import track
from hf_cat.training.adam import similar_length_batches
from hf_cat.training.examples import Examples
from hf_cat.training.run import Run


def tune_shared(runs: Sequence[Run]) -> None:
    """An epoch shuffles all tasks' batches together. The lowest summed validation loss wins."""
    settings: Any = runs[0].settings
    if settings.schedule != "constant":
        raise CatError("The shared encoder trains at a constant rate only.")
    for run in runs:
        run.model.encoder = runs[0].model.encoder
    network: Any = nn.ModuleList(run.model for run in runs)
    heads = [parameter for run in runs for parameter in run.model.classifier.parameters()]
    groups = [
        {"params": network[0].encoder.parameters(), "lr": settings.learning_rate},
        {"params": heads, "lr": settings.head_learning_rate},
    ]
    optimizer = torch.optim.Adam(groups, fused=True)
    best_loss, best_state = torch.inf, network.state_dict()
    with seeded(settings.seed), fast_linear_layers(runs[0].model.device):
        for epoch in track(range(1, settings.epochs + 1), "Epochs"):
            network.train()
            steps = [
                (run, batch)
                for run in runs
                for batch in similar_length_batches(run.train.lengths, settings.batch_size)
            ]
            for step in torch.randperm(len(steps)).tolist():
                run, batch = steps[step]
                optimizer.zero_grad()
                _losses(run, run.train, batch).mean().backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)  # as `Trainer` does
                optimizer.step()
            network.eval().zero_grad()
            if (loss := sum(map(_validation_loss, runs))) < best_loss:
                best_loss, best_state = loss, deepcopy(network.state_dict())
                for run in runs:
                    run.findings["best_epoch"] = epoch
            elif epoch - runs[0].findings.get("best_epoch", 0) >= settings.patience:
                break
    network.load_state_dict(best_state)


def _losses(run: Run, examples: Examples, batch: Tensor) -> Tensor:
    model = run.model
    encoded = model.encode(to_tokens(examples.sequences_of(batch), model))
    logits, _ = model.classifier(model.join(encoded.unflatten(0, (len(batch), -1)), None))
    targets, weights = examples.targets[batch], examples.weights[batch]
    return row_losses(logits, targets.to(model.device), run.task) * weights.to(model.device)


@torch.no_grad()
def _validation_loss(run: Run) -> float:
    validation = run.need_validation()
    batches = validation.lengths.argsort().split(32)
    return float(torch.cat([_losses(run, validation, batch) for batch in batches]).mean())
