"""The recipes' 80/10/10 splits.

Methods are compared split by split, across cells that take hours to measure. So these splits are
drawn here, where no change to the library's own can move them.
"""

import random
from collections import defaultdict

from hf_cat.data.labelled import LabelledTexts, Splits, identity


def paper_splits(splits: Splits, seed: int) -> Splits:
    train, validation, test = splits.train, splits.validation, splits.test
    if test is None:
        train, test = _hold_out(train, 1 / 10, seed)
    if validation is None:
        train, validation = _hold_out(train, 1 / 9 if splits.test is None else 1 / 10, seed)
    return Splits(train, validation, test)


def _hold_out(data: LabelledTexts, share: float, seed: int) -> tuple[LabelledTexts, LabelledTexts]:
    """Each class is in proportion, and a repeated text stays on one side."""
    repeats = defaultdict(list)
    for row, item in enumerate(data.inputs):
        repeats[identity(item)].append(row)
    groups = list(repeats.values())
    random.Random(seed).shuffle(groups)
    groups.sort(key=lambda rows: str(data.labels[rows[0]]))
    # Down the sorted groups, one is taken whenever the held share falls behind.
    taken = (rows for i, rows in enumerate(groups) if int((i + 1) * share) > int(i * share))
    held = {row for rows in taken for row in rows}
    return data.select(row for row in range(len(data)) if row not in held), data.select(
        sorted(held)
    )
