"""Work out the config of a new model from its encoder, its texts and the caller's choices."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import torch

from .configuration import PROBLEM_TYPES, BertWithDomainCNNConfig, Json, check_choice
from .encoders import Pretrained, describe_encoder, is_causal, longest_input
from .errors import CatError
from .pooling import LEARNED_POOLINGS
from .vocabulary import Vocabulary, WordVectors

DEFAULT_WINDOWS, MAX_WINDOWS = 4, 64


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw from a fresh random state, and give the caller's back afterwards."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def new_config(
    name: str,
    pretrained: Pretrained,
    inputs: Iterable[str | Sequence[str]],
    labels: Iterable[object] | None,
    word_vectors: WordVectors,
    chosen: Json,
) -> tuple[BertWithDomainCNNConfig, Vocabulary | None]:
    known = {field.name for field in fields(BertWithDomainCNNConfig)} | {"num_labels"}
    if unknown := sorted(chosen.keys() - known):
        raise CatError(f"BertWithDomainCNNConfig has no field called {unknown[0]!r}.")
    if isinstance(word_vectors, str):
        check_choice("word vectors", word_vectors, ("encoder", "random"))

    halves = [[item] if isinstance(item, str) else item for item in inputs]
    encoder, tokenizer = pretrained.model, pretrained.tokenizer
    found = describe_encoder(name, encoder, tokenizer) | pretrained.fields
    longest = longest_input(encoder, tokenizer) - len(found.get("prompt_ids", []))
    depth, layers = len(found["layers"]), chosen.get("layers", [-1])
    if not layers or not all(-depth <= layer < depth for layer in layers):
        raise CatError(f"'{name}' has layers from {-depth} to -1, so {layers} will not do.")
    chosen = chosen | {"pooling": _pooling(pretrained, chosen.get("pooling"))}
    found["projection"] = pretrained.embedding.projection
    if chosen["pooling"] != "mean" or found["projection"]:
        found["layers"] = [-1]
    if halves and len(halves[0]) == 2:
        found["pair_encoding"] = "separate"
    found |= _lengths(found | chosen, longest, pretrained.trained_length)
    if labels is not None:
        found |= _describe_labels(labels, chosen.get("problem_type"))
        if found.get("classes") == sorted(chosen.get("id2label") or [None]):
            del found["classes"]  # the labels are indices, and `id2label` names them

    found["vocabulary"], vocabulary = "shared" if word_vectors == "encoder" else "full", None
    if chosen.get("filter_sizes", True):
        is_full = (found | chosen)["vocabulary"] == "full"
        vocabulary = Vocabulary(tokenizer, halves, word_vectors, is_full)
    config = BertWithDomainCNNConfig(
        **found | chosen | (vocabulary.config_fields() if vocabulary else {})
    )
    _check_fit(config, name, longest)
    return config, vocabulary


def _lengths(given: Json, longest: int, trained_length: int | None) -> dict[str, int]:
    """By default, and beyond the encoder's own limit, a text is read in windows."""
    usual = min(BertWithDomainCNNConfig.max_tokens, longest)
    is_within = 0 < given.get("max_tokens", 0) <= longest
    if is_within or given.get("pair_encoding") or given["pooling"] in LEARNED_POOLINGS:
        return {"max_tokens": usual, "window": 0}
    # An encoder reads best at the length that it was trained on.
    return {"max_tokens": DEFAULT_WINDOWS * usual, "window": min(usual, trained_length or usual)}


def _pooling(pretrained: Pretrained, asked: str | None) -> str:
    """The caller's, or else the authors'. "first" means the token that stands for the text."""
    pooling = asked or pretrained.embedding.pooling
    if pooling not in (None, "first"):
        return str(pooling)
    if own := getattr(pretrained.model.config, "sentence_pooling", None):
        return str(own)  # such an encoder has no [CLS], but this instead
    return "last" if is_causal(pretrained.model, pretrained.tokenizer) else pooling or "mean"


def _describe_labels(labels: Iterable[object], problem_type: str | None) -> Json:
    values: list[Any] = [label.tolist() if hasattr(label, "tolist") else label for label in labels]
    if problem_type == "regression":
        return {"num_labels": 1}
    if any(isinstance(value, list | tuple | set) for value in values):
        problem_type = PROBLEM_TYPES["multi_label"]
        values = [label for row in values for label in row]
    elif any(isinstance(value, float) and not value.is_integer() for value in values):
        raise CatError('These labels are continuous numbers. Pass problem_type="regression".')
    feature = getattr(labels, "features", None)  # a `Dataset` column knows its ClassLabel
    names = getattr(getattr(feature, "feature", feature), "names", None)
    classes = list(names or sorted(set(values), key=lambda label: (isinstance(label, str), label)))
    return {
        "classes": classes,
        "problem_type": problem_type or PROBLEM_TYPES["classification"],
    }


def _check_fit(config: BertWithDomainCNNConfig, name: str, longest: int) -> None:
    shortest = len(config.prefix_ids + config.separator_ids + config.suffix_ids) + 2
    if config.prompt_ids and longest < shortest:
        raise CatError(f"The prompt leaves no room for a text in '{name}'. Shorten it.")
    if config.window and (config.pair_encoding or config.pooling in LEARNED_POOLINGS):
        raise CatError("Pairs and learned poolings are not read in windows.")
    if config.window and not shortest <= config.window <= longest:
        raise CatError(f"With '{name}', a window has between {shortest} and {longest} tokens.")
    limit = MAX_WINDOWS * config.window or longest
    if not shortest <= config.max_tokens <= limit:
        raise CatError(
            f"With '{name}', the maximum length must be between {shortest} and {limit} tokens, "
            f"not {config.max_tokens}."
        )
    if bool(config.ngram_buckets) != bool(config.ngram_size) or (
        config.ngram_size and config.sides > 1
    ):
        raise CatError("The n-gram path needs both `ngram_buckets` and `ngram_size`, and no pairs.")
    if config.pair_encoding and not config.separator_ids:
        raise CatError(f"The tokenizer of '{name}' puts nothing between two texts: no pairs.")
