"""Gradient steps for the stages where a `Trainer` would be slow."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hf_cat.model.head import row_losses
from hf_cat.progress import track
from hf_cat.training.examples import Examples

# A network and some examples' indices, to those examples' logits.
Forward = Callable[[nn.Module, Examples, Tensor], Tensor]


def take_steps(
    batches: Iterable[Tensor],
    loss_of: Callable[[Tensor], Tensor],
    optimizer: torch.optim.Optimizer,
    schedule: torch.optim.lr_scheduler.LRScheduler | None = None,
    max_norm: float | None = None,
) -> None:
    parameters = [p for group in optimizer.param_groups for p in group["params"]]
    for batch in batches:
        loss_of(batch).backward()
        if max_norm:
            nn.utils.clip_grad_norm_(parameters, max_norm)
        optimizer.step()
        optimizer.zero_grad()
        if schedule:
            schedule.step()


@dataclass(frozen=True)
class AdamLoop:
    """Epochs for a small network beside a frozen encoder."""

    forward: Forward
    task: str
    epochs: int
    learning_rate: float
    batch_size: int
    patience: int = 3
    head_decay: float = 0.0  # L2 on the parameters under `network.head`

    def train(
        self, network: nn.Module, examples: Examples, validation: Examples | None = None
    ) -> int:
        """Train in place. With validation examples, end at the best epoch. Returns that epoch."""
        groups = [
            {"params": [p], "weight_decay": self.head_decay if name.startswith("head.") else 0}
            for name, p in network.named_parameters()
            if p.requires_grad
        ]
        optimizer = torch.optim.Adam(groups, lr=self.learning_rate, fused=True)
        lengths = examples.lengths
        best_loss, best_epoch, best_state = torch.inf, self.epochs, None

        def loss_of(batch: Tensor) -> Tensor:
            return self._loss(self.forward(network, examples, batch), examples, batch)

        for epoch in track(range(1, self.epochs + 1), "Epochs"):
            network.train()
            take_steps(similar_length_batches(lengths, self.batch_size), loss_of, optimizer)
            if validation is None:
                continue
            everything = torch.arange(len(validation))
            loss = float(self._loss(self.logits(network, validation), validation, everything))
            if loss < best_loss:
                best_loss, best_epoch, best_state = loss, epoch, deepcopy(network.state_dict())
            elif epoch - best_epoch >= self.patience:
                break
        if best_state is not None:
            network.load_state_dict(best_state)
        network.eval()
        return best_epoch

    @torch.no_grad()
    def logits(self, network: nn.Module, examples: Examples) -> Tensor:
        network.eval()
        logits = torch.zeros_like(examples.targets)
        for batch in examples.lengths.argsort().split(64):
            logits[batch] = self.forward(network, examples, batch).cpu()
        return logits

    def _loss(self, logits: Tensor, examples: Examples, batch: Tensor) -> Tensor:
        targets, weights = examples.targets[batch], examples.weights[batch]
        losses = row_losses(logits, targets.to(logits.device), self.task)
        return (losses * weights.to(logits.device)).mean()


def similar_length_batches(lengths: Tensor, size: int) -> Iterator[Tensor]:
    """Shuffled batches, drawn by a noisy length so that they waste little on padding."""
    batches = (lengths * (1 + 0.3 * torch.rand(len(lengths)))).argsort().split(size)
    return (batches[i] for i in torch.randperm(len(batches)).tolist())
