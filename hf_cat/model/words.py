"""Find words in token ids, with tensor operations only.

The CNN reads words, yet the model takes only what the encoder's tokenizer gives. So three tables,
with a row for each piece, say where a piece breaks words, how many bytes it has, and their hash.
The hash is a polynomial, `sum(byte[i] * BASE**i)`, so a word's hash is the sum of its pieces'
hashes, each multiplied by `BASE**(bytes before it)`: the same however the word was split.
Two such 31-bit hashes make a 62-bit key, which keeps every product inside an int64.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .pieces import Piece

PRIME = 2**31 - 1
BASES = (1_000_003, 998_244_353)
LONGEST_WORD = 128  # bytes; a longer word still gets a key, but one that depends on its split


class Words(NamedTuple):
    """The words of a batch, left-aligned in tensors that are as wide as its token ids."""

    keys: Tensor
    mask: Tensor
    of_piece: Tensor  # the word that each piece is in
    piece_mask: Tensor  # whether it is in one at all


class WordSplitter(nn.Module):
    flags: Tensor
    lengths: Tensor
    hashes: Tensor
    powers: Tensor

    def __init__(self, num_pieces: int) -> None:
        super().__init__()
        self.register_buffer("flags", torch.zeros(num_pieces, 4, dtype=torch.bool))
        self.register_buffer("lengths", torch.zeros(num_pieces, dtype=torch.int32))
        self.register_buffer("hashes", torch.zeros(num_pieces, 2, dtype=torch.int32))
        powers = [[pow(base, i, PRIME) for base in BASES] for i in range(LONGEST_WORD)]
        self.register_buffer("powers", torch.tensor(powers))

    def learn(self, pieces: list[Piece]) -> None:
        self.flags.copy_(torch.tensor([piece[1:] for piece in pieces]))
        self.lengths.copy_(torch.tensor([len(piece.content) for piece in pieces]))
        self.hashes.copy_(torch.tensor([[_hash(p.content, b) for b in BASES] for p in pieces]))

    def forward(self, ids: Tensor, mask: Tensor) -> Words:
        lengths = self.lengths[ids].long() * mask
        in_word = lengths > 0
        starts = self._starts(ids) & in_word
        word = (starts.long().cumsum(1) - 1).clamp(min=0)

        bytes_before = lengths.cumsum(1) - lengths
        word_offset = _sum_by(word, bytes_before * starts)
        offset = (bytes_before - word_offset.gather(1, word)).clamp(0, LONGEST_WORD - 1)
        terms = self.hashes[ids].long() * self.powers[offset] % PRIME * in_word[..., None]
        index = word[..., None].expand_as(terms)
        sums = _sum_by(index, terms // 2**16) * 2**16 + _sum_by(index, terms % 2**16)
        high, low = (sums % PRIME).unbind(-1)

        position = torch.arange(ids.shape[1], device=ids.device)
        return Words(high * 2**31 + low, position < starts.sum(1, keepdim=True), word, in_word)

    def _starts(self, ids: Tensor) -> Tensor:
        opens, closes, mid_character, only_mid_character = self.flags[ids].unbind(-1)
        for _ in range(3):  # a character has at most three more bytes, each maybe its own piece
            closes = closes | (only_mid_character & _previous(closes))
        first = torch.arange(ids.shape[1], device=ids.device) == 0
        return first | (~mid_character & (opens | _previous(closes)))


def find(sorted_keys: Tensor, keys: Tensor) -> Tensor:
    """Each key's place in `sorted_keys`, whose first entry stands for every missing key.

    This is `searchsorted` unrolled, because that does not export to ONNX.
    """
    last = len(sorted_keys) - 1
    place = torch.zeros_like(keys)
    for bit in reversed(range(last.bit_length())):
        further = (place + 2**bit).clamp(max=last)
        place = torch.where(sorted_keys[further] <= keys, further, place)
    return place * (sorted_keys[place] == keys)


def _sum_by(index: Tensor, values: Tensor) -> Tensor:
    """Each sum must fit an int32, because MPS cannot scatter int64."""
    values = values.int()
    return torch.zeros_like(values).scatter_add(1, index, values).long()


def _previous(flags: Tensor) -> Tensor:
    return functional.pad(flags.int(), (1, 0))[:, :-1].bool()


def _hash(content: bytes, base: int) -> int:
    value = 0
    for byte in reversed(content):
        value = (value * base + byte) % PRIME
    return value
