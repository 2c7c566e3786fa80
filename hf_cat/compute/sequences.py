"""Texts as the distinct token sequences that the model reads, and batches of those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_cat.data.labelled import Input, halves
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.model.tokens import Tokens, prepare

Ids = tuple[int, ...]
CHUNK = 512


def tokenize(inputs: Sequence[Input], tokenizer: Any, config: BertWithDomainCNNConfig) -> list[Ids]:
    """What the stock tokenizer gives, less the far ends of long texts, which the model drops."""
    prefix, separator, suffix = config.prefix_ids, config.separator_ids, config.suffix_ids
    rows = []
    for start in range(0, len(inputs), CHUNK):
        chunk = [halves(item) for item in inputs[start : start + CHUNK]]
        texts = list({text for item in chunk for text in item})
        encoded = tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        ids = {text: full[: config.max_tokens] for text, full in zip(texts, encoded, strict=True)}
        for first, *second in chunk:
            rest = separator + ids[second[0]] if second else []
            rows.append((*prefix, *ids[first], *rest, *suffix))
    return rows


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
            ids, mask, _ = pad(rows[start : start + CHUNK], config.pad_token_id)
            tokens = prepare(ids, mask, config)
            lengths = tokens.mask.sum(1)
            kept = lengths.view(-1, config.sides).sum(1) - (config.sides - 1) * frame
            cut += int((kept < mask.sum(1)).sum())
            for row, length in zip(tokens.ids.tolist(), lengths.tolist(), strict=True):
                of_input.append(index.setdefault(tuple(row[:length]), len(index)))
        return cls(
            list(index), torch.tensor(of_input, dtype=torch.long).view(-1, config.sides), cut
        )


def pad(rows: Sequence[Sequence[int]], pad_id: int) -> Tokens:
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(max(1, lengths.max())) < lengths[:, None]
    ids = np.full(mask.shape, pad_id)
    ids[mask] = [token for row in rows for token in row]
    return Tokens(torch.from_numpy(ids), torch.from_numpy(mask))


def to_tokens(sequences: Sequence[Ids], model: Any) -> Tokens:
    """A batch for the model's branches, on its device."""
    ids, mask, _ = pad(sequences, model.config.pad_token_id)
    tokens = Tokens(ids.to(model.device), mask.to(model.device))
    if model.config.pair_encoding == "together":  # for the token types
        return prepare(tokens.ids, tokens.mask, model.config)
    return tokens


def batches_by_length(sequences: Sequence[Sequence[int]], most_tokens: int) -> Iterator[list[int]]:
    """Indices in batches of similar length, longest first, so that little is spent on padding."""
    order = sorted(range(len(sequences)), key=lambda i: -len(sequences[i]))
    start = 0
    while start < len(order):
        size = max(1, most_tokens // max(1, len(sequences[order[start]])))
        yield order[start : start + size]
        start += size
