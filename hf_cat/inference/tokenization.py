"""Texts to token ids."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import tokenizers

from hf_cat.compute.batching import Ids
from hf_cat.data.labelled import Input, halves
from hf_cat.inference.spec import ModelSpec

if TYPE_CHECKING:
    from hf_cat.model import BertWithDomainCNNConfig

CHUNK = 512


class Tokenizer(Protocol):
    """The part of a transformers tokenizer that predicting uses."""

    is_fast: bool  # whether it gives offsets

    def __call__(self, texts: list[str], **options: bool) -> Mapping[str, list]: ...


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
        rows = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        return {"input_ids": [x.ids for x in rows], "offset_mapping": [x.offsets for x in rows]}


def tokenize(
    inputs: Sequence[Input], tokenizer: Tokenizer, spec: "ModelSpec | BertWithDomainCNNConfig"
) -> list[Ids]:
    """What the stock tokenizer gives, less the far ends of long texts, which the model drops."""
    rows = []
    for start in range(0, len(inputs), CHUNK):
        chunk = [halves(item) for item in inputs[start : start + CHUNK]]
        texts = list({text for item in chunk for text in item})
        encoded = tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        ids = {text: full[: spec.max_tokens] for text, full in zip(texts, encoded, strict=True)}
        for first, *second in chunk:
            rest = spec.separator_ids + ids[second[0]] if second else []
            rows.append((*spec.prefix_ids, *ids[first], *rest, *spec.suffix_ids))
    return rows
