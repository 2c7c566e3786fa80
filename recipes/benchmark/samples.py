"""The rows that every contender trains and is scored on.

This module does not import hf_cat, because the peers run in an environment of their own.
"""

import gzip
import json
import os
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

DATA_SETS = ("amazon", "yelp", "imdb", "mr", "mpqa", "subj", "trec", "cr", "sst5", "banking77")
SIZES = ("few", "800")
MAX_TEST_ROWS = 1000

Row = tuple[str, str]


@dataclass(frozen=True)
class Sample:
    texts: list[str]
    labels: list[str]
    test_texts: list[str]
    test_labels: list[str]


def draw(name: str, size: str, seed: int, *, tuning: bool = False) -> Sample:
    """Draw training rows. With `tuning`, score on unused training rows and never the test rows."""
    pool, test = pool_and_test(name)
    random.Random(seed).shuffle(pool)
    if tuning:
        cut = min(MAX_TEST_ROWS, len(pool) // 4)
        pool, test = pool[cut:], pool[:cut]
    train = (
        per_class(pool, 5 if name == "banking77" else 16) if size == "few" else pool[: int(size)]
    )
    seen = {text for text, _ in pool}
    test = [row for row in test if row[0] not in seen][:MAX_TEST_ROWS]
    return Sample(*columns(train), *columns(test))


def pool_and_test(name: str) -> tuple[list[Row], list[Row]]:
    """Use the standard test split where there is one, and else a fixed fifth of the rows."""
    if test := read_split(name, "test"):
        return read_split(name, "train"), test
    rows = read_split(name, "all")
    if not rows:
        raise SystemExit(f"No '{name}' folder under HF_CAT_DATA. Run recipes.benchmark.fetch.")
    return rows[len(rows) // 5 :], rows[: len(rows) // 5]


def read_split(name: str, split: str) -> list[Row]:
    rows = []
    for path in Path(os.environ.get("HF_CAT_DATA", "."), name).glob(f"{split}.jsonl*"):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        rows += [(row["text"], row.get("label")) for row in map(json.loads, content.splitlines())]
    rows = [row for row in rows if row[0]]
    random.Random(0).shuffle(rows)
    return rows


def per_class(rows: list[Row], count: int) -> list[Row]:
    taken: Counter[str] = Counter()
    kept = []
    for text, label in rows:
        taken[label] += 1
        if taken[label] <= count:
            kept.append((text, label))
    return kept


def columns(rows: list[Row]) -> tuple[list[str], list[str]]:
    return [text for text, _ in rows], [label for _, label in rows]
