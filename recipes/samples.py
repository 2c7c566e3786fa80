"""The rows that every contender trains and is scored on, and the encoder that it is given."""

import gzip
import json
import os
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hf_cat import CatError

ENGLISH_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

SHORT = ("mr", "trec", "tweet_emotion", "banking77", "clinc150", "nlupp_banking")
LONG = ("github_issues", "newsgroups_long")
NOT_ENGLISH = ("sib200_ja", "tweet_sentiment_ar")
DATA_SETS = (*SHORT, *LONG, *NOT_ENGLISH)
ONLY_AT_800 = ("nlupp_banking", *LONG)
SIZES = {"few": tuple(x for x in DATA_SETS if x not in ONLY_AT_800), "800": DATA_SETS}
ROWS_A_CLASS, MAX_FEW_ROWS = 16, 400
MAX_TEST_ROWS, MAX_LONG_TEST_ROWS = 1000, 500

Row = tuple[str, Any]  # the label is a name, or a list of names


@dataclass(frozen=True)
class Sample:
    texts: list[str]
    labels: list[Any]
    test_texts: list[str]
    test_labels: list[Any]


@dataclass(frozen=True)
class Training:
    """What a contender is given."""

    texts: list[str]
    labels: list[Any]
    encoder: str
    seed: int

    @property
    def is_multi_label(self) -> bool:
        return isinstance(self.labels[0], list)

    @property
    def classes(self) -> list[str]:
        return sorted(set().union(*self.labels) if self.is_multi_label else set(self.labels))

    @property
    def names(self) -> list[str]:
        return [name.replace("_", " ") for name in self.classes]

    @property
    def targets(self) -> np.ndarray:
        return self.encoded(self.labels)

    def encoded(self, labels: list[Any]) -> np.ndarray:
        """Each label's index, or a row of 0 and 1 for each list."""
        classes = self.classes
        if self.is_multi_label:
            return np.array([[name in own for name in classes] for own in labels], dtype=float)
        return np.array([classes.index(label) for label in labels])

    def with_names(self) -> tuple[list[str], list[Any]]:
        """With few rows, each class's name is one more, as in hf_cat."""
        if self.is_multi_label or len(self.texts) > MAX_FEW_ROWS:
            return self.texts, self.labels
        return self.texts + self.names, self.labels + self.classes


def encoder_for(data: str, given: str | None = None) -> str:
    """By default hf_cat's own for the language, which every peer gets too."""
    return given or (MULTILINGUAL_ENCODER if data in NOT_ENGLISH else ENGLISH_ENCODER)


def draw(name: str, size: str | int, seed: int, *, tuning: bool = False) -> Sample:
    """Draw training rows. With `tuning`, score on unused training rows and never the test rows."""
    pool, test = pool_and_test(name)
    random.Random(seed).shuffle(pool)
    scored = MAX_LONG_TEST_ROWS if name in LONG else MAX_TEST_ROWS
    if tuning:
        cut = min(scored, len(pool) // 4)
        pool, test = pool[cut:], pool[:cut]
    if size == "few":
        classes = len({label for _, label in pool})
        train = per_class(pool, min(ROWS_A_CLASS, MAX_FEW_ROWS // classes))
    else:
        train = pool[: int(size)]
    seen = {text for text, _ in pool}
    test = [row for row in test if row[0] not in seen][:scored]
    return Sample(*columns(train), *columns(test))


def pool_and_test(name: str) -> tuple[list[Row], list[Row]]:
    """Use the standard test split where there is one, and else a fixed fifth of the rows."""
    if test := read_split(name, "test"):
        return read_split(name, "train"), test
    rows = read_split(name, "all")
    if not rows:
        raise CatError(f"No '{name}' folder under HF_CAT_DATA. Run recipes.prepare_data.")
    return rows[len(rows) // 5 :], rows[: len(rows) // 5]


def read_split(name: str, split: str) -> list[Row]:
    """Shuffled, and without empty texts."""
    rows = [(row["text"], row.get("label")) for row in read_records(name, split) if row["text"]]
    random.Random(0).shuffle(rows)
    return rows


def read_records(name: str, split: str) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = []
    for path in Path(os.environ.get("HF_CAT_DATA", "."), name).glob(f"{split}.jsonl*"):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        records += map(json.loads, content.splitlines())
    return records


def per_class(rows: list[Row], count: int) -> list[Row]:
    taken: Counter[str] = Counter()
    kept = []
    for text, label in rows:
        taken[label] += 1
        if taken[label] <= count:
            kept.append((text, label))
    return kept


def columns(rows: list[Row]) -> tuple[list[str], list[Any]]:
    return [text for text, _ in rows], [label for _, label in rows]


def as_table(rows: list[Row], unlabelled: Sequence[str] = ()) -> dict[str, list[Any]]:
    """As hf_cat's calls take rows."""
    texts, labels = columns(rows)
    return {"text": [*texts, *unlabelled], "label": labels + [None] * len(unlabelled)}
