"""The random rows, from which alone a model of picked rows can be scored."""

import math
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from itertools import islice

from hf_cat.data.labelled import Input, halves
from hf_cat.data.provenance import MIN_FAIR_ROWS, Selection

EARLY_SHARE, LATER_SHARE = 0.3, 0.2  # of the questions. The first gives an estimate by 100 labels
MAX_PICKED_SHARE = 0.05
ROWS_A_MARK, MAX_MARKS = 6, 200


def is_reserved(item: Input) -> bool:
    """A quarter of the texts are never picked on purpose, and so stay a fair sample to draw from.

    Drawing from what the picker has left would give too few of the hard ones.
    """
    return _digest(item)[0] % 4 == 0


def in_random_order(inputs: Iterable[Input], seed: int) -> list[Input]:
    """The reserved ones first. It goes by the text alone, so a later run continues the sample."""
    return sorted(inputs, key=lambda item: (not is_reserved(item), _digest((seed, item))))


def are_leftovers_fair(picked: int, texts: int) -> bool:
    """Whether so few were picked on purpose that any other text can still be drawn at random."""
    return picked <= MAX_PICKED_SHARE * texts


def random_rows_due(asked: Iterable[str], count: int) -> int:
    """How many of the next `count` questions are random, given how earlier rows were picked."""
    earlier = Counter(asked)
    total = earlier[Selection.AT_RANDOM] + earlier[Selection.BY_MODEL] + count
    wanted = max(min(EARLY_SHARE * total, MIN_FAIR_ROWS), LATER_SHARE * total)
    due = math.floor(round(wanted, 6)) - earlier[Selection.AT_RANDOM]
    return min(max(due, 0), math.ceil(count / 2))


def marks_of(inputs: Iterable[Input]) -> set[int]:
    """By which a sample of random rows is known again, even once it has grown or been sorted.

    Each is a hash of the lengths of a few texts, so a checkpoint that keeps them holds no word.
    """
    lengths = [sum(map(len, halves(item))) for item in in_random_order(set(inputs), seed=0)]
    runs = zip(*(lengths[start:] for start in range(ROWS_A_MARK)), strict=False)
    return {int.from_bytes(_digest(run)[:4]) for run in islice(runs, MAX_MARKS)}


def _digest(value: object) -> bytes:
    return sha256(ascii(value).encode()).digest()
