"""Tokenized inputs as the distinct sequences that the model's branches read."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from hf_cat.features.batching import Ids, pad
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.tokens import Tokens, prepare

CHUNK = 512


@dataclass(frozen=True)
class Sequences:
    """Each distinct sequence once, and which of them each input is made of."""

    ids: list[Ids]
    of_input: Tensor  # [inputs, sides]
    inputs_cut: int

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]], config: BertWithDomainCNNConfig) -> "Sequences":
        index: dict[Ids, int] = {}
        of_input: list[int] = []
        cut = 0
        frame = len(config.prefix_ids + config.suffix_ids) - len(config.separator_ids)
        for start in range(0, len(rows), CHUNK):
            ids, mask = map(torch.from_numpy, pad(rows[start : start + CHUNK], config.pad_token_id))
            tokens = prepare(ids, mask, config)
            lengths = tokens.mask.sum(1)
            kept = lengths.view(-1, config.sides).sum(1) - (config.sides - 1) * frame
            cut += int((kept < mask.sum(1)).sum())
            for row, length in zip(tokens.ids.tolist(), lengths.tolist(), strict=True):
                of_input.append(index.setdefault(tuple(row[:length]), len(index)))
        indices = torch.tensor(of_input, dtype=torch.long).view(-1, config.sides)
        return cls(list(index), indices, cut)


def to_tokens(sequences: Sequence[Ids], model: BertWithDomainCNN) -> Tokens:
    """A batch for the model's branches, on its device."""
    config = model.config
    ids, mask = (torch.from_numpy(x).to(model.device) for x in pad(sequences, config.pad_token_id))
    # A pair that is encoded together also needs its token types.
    return prepare(ids, mask, config) if config.pair_encoding == "together" else Tokens(ids, mask)
