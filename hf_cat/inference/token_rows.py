"""Rows of token ids in one array, which is batched without a step in Python for each token."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from hf_cat.features.batching import Ids, pad_flat

ID = np.dtype(np.int32)


@dataclass(frozen=True)
class TokenRows:
    ids: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Ids]) -> Self:
        lengths = np.fromiter(map(len, rows), np.int64)
        return cls(np.fromiter(chain.from_iterable(rows), ID), lengths.cumsum() - lengths, lengths)

    @classmethod
    def of_packed(cls, rows: Sequence[bytes]) -> Self:
        """From what `packed` gives."""
        lengths = np.fromiter(map(len, rows), np.int64) // ID.itemsize
        return cls(np.frombuffer(b"".join(rows), ID), lengths.cumsum() - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Ids]:
        for start, length in zip(self.starts.tolist(), self.lengths.tolist(), strict=True):
            yield tuple(self.ids[start : start + length].tolist())

    def select(self, rows: Sequence[int] | np.ndarray) -> "TokenRows":
        return TokenRows(self.ids, self.starts[rows], self.lengths[rows])

    def padded(self, pad_id: int) -> tuple[np.ndarray, np.ndarray]:
        ends = self.lengths.cumsum()
        places = np.arange(ends[-1]) + np.repeat(self.starts + self.lengths - ends, self.lengths)
        return pad_flat(self.ids[places], self.lengths, pad_id)


def packed(ids: Sequence[int]) -> bytes:
    """Joining bytes is several times as fast as joining lists."""
    return array("i", ids).tobytes()
