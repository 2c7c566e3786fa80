"""Find near-duplicates: texts so alike that a model which has learnt one knows the other.

Two texts are near-duplicates if they have most of their runs of four characters in common, whatever
their case, spacing and numbers. MinHash proposes the pairs to compare, so the time is linear.
It uses NumPy alone, since `count` must run where SciPy and scikit-learn are not installed.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from hf_cat.data.labelled import Input, identity

MIN_COSINE = 0.8
MAX_CHARACTERS = 1000  # compared of each text: about what a model reads by default
ROUNDS = 12
RUN, HASH_BITS, CHUNK = 4, 20, 2048
MIXER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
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
    repeats = repeat_groups(inputs)
    distinct, of_input = np.unique(repeats, return_inverse=True)
    if len(distinct) < 2:
        return repeats
    shingles = _shingles([inputs[i] for i in distinct], max_characters)
    return distinct[_first_of_chain(len(distinct), *_links(shingles, len(distinct)))][of_input]


def has_near_duplicate_in(
    inputs: Sequence[Input],
    others: Sequence[Input],
    group: Callable[[Sequence[Input]], np.ndarray] = near_duplicate_groups,
) -> np.ndarray:
    return group([*others, *inputs])[len(others) :] < len(others)


def _shingles(inputs: list[Input], max_characters: int) -> np.ndarray:
    """Each text's distinct runs, in order. A run is its text's position, and then its hash."""
    parts = []
    for start in range(0, len(inputs), CHUNK):
        chunk = map(identity, inputs[start : start + CHUNK])
        cut = (" | ".join(text[:max_characters] for text in item) for item in chunk)
        parts.append(_runs([f" {NUMBER.sub('0', text)} " for text in cut]) + (start << HASH_BITS))
    shingles = np.concatenate(parts)
    hashes = shingles % 2**HASH_BITS
    # What most texts hold, such as a form's fixed wording, does not make them alike.
    return shingles[(np.bincount(hashes) <= max(2, len(inputs) / 2))[hashes]]


def _runs(texts: list[str]) -> np.ndarray:
    letters = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    rows = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    starts = np.flatnonzero(rows[: 1 - RUN] == rows[RUN - 1 :])
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(RUN):
        hashes = (hashes + letters[starts + offset]) * MIXER
    runs = np.sort((rows[starts] << HASH_BITS) + (hashes >> (64 - HASH_BITS)).astype(np.int64))
    return runs[np.diff(runs, prepend=-1) > 0]


def _links(shingles: np.ndarray, texts: int) -> np.ndarray:
    """Two rows, with the positions of a pair of near-duplicates in each column."""
    owners, hashes = np.divmod(shingles, 2**HASH_BITS)
    sizes, rng, links = np.bincount(owners, minlength=texts), np.random.default_rng(0), []
    rows = np.flatnonzero(sizes)

    def minhash() -> np.ndarray:
        values = rng.random(2**HASH_BITS, np.float32)[hashes]
        return np.minimum.reduceat(values, (sizes.cumsum() - sizes)[rows])

    signatures = [minhash() for _ in range(ROUNDS + 2)]
    for start in range(ROUNDS):
        order = rows[np.lexsort(signatures[start : start + 3])]  # which puts them side by side
        one, other, neighbours = order[:-1], order[1:], np.full(texts, -1)
        neighbours[one] = other
        wanted = (neighbours[owners] << HASH_BITS) + hashes
        is_shared = shingles.take(shingles.searchsorted(wanted), mode="clip") == wanted
        common = np.bincount(owners[is_shared], minlength=texts)[one]
        alike = common >= MIN_COSINE * np.sqrt(sizes[one]) * np.sqrt(sizes[other])
        links.append(np.stack([one[alike], other[alike]]))
    return np.concatenate(links, axis=1)


def _first_of_chain(texts: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Union-find, for all links at once."""
    first = np.arange(texts)
    while (first[one] != first[other]).any():
        low, high = np.sort([first[one], first[other]], axis=0)
        np.minimum.at(first, high, low)
        while (first[first] != first).any():
            first = first[first]
    return first
