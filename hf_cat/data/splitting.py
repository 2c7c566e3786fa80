"""The one place that decides which rows are held out. Near-duplicates stay on one side."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.model_selection import StratifiedKFold

from hf_cat.data.labelled import Input, LabelledTexts, Splits, to_truth
from hf_cat.data.near_duplicates import repeat_groups
from hf_cat.data.provenance import MIN_FAIR_ROWS
from hf_cat.errors import CatError
from hf_cat.tasks import Task

FOLDS = 5
VALIDATION_SHARE = TEST_SHARE = 0.1
MAX_VALUE_BINS = 20

Grouping = Callable[[Sequence[Input]], np.ndarray]  # such as `repeat_groups`


@dataclass(frozen=True)
class Splitter:
    """Splits whole groups of rows, with each class, or each range of values, in proportion."""

    groups: np.ndarray  # a number for each row
    targets: np.ndarray  # [rows, outputs]: a probability for each class, or a value
    task: Task
    can_score: np.ndarray | None = None  # for each row, unless all can

    @classmethod
    def of(cls, rows: LabelledTexts, groups: np.ndarray) -> Self:
        truth = to_truth(rows.labels, rows.task, list(rows.class_counts))
        return cls(groups, truth, rows.task, np.array([x.can_score for x in rows.provenance]))

    def folds(self, seed: int, count: int = FOLDS) -> np.ndarray:
        """A fold for each row. With fewer groups than folds, each group is one."""
        count = min(count, self.group_count)
        if count < 2:
            return np.zeros(len(self.groups), np.int64)
        # scikit-learn's `StratifiedGroupKFold` is a Python loop over the groups, so instead
        # each group is one sample. Their order decides which folds a small class is left out of.
        order = np.random.default_rng(seed).permutation(self.group_count)
        # It refuses when every class is smaller than the number of folds, so add one that is not.
        strata = np.concatenate([self._strata(count)[order], np.full(count, -1)])
        folds = np.zeros(len(strata), np.int64)
        with warnings.catch_warnings(action="ignore"):  # of small classes
            for fold, (_, held) in enumerate(StratifiedKFold(count).split(strata, strata)):
                folds[held] = fold
        return folds[order.argsort()][self._group_of]

    def hold_out(self, share: float, seed: int) -> np.ndarray:
        """Which rows to hold out: about this share of the groups, but never all of a class.

        Where only some rows can score a model, it takes enough of those for an estimate.
        """
        fair = self.can_score
        if fair is None or fair.all() or fair.sum() < MIN_FAIR_ROWS:
            held = self.folds(seed, round(1 / share)) == 0
        else:
            order = np.random.default_rng(seed).permutation(np.unique(self.groups[fair]))
            held = np.isin(self.groups, order[: max(MIN_FAIR_ROWS, int(share * self.group_count))])
        if self.task != "regression":
            is_lost = ~self.targets[~held].any(0)
            held &= ~np.isin(self.groups, self.groups[self.targets[:, is_lost].any(1)])
        return held & ~held.all()

    @property
    def group_count(self) -> int:
        return int(self._group_of.max(initial=-1)) + 1

    @property
    def is_predictable(self) -> np.ndarray:
        """For each row, whether another group has its class. If not, no fold can predict it."""
        return ((self._group_targets > 0).sum(0) > 1)[self.targets.argmax(1)]

    @property
    def can_hold_out(self) -> bool:
        """Whether folds would leave anything from which to predict most of the rows."""
        if self.group_count < 2 or self.task != "classification":
            return self.group_count > 1
        return bool(self.is_predictable.mean() >= 0.5)

    @cached_property
    def _group_of(self) -> np.ndarray:
        return np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def _group_targets(self) -> np.ndarray:
        sums = np.zeros((self.group_count, self.targets.shape[1]), np.float32)
        np.add.at(sums, self._group_of, self.targets)
        return np.divide(sums, np.bincount(self._group_of)[:, None], out=sums)

    def _strata(self, folds: int) -> np.ndarray:
        targets = self._group_targets
        if self.task == "regression":
            bins = np.clip(len(targets) // folds, 1, MAX_VALUE_BINS)
            return targets[:, 0].argsort(kind="stable").argsort() * bins // len(targets)
        # With several labels, the rarest decides. Having none is a kind of its own.
        rarity = targets / targets.sum(0).clip(min=1)
        return np.pad(rarity, ((0, 0), (1, 0))).argmax(1)


def hold_out(
    rows: LabelledTexts, share: float, seed: int, group: Grouping = repeat_groups
) -> tuple[LabelledTexts, LabelledTexts]:
    """The remaining rows, and about this share of the rows."""
    splitter = Splitter.of(rows, group(rows.inputs))
    held = splitter.hold_out(share, seed)
    if splitter.group_count * share < 1 or not held.any():
        raise CatError(
            f"{splitter.group_count} different texts are too few to hold {share:.0%} of them out."
        )
    return rows.where(~held), rows.where(held)


def complete(splits: Splits, seed: int, group: Grouping = repeat_groups) -> Splits:
    """Fill in missing splits from the training rows: 80/10/10 when both are missing."""
    train, validation, test = splits.train, splits.validation, splits.test
    share = VALIDATION_SHARE
    if test is None:
        train.for_testing()  # which refuses too few fair rows
        train, test = hold_out(train, TEST_SHARE, seed, group)
        test = test.where(label.can_score for label in test.provenance)
        share /= 1 - TEST_SHARE
    if validation is None:
        train, validation = hold_out(train, share, seed, group)
    return Splits(train, validation, test)
