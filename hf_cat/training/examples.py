"""Training rows in the form that the stages take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from hf_cat.data.labelled import Input
from hf_cat.features.batching import Ids
from hf_cat.features.sequences import Sequences
from hf_cat.model import BertWithDomainCNNConfig


class Tokenized(NamedTuple):
    """Rows as the model reads them."""

    ids: Sequence[Sequence[int]]
    truth: np.ndarray  # [rows, outputs]: a probability for each class, or a value
    weights: Tensor | None = None


@dataclass(frozen=True)
class Examples:
    """Rows that the model cannot tell apart are one example, so they never straddle a fold.

    An example's target is the mean of its rows' targets, and its weight is the sum of theirs.
    """

    sequences: list[Ids]
    inputs: Tensor  # [examples, sides], indices into `sequences`
    targets: Tensor  # [examples, outputs]: class probabilities, or a standardised value
    weights: Tensor
    rows: Tensor  # the source's rows that are in these examples
    of_row: Tensor  # and the example of each
    rows_cut: int
    groups: Tensor  # near-duplicates have the same number here, and never straddle a fold either
    class_weights: Tensor | None = None
    target_mean: float = 0.0  # with which values were standardised
    target_scale: float = 1.0
    sample_weights: Tensor | None = None  # the caller's, for all of the source's rows

    @classmethod
    def of(
        cls,
        token_ids: Sequence[Sequence[int]],
        truth: np.ndarray,
        config: BertWithDomainCNNConfig,
        class_weights: Tensor | None = None,
        sample_weights: Tensor | None = None,
    ) -> Self:
        sequences = Sequences.of(token_ids, config)
        inputs = sequences.of_input
        if "concatenation" not in config.pair_features:  # a swapped pair is the same pair
            inputs = inputs.sort(dim=1).values
        inputs, of_row = (
            inputs.unique(dim=0, return_inverse=True) if len(inputs) else (inputs, inputs[:, 0])
        )
        row_targets = ((torch.as_tensor(truth) - config.target_mean) / config.target_scale).float()
        row_weights = (
            torch.ones(len(of_row)) if class_weights is None else row_targets @ class_weights
        )
        if sample_weights is not None:
            row_weights = row_weights * sample_weights
        weights = torch.zeros(len(inputs)).index_add(0, of_row, row_weights)
        sums = torch.zeros(len(inputs), row_targets.shape[1])
        sums.index_add_(0, of_row, row_targets * row_weights[:, None])
        rows = torch.arange(len(of_row))
        targets = sums / weights[:, None]
        facts = (
            sequences.inputs_cut,
            torch.arange(len(inputs)),
            class_weights,
            config.target_mean,
            config.target_scale,
            sample_weights,
        )
        return cls(sequences.ids, inputs, targets, weights, rows, of_row, *facts)

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def lengths(self) -> Tensor:
        return torch.tensor([len(ids) for ids in self.sequences])[self.inputs].amax(1)

    def in_label_units(self, values: Tensor) -> Tensor:
        """Undo the standardising of `targets`, or of predictions of them."""
        return values * self.target_scale + self.target_mean

    def sequences_of(self, examples: Tensor) -> list[Ids]:
        return [self.sequences[i] for i in self.inputs[examples].flatten().tolist()]

    def texts(self, tokenizer: PreTrainedTokenizerBase) -> list[Input]:
        """What the model reads of each example."""
        texts = [tokenizer.decode(list(ids), skip_special_tokens=True) for ids in self.sequences]
        return [" ".join(texts[i] for i in sides) for sides in self.inputs.tolist()]

    def twins(self) -> list[Tensor]:
        """The examples of each group that has several."""
        _, sizes = self.groups.unique(return_counts=True)
        return [one for one in self.groups.argsort().split(sizes.tolist()) if len(one) > 1]

    def group_targets(self) -> tuple[Tensor, Tensor]:
        """Each group's mean target, and each example's place among those."""
        _, group, sizes = self.groups.unique(return_inverse=True, return_counts=True)
        sums = torch.zeros(len(sizes), self.targets.shape[1]).index_add_(0, group, self.targets)
        return sums.div_(sizes[:, None]), group

    def has_classmate(self) -> Tensor:
        """Whether another group has each example's class. If not, no fold can predict it."""
        return ((self.group_targets()[0] > 0).sum(0) > 1)[self.targets.argmax(1)]

    def can_be_held_out(self, task: str) -> bool:
        """Whether folds would leave anything from which to predict most of the rows."""
        if task != "classification":
            return len(self.groups.unique()) > 1
        return bool(self.has_classmate()[self.of_row].float().mean() >= 0.5)

    def folds(self, count: int, seed: int) -> Tensor:
        """A fold for each example. The groups are dealt like cards, so the folds are stratified."""
        targets, group = self.group_targets()
        shuffled = torch.randperm(len(targets), generator=torch.Generator().manual_seed(seed))
        targets = targets[shuffled]
        # With several labels on a row, the rarest decides.
        kind = (
            targets.div_(targets.sum(0).clamp(min=1)).argmax(1)
            if targets.shape[1] > 1
            else targets[:, 0]
        )
        folds = torch.empty(len(targets), dtype=torch.long)
        folds[shuffled[kind.argsort(stable=True)]] = torch.arange(len(targets)) % count
        return folds[group]

    def select(self, keep: Tensor) -> Self:
        """The examples where `keep` is true."""
        used, inputs = self.inputs[keep].unique(return_inverse=True)
        kept_rows = keep[self.of_row]
        return replace(
            self,
            sequences=[self.sequences[i] for i in used.tolist()],
            inputs=inputs,
            targets=self.targets[keep],
            weights=self.weights[keep],
            groups=self.groups[keep],
            rows=self.rows[kept_rows],
            of_row=(keep.cumsum(0) - 1)[self.of_row[kept_rows]],
        )

    def with_extra(self, sequences: list[Ids], classes: list[int]) -> Self:
        """With more examples of single texts, which belong to no row."""
        numbers, next_group = (
            torch.arange(len(sequences)),
            max(self.groups.tolist(), default=-1) + 1,
        )
        return replace(
            self,
            sequences=self.sequences + sequences,
            inputs=torch.cat([self.inputs, len(self.sequences) + numbers[:, None]]),
            targets=torch.cat([self.targets, torch.eye(self.targets.shape[1])[classes]]),
            groups=torch.cat([self.groups, next_group + numbers]),
            weights=torch.cat([self.weights, torch.ones(len(sequences))]),
        )

    def has_row(self) -> Tensor:
        return torch.bincount(self.of_row, minlength=len(self)) > 0

    def emptied(self) -> Self:
        return self.select(torch.zeros(len(self), dtype=torch.bool))

    def hold_out_tenth(self, seed: int) -> tuple[Self, Self]:
        """Split off validation examples, but never a class's last. Failing that, all serve."""
        held = self.folds(min(10, len(self)), seed) == 0
        if self.targets.shape[1] > 1:
            lost = self.targets[~held].sum(0) == 0
            held &= self.targets[:, lost].sum(1) == 0
        return (self.select(~held), self.select(held)) if held.any() else (self, self)


def balancing_weights(truth: np.ndarray) -> Tensor:
    """A weight for each class, with which every class weighs the same in total."""
    counts = torch.as_tensor(truth).float().sum(0)
    return counts.sum() / (len(counts) * counts.where(counts > 0, 1))
