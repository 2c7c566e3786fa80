"""The files that hf_cat and the peers share. This module does not import hf_cat."""

import argparse
import csv
import random
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from recipes.benchmark.samples import Row
from recipes.cells import RESULTS

DATA_SETS = ("banking77", "clinc150", "trec", "ag_news", "mr", "github_issues")
LABELS, SEED = 800, 1
MANY_ROWS = 50_000
FEW_CHARACTERS = 40_000  # of the file that an encoder is timed on


def arguments(description: str | None, steps: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("steps", nargs="+", choices=list(steps))
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    parser.add_argument("--work", type=Path, default=Path("outputs/serving"))
    parser.add_argument("--results", type=Path, default=RESULTS)
    return parser.parse_args()


def write(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


def read(path: Path) -> list[Row]:
    csv.field_size_limit(2**30)
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


def write_timed_files(folder: Path, texts: list[str]) -> None:
    """Each text gains a word of another, so that no tool can skip a repeat."""
    rng, words = random.Random(0), sorted({word for text in texts for word in text.split()})
    many = [f"{texts[i % len(texts)]} {rng.choice(words)}" for i in range(MANY_ROWS)]
    few = sum(size < FEW_CHARACTERS for size in accumulate(min(len(x), 1000) for x in many))
    for name, count in {"many": MANY_ROWS, "some": 10 * few, "few": few}.items():
        write(folder / f"{name}.csv", ((text, "") for text in many[:count]))
