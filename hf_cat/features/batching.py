"""Rows of token ids, in padded batches of similar length."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

Ids = tuple[int, ...]
Lengths = Sequence[int] | np.ndarray
PASS_COST = 0.2  # the overhead of a pass, as a share of a full batch's time


def batches_by_length(lengths: Lengths, max_tokens: int) -> list[list[int]]:
    """Indices, longest first, so that little is spent on padding."""
    order = np.argsort(np.negative(lengths), kind="stable").tolist()
    batches, start = [], 0
    while start < len(order):
        size = max(1, max_tokens // max(1, lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches


def tight_batches(lengths: Lengths, max_tokens: int) -> list[list[int]]:
    """The same, but split again where padding would cost more than another pass.

    That matters when rows are few, as in a server, and so one batch spans every length.
    """
    batches: list[list[int]] = []
    lengths = np.asarray(lengths)
    for batch in batches_by_length(lengths, max_tokens):
        while batch:
            own = lengths[batch]
            is_wasteful = (own[0] - own) * np.arange(len(own), 0, -1) > PASS_COST * max_tokens
            end = int(is_wasteful.argmax()) or len(batch)
            batches.append(batch[:end])
            batch = batch[end:]
    return batches


def pad(rows: Sequence[Sequence[int]], pad_id: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids, padded on the right, and their mask."""
    lengths = np.fromiter(map(len, rows), np.int64)
    return pad_flat(
        np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum()), lengths, pad_id
    )


def pad_flat(flat: np.ndarray, lengths: np.ndarray, pad_id: int) -> tuple[np.ndarray, np.ndarray]:
    """The same, for rows that lie end to end in one array."""
    mask = np.arange(max(1, lengths.max())) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, np.int64)
    ids[mask] = flat
    return ids, mask
