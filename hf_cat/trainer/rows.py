"""A `Trainer`'s data sets: tokenized where they hold texts, and read as the pipeline's rows."""

from collections.abc import Sequence
from typing import Any

import datasets
import numpy as np
import torch
from numpy.typing import ArrayLike

from hf_cat.data.arrays import as_inputs, from_python
from hf_cat.data.labelled import Input, LabelledTexts
from hf_cat.errors import CatError
from hf_cat.inference.scores import to_labels
from hf_cat.inference.tokenization import Tokenizer, tokenize
from hf_cat.metrics.scored import to_truth
from hf_cat.model import BertWithDomainCNNConfig

Rows = Any  # whatever `Trainer` takes as a data set


def tokenized(rows: Rows, tokenizer: Tokenizer, config: BertWithDomainCNNConfig) -> Rows:
    if isinstance(rows, dict):
        return {name: tokenized(part, tokenizer, config) for name, part in rows.items()}
    if not isinstance(rows, datasets.Dataset) or "input_ids" in rows.column_names:
        return rows
    columns = rows.to_dict()
    names = ["text", "text_pair"] if config.pair_encoding else ["text"]
    if [name for name in ("text", "text_pair") if name in columns] != names:
        raise CatError(f"This model needs the columns {' and '.join(names)}, or input_ids.")
    inputs = as_inputs(zip(*(columns[name] for name in names), strict=True))
    ready: dict[str, list] = {"input_ids": tokenize(inputs, tokenizer, config)}
    if label := next((name for name in ("label", "labels") if name in columns), None):
        labels = from_python(inputs, columns[label], config.task).labels
        ready["labels"] = _label_ids(labels, rows.features[label], config)
    return datasets.Dataset.from_dict(ready)


def as_labelled(rows: Rows, config: BertWithDomainCNNConfig) -> LabelledTexts:
    """Tokenized rows, with their ids written out as their texts. `token_ids` reads them back."""
    ids = _column(rows, "input_ids")
    if "attention_mask" in rows[0]:
        ids = [x[m.astype(bool)] for x, m in zip(ids, _column(rows, "attention_mask"), strict=True)]
    truth = truth_of(_column(rows, "labels", "label"), config)
    labels = to_labels(truth, config.task, config.labels, None)
    texts: list[Input] = [" ".join(map(str, row.tolist())) for row in ids]
    return LabelledTexts(texts, labels, config.task, list(range(len(texts))))


def token_ids(texts: Sequence[Input]) -> list[list[int]]:
    return [list(map(int, str(text).split())) for text in texts]


def subset(rows: Rows, indices: list[int]) -> Rows:
    is_table = isinstance(rows, datasets.Dataset)
    return rows.select(indices) if is_table else torch.utils.data.Subset(rows, indices)


def truth_of(label_ids: ArrayLike, config: BertWithDomainCNNConfig) -> np.ndarray:
    labels = np.asarray(label_ids)
    if config.task != "classification":
        return labels.reshape(len(labels), -1).astype(np.float64)
    if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() >= config.num_labels:
        raise CatError(f"A tokenized data set's labels must be from 0 to {config.num_labels - 1}.")
    return to_truth(labels.tolist(), config.task, range(config.num_labels))


def _column(rows: Rows, *names: str) -> list[np.ndarray]:
    if rows is None or not len(rows):
        raise CatError("CatTrainer needs a train_dataset with rows in it.")
    name = next((name for name in names if name in rows[0]), None)
    if name is None:
        raise CatError(f"The data set has no '{names[0]}' column.")
    is_table = isinstance(rows, datasets.Dataset)
    return list(
        map(np.asarray, rows[name] if is_table else (rows[i][name] for i in range(len(rows))))
    )


def _label_ids(labels: list, feature: object, config: BertWithDomainCNNConfig) -> list:
    """Labels as `forward` takes them. They may be the model's own, a ClassLabel's, or indices."""
    if config.task == "regression":
        return labels
    used = {one for label in labels for one in (label if config.task == "multi_label" else [label])}
    names = getattr(getattr(feature, "feature", feature), "names", [])
    readings = [[names.index(x) if x in names else None for x in config.labels], config.labels]
    if not any(isinstance(label, int) for label in config.labels):  # else an index is ambiguous
        readings.append(list(range(config.num_labels)))
    for classes in readings:
        if used <= set(classes):
            truth = to_truth(labels, config.task, classes)
            return (truth if config.task == "multi_label" else truth.argmax(1)).tolist()
    unknown = sorted(map(repr, used - set(config.labels)))[0]
    raise CatError(f"The model has no label {unknown}. Pass `labels=` to from_encoder.")
