"""An untrained model that suits the data and the settings."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hf_cat.data.labelled import Input, Label, LabelledTexts
from hf_cat.features.branches import check_finite
from hf_cat.features.processes import state
from hf_cat.files.glove import read_glove
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.model.configuration import PROBLEM_TYPES
from hf_cat.model.head import Head
from hf_cat.model.vocabulary import WordVectors
from hf_cat.training.methods import METHODS
from hf_cat.training.settings import ENCODER_OPTIONS, Settings

FREQUENT_GLOVE_WORDS = 20_000  # kept beside the training words, for texts yet to come
MAX_RIDGE_FEATURES = 3000
MIN_BUCKETS, MAX_BUCKETS, MAX_NGRAM_WEIGHTS = 2**10, 2**16, 2**21


def build_model(
    data: LabelledTexts,
    settings: Settings,
    classes: list[Label] | None = None,
    unlabelled: Sequence[Input] = (),
) -> BertWithDomainCNN:
    """The CNN takes its vocabulary from the unlabelled texts too."""
    reading, inputs = data.reading, [*data.inputs, *unlabelled]
    fields: dict[str, Any] = {
        "problem_type": PROBLEM_TYPES[data.task],
        "text_columns": [*reading.text_columns, *filter(None, [reading.pair_column])],
        "label_columns": list(reading.label_columns),
        "label_codes": reading.codes,
        "max_tokens": settings.max_length,
        "pooling": settings.pooling,
        "word_size": settings.word_size,
        "dropout": settings.dropout,
        "alpha": settings.alpha,
        "vocabulary": "full" if settings.preset == "paper" else None,
        **{name: getattr(settings, name) for name in ENCODER_OPTIONS},
    }
    if data.task == "regression":
        fields |= {"num_labels": 1, **target_scaling(data.labels)}
    else:
        fields["classes"] = classes or list(data.class_counts)
    if data.has_pairs:
        fields |= {
            "pair_encoding": settings.pair_encoding,
            "pair_features": list(settings.pair_features),
        }
    if settings.head_needs_validation:
        fields |= {"layers": [-1], "normalize": False}
    use_cnn = settings.use_cnn and bool(data)  # it has nothing to learn from names
    outputs = len(fields.get("classes", [0]))
    fields |= METHODS[settings.method].shape
    fields |= cnn_shape(replace(settings, use_cnn=use_cnn), outputs, data.has_pairs)
    if fields.get("filter_sizes", True):
        fields["word_vectors"] = _word_vectors(replace(data, inputs=inputs), settings)

    chosen = {name: value for name, value in fields.items() if value is not None}
    model = BertWithDomainCNN.from_encoder(
        str(settings.encoder), inputs, seed=settings.seed, **chosen
    )
    check_finite(model, f"The encoder '{settings.encoder}' is damaged.")
    thin_layers(model, len(data), settings.seed)
    if model.cnn is not None and model.cnn.has_filters:
        model.cnn.words.requires_grad_(not settings.static_word_vectors)
    return model.to(state().device)


def cnn_shape(settings: Settings, outputs: int, has_pairs: bool) -> dict[str, object]:
    """The config fields that say which parts the CNN has."""
    fits_ngrams = METHODS[settings.method].fits_ngrams and not settings.head_needs_validation
    shape: dict[str, object] = {"ngram_buckets": 0, "ngram_size": 0}
    if settings.use_cnn and fits_ngrams and not has_pairs:
        buckets = max(MIN_BUCKETS, min(MAX_BUCKETS, MAX_NGRAM_WEIGHTS // outputs))
        shape = {"ngram_buckets": buckets, "ngram_size": outputs}
    return shape if settings.use_cnn and settings.filters else shape | {"filter_sizes": []}


def target_scaling(
    values: Sequence[float] | np.ndarray, weights: Sequence[float] | None = None
) -> dict[str, float]:
    mean = np.average(values, weights=weights)
    spread = np.sqrt(np.average(np.square(np.asarray(values) - mean), weights=weights))
    return {"target_mean": float(mean), "target_scale": float(spread) or 1.0}


def wanted_words(data: LabelledTexts) -> set[str]:
    words = {word for text in data.texts for word in re.findall(r"\w+|\S", text)}
    return words | {word.lower() for word in words}


def _word_vectors(data: LabelledTexts, settings: Settings) -> WordVectors:
    if settings.word_vectors in ("encoder", "random"):
        return settings.word_vectors
    wanted = wanted_words(data)
    words, vectors = read_glove(settings.word_vectors, wanted, frequent=FREQUENT_GLOVE_WORDS)
    return dict(zip(words, vectors, strict=True))


def thin_layers(model: BertWithDomainCNN, rows: int, seed: int) -> None:
    """Keep every k-th layer. Ridge is cubic in the lesser of rows and features, so cap that."""
    config = model.config
    has_all_layers = len(config.layers) > getattr(config.encoder_config, "num_hidden_layers", 0)
    if not has_all_layers or min(rows, model.encoder_width) <= MAX_RIDGE_FEATURES:
        return
    cnn_width = len(model.classifier.mean) - model.encoder_width
    config.layers = config.layers[:: -math.ceil(model.encoder_width / MAX_RIDGE_FEATURES)][::-1]
    with seeded(seed):
        model.classifier = Head(model.encoder_width + cnn_width, config).to(model.device)
