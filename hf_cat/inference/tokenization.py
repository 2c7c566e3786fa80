"""Texts to token ids."""

import json
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import chain
from operator import iadd
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import tokenizers
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from hf_cat.data.labelled import Input, halves
from hf_cat.features.batching import Ids
from hf_cat.inference.spec import ModelSpec

if TYPE_CHECKING:
    from hf_cat.model import BertWithDomainCNNConfig

CHUNK = 512
MAX_KNOWN_CHARACTERS = 2_000_000  # which with their ids take about 60 MB
SPARE_TOKENS = 128  # the word that a cut goes through is split differently


class Tokenizer(Protocol):
    """The part of a transformers tokenizer that predicting uses."""

    is_fast: bool  # whether it gives offsets

    def __call__(self, texts: list[str], **options: bool) -> Mapping[str, list]: ...


class Cut(NamedTuple):
    """How many of some rows were longer than a model reads."""

    rows_cut: int = 0
    rows: int = 0
    max_tokens: int = 0

    @property
    def notes(self) -> list[str]:
        if not self.rows_cut:
            return []
        return [
            f"{self.rows_cut:,} of {self.rows:,} rows exceed {self.max_tokens} tokens and were "
            "cut, so the model read only their start. Training with --max-length raises the limit."
        ]


class FileTokenizer:
    """A saved `tokenizer.json`, which never adds special tokens or cuts a text."""

    is_fast = True

    def __init__(self, folder: Path) -> None:
        self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        saved = json.loads((folder / "tokenizer_config.json").read_bytes())
        self.tokenizer.encode_special_tokens = saved.get("split_special_tokens", False)
        self._words: dict[str, list[int]] | None = {} if _splits_at_spaces(self.tokenizer) else None
        self._characters = 0  # of those words

    def __call__(self, texts: list[str], **options: bool) -> Mapping[str, list]:
        if not options.get("return_offsets_mapping"):
            return {"input_ids": self._ids(texts)}
        rows = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        return {"input_ids": [x.ids for x in rows], "offset_mapping": [x.offsets for x in rows]}

    def _ids(self, texts: list[str]) -> list[list[int]]:
        """Looking a word up is several times as fast as splitting it again."""
        if (known := self._words) is None:
            return self._encode(texts)
        rows = [text.split(" ") for text in texts]
        new = list(set(chain.from_iterable(rows)).difference(known))
        known.update(zip(new, self._encode(new), strict=True))
        ids: list[list[int]] = [reduce(iadd, map(known.__getitem__, words), []) for words in rows]
        self._characters += sum(map(len, new))
        if self._characters > MAX_KNOWN_CHARACTERS:
            self._words, self._characters = {}, 0
        return ids

    def _encode(self, texts: list[str]) -> list[list[int]]:
        return [x.ids for x in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def _splits_at_spaces(tokenizer: tokenizers.Tokenizer) -> bool:
    """Whether a text's tokens are those of its words, each taken alone."""
    return (
        isinstance(tokenizer.normalizer, BertNormalizer | None)
        and isinstance(tokenizer.pre_tokenizer, BertPreTokenizer)
        and not any(" " in x.content for x in tokenizer.get_added_tokens_decoder().values())
    )


def opening(text: str, tokenizer: Tokenizer, max_tokens: int) -> str:
    """As much of a text as gives its first tokens, so that a huge one is never tokenized whole."""
    size = 16 * max_tokens
    while size < len(text):
        [ids] = tokenizer([text[:size]], add_special_tokens=False, verbose=False)["input_ids"]
        if len(ids) > max_tokens + SPARE_TOKENS:
            return text[:size]
        size *= 4
    return text


def tokenize(
    inputs: Sequence[Input], tokenizer: Tokenizer, spec: "ModelSpec | BertWithDomainCNNConfig"
) -> list[Ids]:
    """What the stock tokenizer gives, less the far ends of long texts, which the model drops."""
    rows: list[Ids] = []
    prefix, suffix, limit = spec.prefix_ids, spec.suffix_ids, spec.max_tokens
    for start in range(0, len(inputs), CHUNK):
        chunk = inputs[start : start + CHUNK]
        texts = list({text for item in chunk for text in halves(item)})
        cut = [x if len(x) < limit else opening(x, tokenizer, limit) for x in texts]
        encoded = tokenizer(cut, add_special_tokens=False, verbose=False)["input_ids"]
        # One too many shows that a text is cut.
        ids = {text: full[: limit + 1] for text, full in zip(texts, encoded, strict=True)}
        rows += [
            (*prefix, *ids[x], *suffix)
            if isinstance(x, str)
            else (*prefix, *ids[x[0]], *spec.separator_ids, *ids[x[1]], *suffix)
            for x in chunk
        ]
    return rows


def encoded_length(ids: Ids, spec: ModelSpec) -> int:
    """The tokens that count against the limit. Texts that are encoded apart each have their own."""
    if spec.pair_encoding != "separate":
        return len(ids)
    start, frame = len(spec.prefix_ids), len(spec.prefix_ids + spec.suffix_ids)
    first = ids.index(spec.separator_ids[0], start) - start
    second = len(ids) - frame - len(spec.separator_ids) - first
    return frame + max(first, second)
