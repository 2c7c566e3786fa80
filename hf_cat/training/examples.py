"""Labelled rows in the form that the stages take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from hf_cat.data.provenance import MIN_FAIR_ROWS, LabelSource, Provenance
from hf_cat.data.splitting import FOLDS, VALIDATION_SHARE, Splitter
from hf_cat.features.batching import Ids
from hf_cat.features.sequences import Sequences
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.tasks import Task

# Whose rows they are: the training rows', the given validation rows', or those of training rows
# that also validate, since they are too few to spare any.
Split = Literal["train", "validation", "reused"]


@dataclass(frozen=True)
class Examples:
    """Rows that the model cannot tell apart are one example, so they never straddle a fold.

    An example's target is the mean of its rows' targets, and its weight is the sum of theirs.
    """

    sequences: list[Ids]
    inputs: Tensor  # [examples, sides], indices into `sequences`
    targets: Tensor  # [examples, outputs]: class probabilities, or a standardised value
    weights: Tensor
    groups: Tensor  # near-duplicates have the same number here
    sources: np.ndarray  # who gave each its label
    can_score: Tensor  # whether it is a fair sample of new texts, with a person's label
    rows: Tensor  # the split's rows that are in these examples
    of_row: Tensor  # and the example of each
    task: Task
    rows_cut: int = 0
    split: Split = "train"
    class_weights: Tensor | None = None
    sample_weights: Tensor | None = None  # for all of the split's rows
    target_mean: float = 0.0  # with which values were standardised
    target_scale: float = 1.0

    @classmethod
    def of(
        cls,
        token_ids: Sequence[Sequence[int]],
        truth: np.ndarray,
        config: BertWithDomainCNNConfig,
        class_weights: Tensor | None = None,
        sample_weights: Tensor | None = None,
        *,
        groups: np.ndarray | None = None,
        provenance: Sequence[Provenance] = (),
    ) -> Self:
        """Every argument but `config` and `class_weights` has an entry for each row."""
        sequences = Sequences.of(token_ids, config)
        inputs = sequences.of_input
        if "concatenation" not in config.pair_features:  # a swapped pair is the same pair
            inputs = inputs.sort(dim=1).values
        inputs, of_row = (
            inputs.unique(dim=0, return_inverse=True) if len(inputs) else (inputs, inputs[:, 0])
        )

        row_targets = ((torch.as_tensor(truth) - config.target_mean) / config.target_scale).float()
        row_weights = torch.ones(len(of_row))
        if class_weights is not None:
            row_weights = row_targets @ class_weights
        if sample_weights is not None:
            row_weights = row_weights * sample_weights
        weights = torch.zeros(len(inputs)).index_add(0, of_row, row_weights)
        sums = torch.zeros(len(inputs), row_targets.shape[1])
        sums.index_add_(0, of_row, row_targets * row_weights[:, None])
        sources = np.full(len(inputs), LabelSource.PERSON, dtype=object)
        can_score = torch.ones(len(inputs), dtype=torch.bool)
        if provenance:
            sources[of_row.numpy()] = [label.source for label in provenance]
            can_score[of_row[[not label.can_score for label in provenance]]] = False
        return cls(
            sequences.ids,
            inputs,
            sums / weights[:, None],
            weights,
            _groups_of(len(inputs), of_row.numpy(), groups),
            sources,
            can_score,
            torch.arange(len(of_row)),
            of_row,
            config.task,
            sequences.inputs_cut,
            class_weights=class_weights,
            sample_weights=sample_weights,
            target_mean=config.target_mean,
            target_scale=config.target_scale,
        )

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def lengths(self) -> Tensor:
        return torch.tensor([len(ids) for ids in self.sequences])[self.inputs].amax(1)

    @property
    def has_row(self) -> Tensor:
        """False for a class's name or example, and for a text that the model labelled."""
        return torch.bincount(self.of_row, minlength=len(self)) > 0

    @property
    def fair_sample(self) -> Tensor:
        """The examples that may score the model. None may, while they are a few among others."""
        is_enough = self.can_score[self.has_row].all() or self.can_score.sum() >= MIN_FAIR_ROWS
        return self.can_score & is_enough

    @property
    def calibration_weights(self) -> Tensor:
        """Scores should be true of a person's labels, so a model's count only if those are few."""
        by_person = self.has_row & torch.from_numpy(self.sources == LabelSource.PERSON)
        weights = self.weights * (by_person if by_person.sum() >= MIN_FAIR_ROWS else self.has_row)
        if self.task != "classification":
            return weights
        # A class's only example is always missed out of fold, and would flatten every score.
        return weights * torch.from_numpy(self.splitter.is_predictable)

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(
            self.groups.numpy(), self.targets.numpy(), self.task, self.can_score.numpy()
        )

    def folds(self, seed: int, count: int = FOLDS) -> Tensor:
        return torch.from_numpy(self.splitter.folds(seed, count))

    def with_validation_apart(self, seed: int) -> tuple[Self, Self]:
        held = torch.from_numpy(self.splitter.hold_out(VALIDATION_SHARE, seed))
        if not held.any():
            return self, replace(self, split="reused")
        return self.select(~held), self.select(held)

    def in_label_units(self, values: Tensor) -> Tensor:
        """Undo the standardising of `targets`, or of predictions of them."""
        return values * self.target_scale + self.target_mean

    def sequences_of(self, examples: Tensor) -> list[Ids]:
        return [self.sequences[i] for i in self.inputs[examples].flatten().tolist()]

    def members(self) -> list[Tensor]:
        """The examples of each group."""
        _, sizes = self.groups.unique(return_counts=True)
        return list(self.groups.argsort().split(sizes.tolist()))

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
            sources=self.sources[keep.numpy()],
            can_score=self.can_score[keep],
            rows=self.rows[kept_rows],
            of_row=(keep.cumsum(0) - 1)[self.of_row[kept_rows]],
        )

    def emptied(self) -> Self:
        return self.select(torch.zeros(len(self), dtype=torch.bool))

    def joined(self, others: Self) -> Self:
        """With more single texts, which have no row, so that no estimate scores them."""
        # One that is also a row's text would put that row on both sides of a fold.
        known, texts = set(self.sequences), others.sequences_of(torch.arange(len(others)))
        is_new = torch.tensor([ids not in known for ids in texts], dtype=torch.bool)
        others = others.select(is_new & (others.targets == 1).any(1))
        next_group = max(self.groups.tolist(), default=-1) + 1
        return replace(
            self,
            sequences=self.sequences + others.sequences,
            inputs=torch.cat([self.inputs, len(self.sequences) + others.inputs]),
            targets=torch.cat([self.targets, others.targets]),
            weights=torch.cat([self.weights, others.weights]),
            groups=torch.cat([self.groups, next_group + others.groups]),
            sources=np.concatenate([self.sources, others.sources]),
            can_score=torch.cat([self.can_score, others.can_score]),
        )


def _groups_of(examples: int, of_row: np.ndarray, row_groups: np.ndarray | None) -> Tensor:
    """Examples are in one group if any of their rows are. `row_groups` are positions of rows."""
    if row_groups is None or not examples:
        return torch.arange(examples)
    links = np.ones(len(of_row)), (of_row, of_row[row_groups])
    _, groups = connected_components(sparse.coo_array(links, (examples, examples)), directed=False)
    return torch.from_numpy(groups).long()
