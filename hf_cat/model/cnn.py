"""The domain model: a text-CNN (Kim, 2014)."""

from collections.abc import Callable
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration import BertWithDomainCNNConfig
from .ngrams import NGrams
from .tokens import Tokens
from .words import Words, WordSplitter, find

PIECE_STEP = 0.01  # piece vectors are int8 multiples of this, a quarter the size of floats


class TextCNN(nn.Module):
    """Max-pooled filters over words, then a linear path over n-grams. Either may be absent.

    A word's vector is its row in `words` plus, optionally, the mean of its pieces' vectors.
    Finding words costs more than the filters do, so a distilled model reads the pieces themselves,
    and adds their pooled vectors to its features.
    """

    word_keys: Tensor
    piece_vectors: Tensor | None
    piece_step: Tensor

    def __init__(self, config: BertWithDomainCNNConfig) -> None:
        super().__init__()
        self.reset_ngrams(config)
        self.has_filters, self.reads_tokens = bool(config.filter_sizes), config.reads_tokens
        if self.has_filters:
            self._add_filters(config)

    def reset_ngrams(self, config: BertWithDomainCNNConfig) -> None:
        self.size = config.filtered_size + config.ngram_size
        self.ngrams = NGrams(config.ngram_buckets, config.ngram_size) if config.ngram_size else None

    def _add_filters(self, config: BertWithDomainCNNConfig) -> None:
        if config.reads_tokens:
            self.pad_token_id = config.pad_token_id
            self.register_buffer("piece_step", torch.tensor(PIECE_STEP))
        else:
            self.splitter = WordSplitter(config.num_pieces)
        # Row 0 stays zero, and serves every word outside the vocabulary.
        self.words = nn.Embedding(config.num_words + 1, config.word_size, padding_idx=0)
        self.register_buffer("word_keys", torch.full((config.num_words + 1,), -1))
        pieces = torch.zeros(config.num_pieces, config.word_size, dtype=torch.int8)
        self.register_buffer("piece_vectors", pieces if config.piece_vectors else None)
        self.filters = nn.ModuleList(
            nn.Conv1d(config.word_size, config.num_filters, width, padding=width // 2)
            for width in config.filter_sizes
        )

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        parts = [self.filtered(ids, mask)] if self.has_filters else []
        return torch.cat(parts if self.ngrams is None else [*parts, self.ngrams(ids, mask)], dim=1)

    def filtered(self, ids: Tensor, mask: Tensor) -> Tensor:
        if self.reads_tokens and (table := self.piece_vectors) is not None:
            step = self.piece_step
            return self.over_tokens(lambda x: table[x].to(step), Tokens(ids, mask), step)
        words = self.splitter(ids, mask)
        vectors = self.words(find(self.word_keys, words.keys))
        if self.piece_vectors is not None:
            pieces = self.piece_vectors[ids].to(vectors.dtype) * PIECE_STEP
            vectors = vectors + _mean_of_pieces(pieces, words)
        real = words.mask[:, None]
        vectors = vectors.transpose(1, 2) * real
        maps = [convolve(vectors)[..., : ids.shape[1]] for convolve in self.filters]
        return (torch.cat(maps, dim=1) * real).max(dim=2).values.relu()

    def over_tokens(
        self, vectors_of: Callable[[Tensor], Tensor], tokens: Tokens, unit: Tensor | float = 1.0
    ) -> Tensor:
        """`vectors_of` looks ids up, in multiples of `unit`, and gives zeros for padding.

        The runs of tokens are put together as ids, so each filter is one lookup and one product.
        """
        ids, mask, parts = tokens.ids, tokens.mask, []
        for one in map(partial(cast, nn.Conv1d), self.filters):
            width = one.kernel_size[0]
            padded = functional.pad(ids, (width // 2, width // 2), value=self.pad_token_id)
            shifted = (padded[:, i : i + ids.shape[1]] for i in range(width))
            # Padding repeats the first run, which changes no maximum.
            runs = torch.stack([x.where(mask, x[:, :1]) for x in shifted], dim=2)
            maps = vectors_of(runs).flatten(2) @ (one.weight.permute(2, 1, 0).flatten(0, 1) * unit)
            parts.append((maps.amax(1) + cast(Tensor, one.bias)).relu())
        lengths = mask.sum(1, keepdim=True).clamp(min=1).float()
        total = vectors_of(ids).float().sum(1) * unit / lengths.sqrt()  # which fp16 could overflow
        return torch.cat([*parts, total.to(maps)], dim=1)

    def zero_padding(self) -> None:
        """So that padding changes no answer, whatever a checkpoint has in that row."""
        if self.reads_tokens and self.piece_vectors is not None:
            self.piece_vectors[self.pad_token_id] = 0


def _mean_of_pieces(pieces: Tensor, words: Words) -> Tensor:
    weights = words.piece_mask[..., None].to(pieces.dtype)
    index = words.of_piece[..., None]
    sums = torch.zeros_like(pieces).scatter_add(1, index.expand_as(pieces), pieces * weights)
    return sums / torch.zeros_like(weights).scatter_add(1, index, weights).clamp(min=1)
