"""The one place that decides what a model is made of."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from hf_cat.data.corpus import Corpus
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.training.settings import ENCODER_OPTIONS, Settings

Fields = Mapping[str, object]  # of the config, or arguments of `from_encoder`

MAX_RIDGE_FEATURES = 3000
MIN_BUCKETS, MAX_BUCKETS, MAX_NGRAM_WEIGHTS = 2**10, 2**16, 2**21
# What `distill` changes of the teacher's config: a narrow CNN alone, straight on the tokens.
STUDENT: dict[str, object] = {
    **{"encoder_config": None, "encoder_code": [], "projection": [], "adapter_size": 0},
    **{"filter_sizes": [3], "num_filters": 64, "word_size": 64, "vocabulary": "shared"},
    **{"reads_tokens": True, "num_words": 0, "piece_vectors": True},
    **{"ngram_buckets": 0, "ngram_size": 0, "alpha": 1.0, "dropout": 0.2, "pooling": "mean"},
}


@dataclass(frozen=True)
class Architecture:
    """A method names the parts that it trains, and `resolved` suits those to a run."""

    has_encoder: bool = True
    all_layers: bool = True  # or else the head reads the last alone
    normalize: bool = True
    adapter_size: int = 0
    has_filters: bool = False
    has_ngrams: bool = False
    rows: int = 0  # that it trains on. With very many, the head reads only some of the layers
    options: Fields = field(default_factory=dict)  # for `from_encoder`, such as the pooling

    @property
    def has_cnn(self) -> bool:
        return self.has_filters or self.has_ngrams

    def resolved(self, settings: Settings, corpus: Corpus) -> Self:
        # The CNN has nothing to learn from the classes' names alone.
        has_cnn = self.has_cnn and settings.use_cnn and bool(corpus.labelled)
        has_plain_head = settings.head_needs_validation
        has_ngrams = has_cnn and self.has_ngrams and not (corpus.has_pairs or has_plain_head)
        # Beside the n-gram path, filters cost much and add little, so they must be asked for.
        has_filters = has_cnn and (self.has_filters or settings.asks_for_filters or not has_ngrams)
        return replace(
            self,
            all_layers=self.all_layers and not has_plain_head,
            normalize=self.normalize and not has_plain_head,
            has_filters=has_filters,
            has_ngrams=has_ngrams,
            rows=len(corpus.labelled),
            options={**self.options, **_options(settings, corpus.has_pairs)},
        )

    def required_changes(self, model: BertWithDomainCNN) -> Fields:
        """Those without which the method cannot run. Any CNN will do, where it has one."""
        wanted: dict[str, object] = {}
        if not self.has_encoder:
            wanted["use_encoder"] = False
        if not self.all_layers:
            wanted["layers"] = [-1]
        if not self.normalize:
            wanted["normalize"] = False
        if self.adapter_size and model.adapters is None:
            wanted["adapter_size"] = self.adapter_size
        if not self.has_cnn:
            wanted |= {"filter_sizes": [], "ngram_buckets": 0, "ngram_size": 0}
        return differing(model, wanted)

    def changes(self, model: BertWithDomainCNN) -> Fields:
        """All that makes an untrained model this one. Its user's own choices stay."""
        config, filter_sizes = model.config, list[int]()
        if self.has_filters:
            filter_sizes = config.filter_sizes or BertWithDomainCNNConfig().filter_sizes
        buckets = outputs = 0
        if self.has_ngrams:
            outputs = config.num_labels
            buckets = max(MIN_BUCKETS, min(MAX_BUCKETS, MAX_NGRAM_WEIGHTS // outputs))
        wanted = {"filter_sizes": filter_sizes, "ngram_buckets": buckets, "ngram_size": outputs}
        wanted |= {"layers": self._layers(model)}
        return {**differing(model, wanted), **self.required_changes(model)}

    def _layers(self, model: BertWithDomainCNN) -> list[int]:
        """Ridge is cubic in the lesser of rows and features, so cap that with every k-th layer."""
        config, width = model.config, model.encoder_width
        are_chosen = len(config.layers) <= getattr(config.encoder_config, "num_hidden_layers", 0)
        if are_chosen or min(self.rows, width) <= MAX_RIDGE_FEATURES:
            return config.layers
        return config.layers[:: -math.ceil(width / MAX_RIDGE_FEATURES)][::-1]


def differing(model: BertWithDomainCNN, wanted: Fields) -> Fields:
    found = vars(model.config) | {"use_encoder": model.encoder is not None}
    return {name: value for name, value in wanted.items() if found[name] != value}


def has_chosen_filters(config: BertWithDomainCNNConfig) -> bool:
    """Whether `from_encoder` was asked for these filters, which it also builds by default."""
    usual, shape = BertWithDomainCNNConfig(), ("filter_sizes", "num_filters", "word_size")
    is_usual = config.piece_vectors and all(getattr(config, x) == getattr(usual, x) for x in shape)
    return bool(config.filter_sizes) and not is_usual


def _options(settings: Settings, has_pairs: bool) -> Fields:
    named = ("pooling", "word_size", "dropout", "alpha", *ENCODER_OPTIONS)
    options = {name: getattr(settings, name) for name in named}
    options["max_tokens"] = settings.max_length
    if settings.preset == "paper":
        options["vocabulary"] = "full"
    if has_pairs:
        options["pair_encoding"] = settings.pair_encoding
        options["pair_features"] = list(settings.pair_features)
    return {name: value for name, value in options.items() if value is not None}
