"""Carry out an `Architecture`: build a model, or reshape one that the user has built."""

import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from torch import nn

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input, Label, LabelledTexts, halves
from hf_cat.errors import CatError
from hf_cat.features.branches import check_finite
from hf_cat.features.processes import state
from hf_cat.files.glove import read_glove
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.adapters import attach_adapters
from hf_cat.model.building import seeded
from hf_cat.model.cnn import TextCNN
from hf_cat.model.configuration import PROBLEM_TYPES
from hf_cat.model.vocabulary import Vocabulary, WordVectors
from hf_cat.training.architecture import Architecture, Fields
from hf_cat.training.settings import Settings

FREQUENT_GLOVE_WORDS = 20_000  # kept beside the training words, for texts yet to come


def build_model(
    architecture: Architecture, corpus: Corpus, settings: Settings, classes: list[Label]
) -> BertWithDomainCNN:
    """The CNN takes its vocabulary from the unlabelled texts too."""
    fields: dict[str, Any] = {**architecture.options, **_about(corpus.labelled, classes)}
    if architecture.has_filters:
        fields["word_vectors"] = _word_vectors(corpus, settings.word_vectors or "encoder")
    else:
        fields["filter_sizes"] = []
    inputs = [*corpus.labelled.inputs, *corpus.pool]
    model = BertWithDomainCNN.from_encoder(
        str(settings.encoder), inputs, seed=settings.seed, **fields
    )
    check_finite(model, f"The encoder '{settings.encoder}' is damaged.")
    reshape(model, architecture.changes(model), settings.seed)
    if model.cnn is not None and model.cnn.has_filters:
        model.cnn.words.requires_grad_(not settings.static_word_vectors)
    return model.to(state().device)


def with_new_head(model: BertWithDomainCNN, corpus: Corpus, layers: list[int]) -> BertWithDomainCNN:
    """An untrained model for the corpus's classes, which shares the encoder of one with no CNN."""
    config = deepcopy(model.config)
    config.update({**_about(corpus.labelled, corpus.class_names), "layers": layers})
    other = BertWithDomainCNN(config, model.encoder)
    other.projection, other.tokenizer = model.projection, model.tokenizer
    return other.to(model.device).eval()


def reshape(
    model: BertWithDomainCNN, changes: Fields, seed: int, inputs: Sequence[Input] = ()
) -> None:
    """Replace the parts that change, and the head. A subclass's own layers and hooks stay.

    :param inputs: The texts that give a vocabulary to filters that the model lacks.
    """
    if not changes:
        return
    config, device = model.config, model.device
    keeps_encoder = model.encoder is not None and changes.get("use_encoder", True)
    if not (keeps_encoder or changes.get("filter_sizes", config.filter_sizes)):
        raise CatError("This method needs the branch that the model was built without.")
    config.update({name: value for name, value in changes.items() if name != "use_encoder"})
    with seeded(seed):
        if "adapter_size" in changes:
            model.adapters = attach_adapters(model.encoder, config.adapter_size)
        if changes.get("filter_sizes"):
            _add_filters(model, inputs)
        elif not config.filter_sizes:
            config.num_words = config.num_pieces = 0
            model.cnn = TextCNN(config) if config.has_cnn else None
        elif model.cnn is not None:
            model.cnn.reset_ngrams(config)
        if not keeps_encoder:
            config.encoder_config, config.encoder_code, config.projection = None, [], []
            model.encoder, model.adapters, config.adapter_size = None, None, 0
            model.projection = nn.Sequential()
        model.classifier = model.new_head()
    model.to(device).eval()


def _add_filters(model: BertWithDomainCNN, inputs: Sequence[Input]) -> None:
    vocabulary = Vocabulary(model.tokenizer, list(map(halves, inputs)), "encoder", is_full=False)
    model.config.update(vocabulary.config_fields())
    model.cnn = TextCNN(model.config)
    vocabulary.fill(model.cnn, model.encoder.get_input_embeddings().weight.float().cpu())


def wanted_words(texts: Sequence[str]) -> set[str]:
    words = {word for text in texts for word in re.findall(r"\w+|\S", text)}
    return words | {word.lower() for word in words}


def _about(rows: LabelledTexts, classes: list[Label]) -> Fields:
    """What the config says of the labels, and of the columns that they were read from."""
    reading = rows.reading
    fields: dict[str, object] = {
        "problem_type": PROBLEM_TYPES[rows.task],
        "text_columns": [*reading.text_columns, *filter(None, [reading.pair_column])],
        "label_columns": list(reading.label_columns),
        "label_codes": reading.codes,
    }
    if rows.task == "regression":
        return fields | {"num_labels": 1}
    return fields | {"classes": classes or None}


def _word_vectors(corpus: Corpus, name: str) -> WordVectors:
    if name in ("encoder", "random"):
        return name
    words, vectors = read_glove(name, wanted_words(corpus.texts), frequent=FREQUENT_GLOVE_WORDS)
    return dict(zip(words, vectors, strict=True))
