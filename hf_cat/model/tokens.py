"""Make whatever a tokenizer gives safe to encode: real tokens first, pairs apart, none too long."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .configuration import BertWithDomainCNNConfig


class Tokens(NamedTuple):
    """Right-padded sequences, each no longer than the model's limit."""

    ids: Tensor
    mask: Tensor
    types: Tensor | None = None


def prepare(input_ids: Tensor, mask: Tensor, config: BertWithDomainCNNConfig) -> Tokens:
    """Give one sequence for each input, or two adjacent ones for a pair that is encoded apart."""
    ids, mask, _ = _pack(input_ids, mask.bool(), config.pad_token_id)
    position = torch.arange(ids.shape[1], device=ids.device)
    start = len(config.prefix_ids)
    end = mask.sum(1, keepdim=True) - len(config.suffix_ids)
    frame = (position < start) | (position >= end)
    room = config.max_tokens - start - len(config.suffix_ids)

    def span(first: Tensor | int, stop: Tensor | int) -> Tensor:
        return (position >= first) & (position < stop)

    def keep(rows: Tensor, wanted: Tensor) -> Tokens:
        return _trim(_pack(rows, wanted, config.pad_token_id), config.max_tokens)

    if config.pair_encoding is None:
        return keep(ids, mask & (frame | span(start, start + room)))

    is_separator = position >= start
    for offset, separator in enumerate(config.separator_ids):
        is_separator = is_separator & (functional.pad(ids, (0, offset))[:, offset:] == separator)
    first_end = torch.where(is_separator, position, end).amin(1, keepdim=True)
    second_start = first_end + len(config.separator_ids)
    first_length, second_length = first_end - start, (end - second_start).clamp(min=0)

    if config.pair_encoding == "separate":
        first = span(start, start + first_length.clamp(max=room))
        second = span(second_start, second_start + room)
        both = torch.stack([mask & (frame | first), mask & (frame | second)], dim=1)
        return keep(torch.stack([ids, ids], dim=1).flatten(0, 1), both.flatten(0, 1))

    # Together, the texts share one limit, and the longer gives way first.
    room -= len(config.separator_ids)
    first_length = first_length.minimum((room - second_length).clamp(min=room // 2))
    first = span(start, start + first_length)
    # Tokenizers write a separator before an empty second text in a batch, but not otherwise.
    second = span(first_end, second_start + room - first_length) & (second_length > 0)
    tokens = keep(ids, mask & (frame | first | second))
    if not config.pair_token_types:
        return tokens
    in_second = position >= start + first_length + len(config.separator_ids)
    return tokens._replace(types=(in_second[:, : tokens.ids.shape[1]] & tokens.mask).long())


def in_windows(
    tokens: Tokens, config: BertWithDomainCNNConfig, first_only: bool
) -> tuple[Tokens, Tensor, Tensor]:
    """Cut each text into as few equal windows as fit, each with its own special tokens.

    Gives the windows, first ones first, and for each its place in its text and that text's row.
    """
    start, frame = len(config.prefix_ids), len(config.prefix_ids + config.suffix_ids)
    room, lengths = config.window - frame, (tokens.mask.sum(1) - frame).clamp(min=1)
    counts = (lengths + room - 1) // room
    sizes = lengths.clamp(max=room) if first_only else (lengths + counts - 1) // counts
    slots = torch.arange(1 if first_only else max_windows(config), device=counts.device)
    places, rows = (slots[:, None] < counts).nonzero().unbind(1)

    ids, mask, sizes = tokens.ids[rows], tokens.mask[rows], sizes[rows, None]
    position = torch.arange(ids.shape[1], device=ids.device)
    end = mask.sum(1, keepdim=True) - len(config.suffix_ids)
    first = start + places[:, None] * sizes
    wanted = (
        (position < start) | (position >= end) | (position >= first) & (position < first + sizes)
    )
    return _trim(_pack(ids, mask & wanted, config.pad_token_id), config.window), places, rows


def max_windows(config: BertWithDomainCNNConfig) -> int:
    frame = len(config.prefix_ids + config.suffix_ids)
    return math.ceil((config.max_tokens - frame) / (config.window - frame))


def with_prompt(tokens: Tokens, config: BertWithDomainCNNConfig) -> Tokens:
    """Put the prompt between the prefix and the text."""
    if not config.prompt_ids:
        return tokens
    ids, start, room = tokens.ids, len(config.prefix_ids), (len(config.prompt_ids), 0)
    prompt = torch.tensor(config.prompt_ids, device=ids.device).expand(ids.shape[0], -1)
    return Tokens(
        torch.cat([ids[:, :start], prompt, ids[:, start:]], dim=1),
        functional.pad(tokens.mask.int(), room, value=1).bool(),
        None if tokens.types is None else functional.pad(tokens.types, room),
    )


def _pack(ids: Tensor, keep: Tensor, pad_id: int) -> Tokens:
    """Move the kept tokens to the left, in order, and pad the rest."""
    width = ids.shape[1]
    # Dropped tokens land in one spare column, which then holds padding like the others.
    destination = torch.where(keep, keep.long().cumsum(1) - 1, width)
    ids = ids.int()  # MPS cannot scatter int64
    packed = functional.pad(ids, (0, 1)).scatter(1, destination, ids).long()
    mask = torch.arange(width + 1, device=ids.device) < keep.sum(1, keepdim=True)
    return Tokens(packed.masked_fill(~mask, pad_id), mask)


def _trim(tokens: Tokens, limit: int) -> Tokens:
    # The width stays a tensor so that a traced graph trims too. `torch.export` cannot follow that.
    width = limit if torch.compiler.is_exporting() else tokens.mask.sum(1).max().clamp(min=1)
    return Tokens(tokens.ids[:, :width], tokens.mask[:, :width])
