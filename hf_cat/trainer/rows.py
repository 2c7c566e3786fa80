"""A `Trainer`'s data sets: as the pipeline's rows, and tokenized for `Trainer`'s own loops."""

import re
from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

import datasets
import numpy as np
import torch
from numpy.typing import ArrayLike
from transformers import PreTrainedTokenizerBase

from hf_cat.data.arrays import as_inputs, from_python
from hf_cat.data.corpus import Corpus, Redact, unredacted
from hf_cat.data.labelled import Input, Label, LabelledTexts, to_truth
from hf_cat.errors import CatError
from hf_cat.features.sequences import Sequences
from hf_cat.inference.scores import to_labels
from hf_cat.inference.tokenization import tokenize
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.training.preparing import TokenizedTexts, token_ids_of

Rows = Any  # whatever `Trainer` takes as a data set
LABELS = ("labels", "label")


def splits_of(train: Rows, evaluation: Rows) -> tuple[Rows, Rows]:
    """Take the training and validation rows out of a `DatasetDict`, but never its test rows."""
    if not isinstance(train, Mapping) or not all(isinstance(name, str) for name in train):
        return train, evaluation
    if "train" not in train:
        raise CatError(
            f"The train_dataset has no 'train' split. Pass one of these: {', '.join(train)}."
        )
    return train["train"], train.get("validation") if evaluation is None else evaluation


def labelled_texts(rows: Rows, model: BertWithDomainCNN) -> LabelledTexts:
    """With the model's own labels, and each row's position as its number."""
    if rows is None or not len(rows):
        raise CatError("CatTrainer needs a train_dataset with rows in it.")
    config, positions = model.config, list(range(len(rows)))
    if holds_texts(rows):
        return replace(_with_models_labels(rows, config), rows=positions)
    ids, truth = _token_ids(rows), truth_of(_column(rows, *LABELS), config)
    labels = to_labels(truth, config.task, config.labels, None)
    texts = _decoded(ids, model)
    return TokenizedTexts(texts, labels, config.task, positions, token_ids=ids, truth=truth)


def labelled_texts_if_any(rows: Rows, model: BertWithDomainCNN) -> LabelledTexts | None:
    """`Trainer` also evaluates on streams, on several sets and on rows without labels."""
    if isinstance(rows, Sized) and not isinstance(rows, Mapping | torch.utils.data.IterableDataset):
        with suppress(CatError):
            return labelled_texts(rows, model)
    return None


def unlabelled_texts(rows: Rows, model: BertWithDomainCNN) -> list[Input]:
    """From a data set, tokenized or not, or a list of texts."""
    if rows is None or not len(rows):
        return []
    if isinstance(rows, Mapping):
        raise CatError(f"The unlabelled_dataset is one split, not all of: {', '.join(rows)}.")
    if not isinstance(rows[0], Mapping):
        return as_inputs(rows)
    if "input_ids" in rows[0]:
        return _decoded(_token_ids(rows), model)
    names = _text_columns(model.config)
    if not set(names) <= rows[0].keys():
        raise CatError(f"The unlabelled_dataset needs {' and '.join(names)}, or input_ids.")
    return as_inputs([row[name] for name in names] for row in rows)


def holds_texts(rows: Rows) -> bool:
    return isinstance(rows, datasets.Dataset) and "input_ids" not in rows.column_names


def check_texts(rows: Rows, config: BertWithDomainCNNConfig) -> None:
    """So that a wrong column or an unknown label is told before training, not after."""
    if holds_texts(rows) and len(rows):
        has_labels = set(LABELS) & set(rows.column_names)
        (_with_models_labels if has_labels else _inputs)(rows, config)


def tokenized(rows: Rows, model: BertWithDomainCNN, redact: Redact = unredacted) -> Rows:
    """With the labels as `forward` takes them."""
    if not holds_texts(rows):
        return rows
    config = model.config
    columns: dict[str, list] = {
        "input_ids": tokenize(redact(_inputs(rows, config)), model.tokenizer, config)
    }
    if set(LABELS) & set(rows.column_names):
        truth = to_truth(_with_models_labels(rows, config).labels, config.task, config.labels)
        forms = {"classification": truth.argmax(1), "regression": truth[:, 0]}
        columns["labels"] = forms.get(config.task, truth).tolist()
    return datasets.Dataset.from_dict(columns)


def for_training(rows: Rows, corpus: Corpus, model: BertWithDomainCNN) -> Rows:
    """The corpus's data set, tokenized, and with its stand-ins."""
    given = corpus.labelled
    if not isinstance(given, TokenizedTexts):
        return tokenized(rows, model, corpus.redact)
    token_ids = token_ids_of(given, model, corpus.redact)
    if token_ids == given.token_ids:
        return rows

    def redacted(row: Mapping[str, Any], index: int) -> dict[str, Any]:
        if token_ids[index] == given.token_ids[index]:
            return dict(row)
        return {**row, **_token_cells(row, token_ids[index], model.config.pad_token_id)}

    if isinstance(rows, datasets.Dataset):
        return rows.map(
            redacted, with_indices=True, keep_in_memory=True, new_fingerprint="redacted"
        )
    return [redacted(rows[index], index) for index in range(len(rows))]


def _token_cells(row: Mapping[str, Any], ids: Sequence[int], pad_id: int) -> dict[str, Any]:
    """A row with a mask keeps its length, since a collator may count on equal ones."""
    length = len(row["input_ids"]) if "attention_mask" in row else len(ids)
    ids = [*ids[:-1][: length - 1], ids[-1]]
    cells = {
        "input_ids": ids + [pad_id] * (length - len(ids)),
        "attention_mask": [1] * len(ids) + [0] * (length - len(ids)),
        "token_type_ids": [0] * length,  # which the model derives from the ids
    }
    kind = torch.tensor if torch.is_tensor(row["input_ids"]) else list
    return {name: kind(values) for name, values in cells.items() if name in row}


def subset(rows: Rows, indices: list[int]) -> Rows:
    is_table = isinstance(rows, datasets.Dataset)
    return rows.select(indices) if is_table else torch.utils.data.Subset(rows, indices)


def truth_of(label_ids: ArrayLike, config: BertWithDomainCNNConfig) -> np.ndarray:
    labels = np.asarray(label_ids)
    if config.task != "classification":
        kind = np.float64 if config.task == "regression" else np.float32
        return labels.reshape(len(labels), -1).astype(kind)
    if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() >= config.num_labels:
        raise CatError(f"A tokenized data set's labels must be from 0 to {config.num_labels - 1}.")
    return to_truth(labels.tolist(), config.task, range(config.num_labels))


def _text_columns(config: BertWithDomainCNNConfig) -> list[str]:
    return ["text", "text_pair"] if config.pair_encoding else ["text"]


def _inputs(rows: datasets.Dataset, config: BertWithDomainCNNConfig) -> list[Input]:
    names = _text_columns(config)
    if [name for name in ("text", "text_pair") if name in rows.column_names] != names:
        raise CatError(f"This model needs the columns {' and '.join(names)}, or input_ids.")
    return as_inputs(zip(*rows.select_columns(names).to_dict().values(), strict=True))


def _with_models_labels(rows: datasets.Dataset, config: BertWithDomainCNNConfig) -> LabelledTexts:
    """A data set's labels may be the model's own, a ClassLabel's, or indices."""
    column = _first_of(rows, "label", "labels")
    cells = rows.select_columns(column).to_dict()[column]
    given = from_python(_inputs(rows, config), cells, config.task)
    if config.task == "regression":
        return given
    feature = rows.features[column]
    names = getattr(getattr(feature, "feature", feature), "names", [])
    readings: list[Sequence[Label]] = [config.labels]
    if names:
        readings.insert(0, [names.index(x) if x in names else "" for x in config.labels])
    if not any(isinstance(label, int) for label in config.labels):  # else an index is ambiguous
        readings.append(list(range(config.num_labels)))
    for classes in readings:
        if given.class_counts.keys() <= set(classes):
            truth = to_truth(given.labels, config.task, classes)
            labels = to_labels(truth, config.task, config.labels, None)
            return replace(given, labels=labels, declared_classes=())
    unknown = min(map(repr, given.class_counts.keys() - set(config.labels)))
    raise CatError(f"The model has no label {unknown}. Pass `labels=` to from_encoder.")


def _decoded(ids: list[list[int]], model: BertWithDomainCNN) -> list[Input]:
    if model.config.sides == 1:
        texts = _texts_of(ids, model.tokenizer)
        return [(text, "") if model.config.pair_encoding else text for text in texts]
    halves = Sequences.of(ids, model.config)
    texts = _texts_of(list(map(list, halves.ids)), model.tokenizer)
    return [(texts[first], texts[second]) for first, second in halves.of_input.tolist()]


def _texts_of(ids: list[list[int]], tokenizer: PreTrainedTokenizerBase) -> list[str]:
    texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
    if tokenizer.tokenize("a.b") != tokenizer.tokenize("a . b"):
        return texts
    # Such a tokenizer decodes an address with spaces in it, which would hide it from redaction.
    texts = [re.sub(r" ?([./:_+-]) ?|(@) ", r"\1\2", text) for text in texts]
    return [re.sub(r" (?=@[\w-]+\.\w)", "", text) for text in texts]


def _token_ids(rows: Rows) -> list[list[int]]:
    columns = _column(rows, "input_ids")
    if "attention_mask" in rows[0]:
        masks = _column(rows, "attention_mask")
        columns = [x[mask.astype(bool)] for x, mask in zip(columns, masks, strict=True)]
    return [x.tolist() for x in columns]


def _column(rows: Rows, *names: str) -> list[np.ndarray]:
    name, is_table = _first_of(rows, *names), isinstance(rows, datasets.Dataset)
    cells = rows[name] if is_table else (rows[i][name] for i in range(len(rows)))
    return list(map(np.asarray, cells))


def _first_of(rows: Rows, *names: str) -> str:
    if name := next((name for name in names if name in rows[0]), None):
        return name
    raise CatError(f"The data set has no '{names[0]}' column.")
