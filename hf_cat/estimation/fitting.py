"""What calibration and the linear heads share: a loss, its minimum, and predictions by fold."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from hf_cat.model.head import row_losses


def out_of_fold(folds: Tensor, predict: Callable[[Tensor], Tensor]) -> Tensor:
    """`predict` is told which rows are held out, fits on the others, and predicts those."""
    by_fold = torch.cat([predict(folds == fold) for fold in folds.unique()])
    return by_fold[folds.argsort(stable=True).argsort()]


def summed_loss(logits: Tensor, targets: Tensor, weights: Tensor, task: str) -> Tensor:
    outputs = targets.shape[1] if task == "multi_label" else 1
    return weights @ row_losses(logits, targets, task) * outputs


@torch.enable_grad()
def minimise(objective: Callable[[], Tensor], parameters: Sequence[Tensor], steps: int) -> None:
    optimizer = torch.optim.LBFGS(
        parameters,
        max_iter=steps,
        history_size=10,
        tolerance_change=1e-6,
        line_search_fn="strong_wolfe",
    )

    def evaluate() -> Tensor:
        optimizer.zero_grad()
        value = objective()
        value.backward()
        return value.detach()

    optimizer.step(evaluate)
