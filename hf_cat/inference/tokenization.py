"""Texts to token ids."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

import numpy as np
import tokenizers
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from hf_cat.data.labelled import Input, halves
from hf_cat.features.batching import Ids
from hf_cat.inference.spec import ModelSpec
from hf_cat.inference.token_rows import ID, TokenRows, packed

if TYPE_CHECKING:
    from hf_cat.model import BertWithDomainCNNConfig

CHUNK = 512
MAX_KNOWN_CHARACTERS = 2_000_000  # which with their ids take about 60 MB
DELETED_SPACES = "\v\f\x1c\x1d\x1e\x1f\x85"  # Python splits at these, but BERT does not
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
        self._words = _Words(self.tokenizer) if _splits_at_spaces(self.tokenizer) else None

    def __call__(self, texts: list[str], **options: bool) -> Mapping[str, list]:
        if not options.get("return_offsets_mapping"):
            return {
                "input_ids": [np.frombuffer(ids, ID).tolist() for ids in self.packed_ids(texts)]
            }
        rows = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        return {"input_ids": [x.ids for x in rows], "offset_mapping": [x.offsets for x in rows]}

    def packed_ids(self, texts: list[str]) -> list[bytes]:
        """Looking a word up is several times as fast as splitting it again."""
        if self._words is None:
            rows = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            return [packed(row.ids) for row in rows]
        whole, ids_of = "".join(texts), self._words.__getitem__
        space = " " if any(x in whole for x in DELETED_SPACES) else None
        return [b"".join(map(ids_of, text.split(space))) for text in texts]


class _Words(dict[str, bytes]):
    """The packed ids of the words seen lately."""

    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        self._tokenizer, self._characters = tokenizer, 0

    def __missing__(self, word: str) -> bytes:
        self._characters += len(word)
        if self._characters > MAX_KNOWN_CHARACTERS:
            self.clear()
            self._characters = len(word)
        self[word] = ids = packed(self._tokenizer.encode(word, add_special_tokens=False).ids)
        return ids


def _splits_at_spaces(tokenizer: tokenizers.Tokenizer) -> bool:
    """Whether a text's tokens are those of its words, each taken alone."""
    added = tokenizer.get_added_tokens_decoder().values()
    return (
        isinstance(tokenizer.normalizer, BertNormalizer | None)
        and isinstance(tokenizer.pre_tokenizer, BertPreTokenizer)
        and all(x.content.split() == [x.content] for x in added)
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


def token_rows(inputs: Sequence[Input], tokenizer: Tokenizer, spec: ModelSpec) -> TokenRows:
    """The same ids. An export's tokenizer gives those of single texts with no list between."""
    if spec.pair_encoding or not isinstance(tokenizer, FileTokenizer):
        return TokenRows.of(tokenize(inputs, tokenizer, spec))
    prefix, suffix, limit = packed(spec.prefix_ids), packed(spec.suffix_ids), spec.max_tokens
    rows, size = [], (limit + 1) * ID.itemsize
    for start in range(0, len(inputs), CHUNK):
        texts = cast(Sequence[str], inputs[start : start + CHUNK])
        cut = [x if len(x) < limit else opening(x, tokenizer, limit) for x in texts]
        rows += [prefix + ids[:size] + suffix for ids in tokenizer.packed_ids(cut)]
    return TokenRows.of_packed(rows)


def encoded_length(ids: Ids, spec: ModelSpec) -> int:
    """The tokens that count against the limit. Texts that are encoded apart each have their own."""
    if spec.pair_encoding != "separate":
        return len(ids)
    start, frame = len(spec.prefix_ids), len(spec.prefix_ids + spec.suffix_ids)
    first = ids.index(spec.separator_ids[0], start) - start
    second = len(ids) - frame - len(spec.separator_ids) - first
    return frame + max(first, second)
