"""A `Trainer`'s data sets: tokenized where they hold texts, and read as the pipeline's rows."""

import warnings
from collections.abc import Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import datasets
import numpy as np
import torch
from numpy.typing import ArrayLike
from transformers import PreTrainedTokenizerBase

from hf_cat.data.arrays import as_inputs, from_python
from hf_cat.data.labelled import Input, LabelledTexts
from hf_cat.errors import CatError
from hf_cat.estimation.scored import to_truth
from hf_cat.features.sequences import Sequences
from hf_cat.inference.scores import to_labels
from hf_cat.inference.tokenization import tokenize
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.training.checks import tokenizer_trouble
from hf_cat.training.examples import Tokenized
from hf_cat.training.redaction import Redact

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


def tokenized(
    rows: Rows,
    tokenizer: PreTrainedTokenizerBase,
    config: BertWithDomainCNNConfig,
    redact: Redact = list,
) -> Rows:
    if isinstance(rows, dict):
        return {name: tokenized(part, tokenizer, config) for name, part in rows.items()}
    if not _holds_texts(rows):
        return rows
    columns, inputs = rows.to_dict(), texts_of(rows, config)
    ready: dict[str, list] = {"input_ids": tokenize(redact(inputs), tokenizer, config)}
    if label := next((name for name in ("label", "labels") if name in columns), None):
        data = from_python(inputs, columns[label], config.task)
        ready["labels"] = _label_ids(data.labels, rows.features[label], config)
        if trouble := tokenizer_trouble(data.texts, tokenizer):
            warnings.warn(trouble, stacklevel=2)
    return datasets.Dataset.from_dict(ready)


def texts_of(rows: Rows, config: BertWithDomainCNNConfig) -> list[Input]:
    """None of them, if the rows are tokenized."""
    if not _holds_texts(rows):
        return []
    names = ["text", "text_pair"] if config.pair_encoding else ["text"]
    if [name for name in ("text", "text_pair") if name in rows.column_names] != names:
        raise CatError(f"This model needs the columns {' and '.join(names)}, or input_ids.")
    return as_inputs(zip(*rows.select_columns(names).to_dict().values(), strict=True))


def _holds_texts(rows: Rows) -> bool:
    return isinstance(rows, datasets.Dataset) and "input_ids" not in rows.column_names


@dataclass(frozen=True)
class ReadRows:
    """A tokenized data set, in the two forms that the pipeline takes."""

    tokens: Tokenized  # to train on
    texts: LabelledTexts  # to count, compare and score: decoded, with soft labels rounded

    @classmethod
    def of(
        cls, rows: Rows, tokenizer: PreTrainedTokenizerBase, config: BertWithDomainCNNConfig
    ) -> Self:
        ids, truth = _token_ids(rows), truth_of(_column(rows, *LABELS), config)
        labels = to_labels(truth, config.task, config.labels, None)
        inputs = _decoded(ids, tokenizer, config)
        texts = LabelledTexts(inputs, labels, config.task, list(range(len(ids))))
        return cls(Tokenized(ids, truth), texts)

    @classmethod
    def if_readable(
        cls, rows: Rows, tokenizer: PreTrainedTokenizerBase, config: BertWithDomainCNNConfig
    ) -> Self | None:
        """`Trainer` also evaluates on streams, on several sets and on rows without labels."""
        if isinstance(rows, Sized) and not isinstance(
            rows, Mapping | torch.utils.data.IterableDataset
        ):
            with suppress(CatError):
                return cls.of(rows, tokenizer, config)
        return None

    def tokens_of(self, part: LabelledTexts) -> Tokenized:
        return Tokenized([self.tokens.ids[i] for i in part.rows], self.tokens.truth[part.rows])


def unlabelled_texts(
    rows: Rows, tokenizer: PreTrainedTokenizerBase, config: BertWithDomainCNNConfig
) -> list[Input]:
    """From a data set, tokenized or not, or a list of texts."""
    if rows is None or not len(rows):
        return []
    if isinstance(rows, Mapping):
        raise CatError(f"The unlabelled_dataset is one split, not all of: {', '.join(rows)}.")
    if not isinstance(rows[0], Mapping):
        return as_inputs(rows)
    if "input_ids" in rows[0]:
        return _decoded(_token_ids(rows), tokenizer, config)
    names = ["text", "text_pair"] if config.pair_encoding else ["text"]
    if not set(names) <= rows[0].keys():
        raise CatError(f"The unlabelled_dataset needs {' and '.join(names)}, or input_ids.")
    return as_inputs([row[name] for name in names] for row in rows)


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


def _decoded(
    ids: list[list[int]], tokenizer: PreTrainedTokenizerBase, config: BertWithDomainCNNConfig
) -> list[Input]:
    if config.sides == 1:
        texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
        return [(text, "") if config.pair_encoding else text for text in texts]
    halves = Sequences.of(ids, config)
    texts = tokenizer.batch_decode(list(map(list, halves.ids)), skip_special_tokens=True)
    return [(texts[first], texts[second]) for first, second in halves.of_input.tolist()]


def _token_ids(rows: Rows) -> list[list[int]]:
    columns = _column(rows, "input_ids")
    if "attention_mask" in rows[0]:
        masks = _column(rows, "attention_mask")
        columns = [x[mask.astype(bool)] for x, mask in zip(columns, masks, strict=True)]
    return [x.tolist() for x in columns]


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
