"""Find near-duplicates: texts so alike that a model which has learnt one knows the other.

Two texts are near-duplicates if they have most of their runs of four characters in common, whatever
their case, spacing and numbers. MinHash proposes the pairs to compare, so the time is linear.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import HashingVectorizer

from hf_cat.data.labelled import Input
from hf_cat.data.splitting import Grouping, identity, repeat_groups

MIN_COSINE = 0.8
MAX_CHARACTERS = 1000  # compared of each text: about what a model reads by default
ROUNDS = 12
# A number or an id, but not a name such as "mp3".
NUMBER = re.compile(r"(?<![a-z\d])(?![a-z]++\d\d?(?![a-z\d]))[a-z]*+\d[a-z\d]*")


def near_duplicate_groups(
    inputs: Sequence[Input], max_characters: int = MAX_CHARACTERS
) -> np.ndarray:
    """For each input, the position of the first that a chain of near-duplicates links it to."""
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
    inputs: Sequence[Input], others: Sequence[Input], group: Grouping = near_duplicate_groups
) -> np.ndarray:
    return group([*others, *inputs])[len(others) :] < len(others)


def _links(shingles: sparse.csr_matrix) -> sparse.coo_array:
    sizes = np.diff(shingles.indptr)
    rows, rng, links = np.flatnonzero(sizes), np.random.default_rng(0), []

    def minhash() -> np.ndarray:
        hashes = rng.random(shingles.shape[1], np.float32)[shingles.indices]
        return np.minimum.reduceat(hashes, shingles.indptr[rows])

    signatures = [minhash() for _ in range(ROUNDS + 2)]
    for start in range(ROUNDS):
        order = rows[np.lexsort(signatures[start : start + 3])]  # which puts twins side by side
        one, other = order[:-1], order[1:]
        common = np.diff(shingles[one].multiply(shingles[other]).indptr)
        alike = common >= MIN_COSINE * np.sqrt(sizes[one]) * np.sqrt(sizes[other])
        links.append(np.stack([one[alike], other[alike]]))
    ends = np.concatenate(links, axis=1)
    return sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(sizes), len(sizes)))


def _shingles(inputs: list[Input], max_characters: int) -> sparse.csr_matrix:
    cut = (" | ".join(text[:max_characters] for text in identity(item)) for item in inputs)
    runs = HashingVectorizer(analyzer="char", ngram_range=(4, 4), alternate_sign=False, norm=None)
    shingles = runs.transform(f" {NUMBER.sub('0', text)} " for text in cut).astype(bool)
    # What most texts hold, such as a form's fixed wording, does not make them twins.
    shingles.data &= np.bincount(shingles.indices)[shingles.indices] <= max(2, len(inputs) / 2)
    shingles.eliminate_zeros()
    return shingles
