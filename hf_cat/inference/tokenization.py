"""Texts to token ids."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import tokenizers

from hf_cat.data.labelled import Input, halves
from hf_cat.features.batching import Ids
from hf_cat.inference.spec import ModelSpec

if TYPE_CHECKING:
    from hf_cat.model import BertWithDomainCNNConfig

CHUNK = 512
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

    def __call__(self, texts: list[str], **options: bool) -> Mapping[str, list]:
        if not options.get("return_offsets_mapping"):
            rows = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            return {"input_ids": [x.ids for x in rows]}
        rows = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        return {"input_ids": [x.ids for x in rows], "offset_mapping": [x.offsets for x in rows]}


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
    rows = []
    for start in range(0, len(inputs), CHUNK):
        chunk = [halves(item) for item in inputs[start : start + CHUNK]]
        texts = list({text for item in chunk for text in item})
        cut = [opening(text, tokenizer, spec.max_tokens) for text in texts]
        encoded = tokenizer(cut, add_special_tokens=False, verbose=False)["input_ids"]
        kept = spec.max_tokens + 1  # one too many shows that a text is cut
        ids = {text: full[:kept] for text, full in zip(texts, encoded, strict=True)}
        for first, *second in chunk:
            rest = spec.separator_ids + ids[second[0]] if second else []
            rows.append((*spec.prefix_ids, *ids[first], *rest, *spec.suffix_ids))
    return rows


def encoded_length(ids: Ids, spec: ModelSpec) -> int:
    """The tokens that count against the limit. Texts that are encoded apart each have their own."""
    if spec.pair_encoding != "separate":
        return len(ids)
    start, frame = len(spec.prefix_ids), len(spec.prefix_ids + spec.suffix_ids)
    first = ids.index(spec.separator_ids[0], start) - start
    second = len(ids) - frame - len(spec.separator_ids) - first
    return frame + max(first, second)
