"""Split rows so that a repeated text never lands on both sides."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from hf_cat.data.labelled import Input, LabelledTexts, Splits, halves
from hf_cat.errors import CatError

Grouping = Callable[[Sequence[Input]], np.ndarray]  # such as `repeat_groups`


def identity(item: Input) -> tuple[str, ...]:
    """Equal for inputs that differ only in case, spacing or the order of a pair."""
    return tuple(sorted(" ".join(text.casefold().split()) for text in halves(item)))


def repeat_groups(inputs: Sequence[Input]) -> np.ndarray:
    """For each input, the position of the first with the same `identity`."""
    first: dict[tuple[str, ...], int] = {}
    return np.array([first.setdefault(identity(x), i) for i, x in enumerate(inputs)], np.int64)


def without_overlap(data: LabelledTexts, other: LabelledTexts) -> LabelledTexts:
    seen = set(map(identity, other.inputs))
    return data.select(i for i, item in enumerate(data.inputs) if identity(item) not in seen)


def hold_out(
    data: LabelledTexts, fraction: float, seed: int, group: Grouping = repeat_groups
) -> tuple[LabelledTexts, LabelledTexts]:
    """The remaining rows, and about `fraction` of the rows, with each class in proportion."""
    repeats = defaultdict(list)
    for row, first in enumerate(group(data.inputs).tolist()):
        repeats[first].append(row)
    groups = list(repeats.values())
    random.Random(seed).shuffle(groups)
    labels = data.labels if data.task == "regression" else [str(label) for label in data.labels]
    groups.sort(key=lambda rows: labels[rows[0]])
    # Walking down the sorted groups, take one whenever the held fraction falls behind.
    held = {
        row
        for i, rows in enumerate(groups)
        if int((i + 1) * fraction) > int(i * fraction)
        for row in rows
    }
    if not held:
        raise CatError(
            f"{len(groups)} different texts are too few to hold {fraction:.0%} of them out."
        )
    return data.select(row for row in range(len(data)) if row not in held), data.select(
        sorted(held)
    )


def complete(splits: Splits, seed: int, group: Grouping = repeat_groups) -> Splits:
    """Fill in missing splits from the training rows: 80/10/10 when both are missing."""
    train, validation, test = splits.train, splits.validation, splits.test
    if test is None:
        train, test = hold_out(train, 1 / 10, seed, group)
    if validation is None:
        train, validation = hold_out(train, 1 / 9 if splits.test is None else 1 / 10, seed, group)
    return Splits(train, validation, test)
