"""Find near-duplicates: texts so alike that a model which has learnt one knows the other.

Two texts are near-duplicates if they have most of their runs of four characters in common, whatever
their case, spacing and numbers. MinHash proposes the pairs to compare, so the time is linear.
"""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hf_cat.data.labelled import Input, identity

if TYPE_CHECKING:
    from scipy import sparse

MIN_COSINE = 0.8
MAX_CHARACTERS = 1000  # compared of each text: about what a model reads by default
ROUNDS = 12
# A number or an id, but not a name such as "mp3".
NUMBER = re.compile(r"(?<![a-z\d])(?![a-z]++\d\d?(?![a-z\d]))[a-z]*+\d[a-z\d]*")


def characters_within(tokens: int) -> int:
    """How much of each text to compare, for a model that reads this far."""
    return min(3 * tokens, MAX_CHARACTERS)  # a token is seldom shorter


def repeat_groups(inputs: Sequence[Input]) -> np.ndarray:
    """For each input, the position of the first with the same `identity`."""
    first: dict[tuple[str, ...], int] = {}
    return np.array([first.setdefault(identity(x), i) for i, x in enumerate(inputs)], np.int64)


def near_duplicate_groups(
    inputs: Sequence[Input], max_characters: int = MAX_CHARACTERS
) -> np.ndarray:
    """For each input, the position of the first that a chain of near-duplicates links it to."""
    # Imported late, here and below, since reading a file should not wait for them.
    from scipy.sparse.csgraph import connected_components

    repeats = repeat_groups(inputs)
    distinct, of_input = np.unique(repeats, return_inverse=True)
    if len(distinct) < 2:
        return repeats
    _, components = connected_components(
        _links(_shingles([inputs[i] for i in distinct], max_characters)), directed=False
    )
    _, first = np.unique(components, return_index=True)
    return distinct[first][components][of_input]


def has_near_duplicate_in(
    inputs: Sequence[Input],
    others: Sequence[Input],
    group: Callable[[Sequence[Input]], np.ndarray] = near_duplicate_groups,
) -> np.ndarray:
    return group([*others, *inputs])[len(others) :] < len(others)


def _links(shingles: "sparse.csr_matrix") -> "sparse.coo_array":
    from scipy import sparse

    sizes = np.diff(shingles.indptr)
    rows, rng, links = np.flatnonzero(sizes), np.random.default_rng(0), []

    def minhash() -> np.ndarray:
        hashes = rng.random(shingles.shape[1], np.float32)[shingles.indices]
        return np.minimum.reduceat(hashes, shingles.indptr[rows])

    signatures = [minhash() for _ in range(ROUNDS + 2)]
    for start in range(ROUNDS):
        order = rows[np.lexsort(signatures[start : start + 3])]  # which puts them side by side
        one, other = order[:-1], order[1:]
        common = np.diff(shingles[one].multiply(shingles[other]).indptr)
        alike = common >= MIN_COSINE * np.sqrt(sizes[one]) * np.sqrt(sizes[other])
        links.append(np.stack([one[alike], other[alike]]))
    ends = np.concatenate(links, axis=1)
    return sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(sizes), len(sizes)))


def _shingles(inputs: list[Input], max_characters: int) -> "sparse.csr_matrix":
    from sklearn.feature_extraction.text import HashingVectorizer

    cut = (" | ".join(text[:max_characters] for text in identity(item)) for item in inputs)
    runs = HashingVectorizer(analyzer="char", ngram_range=(4, 4), alternate_sign=False, norm=None)
    shingles = runs.transform(f" {NUMBER.sub('0', text)} " for text in cut).astype(bool)
    # What most texts hold, such as a form's fixed wording, does not make them alike.
    shingles.data &= np.bincount(shingles.indices)[shingles.indices] <= max(2, len(inputs) / 2)
    shingles.eliminate_zeros()
    return shingles
