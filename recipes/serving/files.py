"""The files that hf_cat and the peers share."""

import csv
import gc
import random
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path
from statistics import median

from recipes.cells import stopwatch
from recipes.samples import Row

DATA_SETS = ("banking77", "clinc150", "trec", "ag_news", "mr", "github_issues")
MANY_ROWS, MAX_COPIES = 50_000, 40  # of the pool
FEW_CHARACTERS = 40_000  # of the file that an encoder is timed on
RUNS, SECONDS_FOR_RUNS = 3, 3.5


def folder_of(data: str, seed: int) -> Path:
    return Path("outputs", "serving", f"{data}-{seed}")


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
    many = [f"{text} {rng.choice(words)}" for text in (texts * MAX_COPIES)[:MANY_ROWS]]
    few = sum(size < FEW_CHARACTERS for size in accumulate(min(len(x), 1000) for x in many))
    for name, count in {"many": MANY_ROWS, "some": 10 * few, "few": few}.items():
        write(folder / f"{name}.csv", ((text, "") for text in many[:count]))


def rows_a_second(ready: Callable[[], Callable[[], int]]) -> float:
    """The median of up to three runs. `ready` loads a model anew, and gives the work to time."""
    rates, spent = list[float](), 0.0
    while len(rates) < RUNS and spent < SECONDS_FOR_RUNS:
        work = ready()
        gc.collect()  # or the garbage of loading would be collected on the clock
        with stopwatch() as times:
            rows = work()
        rates.append(rows / times["seconds"])
        spent += times["seconds"]
    return median(rates)
