"""Rows of token ids, in padded batches of similar length."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

Ids = tuple[int, ...]


def batches_by_length(lengths: Sequence[int], max_tokens: int) -> list[list[int]]:
    """Indices, longest first, so that little is spent on padding."""
    order = sorted(range(len(lengths)), key=lambda i: -lengths[i])
    batches, start = [], 0
    while start < len(order):
        size = max(1, max_tokens // max(1, lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches


def tight_batches(lengths: Sequence[int], max_tokens: int) -> list[list[int]]:
    """The same, but split again where padding would cost more than another pass.

    That matters when rows are few, as in a server, and so one batch spans every length.
    """
    batches: list[list[int]] = []
    for batch in batches_by_length(lengths, max_tokens):
        start = 0
        for place, row in enumerate(batch):
            if (lengths[batch[start]] - lengths[row]) * (len(batch) - place) > max_tokens / 12:
                batches.append(batch[start:place])
                start = place
        batches.append(batch[start:])
    return batches


def pad(rows: Sequence[Sequence[int]], pad_id: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids, padded on the right, and their mask."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(max(1, lengths.max())) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, np.int64)
    ids[mask] = list(chain.from_iterable(rows))
    return ids, mask
