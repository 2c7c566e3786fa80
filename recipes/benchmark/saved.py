"""The benchmark's saved cells, and the medians that its tables and its plot share."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from typing import Any

from recipes.cells import Cells
from recipes.samples import SIZES

Cell = dict[str, Any]
Measured = dict[tuple[str, int], Cell]  # by data set and seed

NAMES = {
    "auto": "hf_cat",
    "auto-no-names": "hf_cat, no names",
    "frozen": "hf_cat frozen",
    "best": "hf_cat best",
    "setfit": "SetFit",
    "finetune": "Fine-tuning",
    "probe": "Probe",
    "model2vec": "model2vec",
    "tfidf": "TF-IDF",
}
TITLES = {"few": "16 rows a class", "800": "800 rows"}


def measured(results: Path, method: str, size: str) -> Measured:
    """The cells that ran with the default encoder."""
    return {
        (settings["data"], settings["seed"]): cell
        for cell in Cells(results / "benchmark" / f"{size}.jsonl")
        if (settings := cell["settings"])["method"] == method and not settings["encoder"]
    }


def score(cell: Cell) -> float:
    return cell["score"]


def fit_seconds(cell: Cell) -> float:
    return cell["fit"]["cpu_seconds"]


def by_set(cells: Measured, value: Callable[[Cell], float]) -> dict[str, float]:
    """The mean over seeds."""
    values = defaultdict(list)
    for (data, _), cell in cells.items():
        values[data].append(value(cell))
    return {data: mean(own) for data, own in values.items()}


def typical(cells: Measured, value: Callable[[Cell], float]) -> float:
    return median(by_set(cells, value).values())


def shared(*methods: Measured) -> list[Measured]:
    keys = sorted(set.intersection(*map(set, methods)))
    return [{key: cells[key] for key in keys} for cells in methods]


def whole(results: Path, size: str) -> dict[str, Measured]:
    """The contenders that have run on every set, each with the seeds on which it has."""
    found = {}
    for method in NAMES:
        cells = measured(results, method, size)
        sets = Counter(seed for _, seed in cells)
        if own := {key: x for key, x in cells.items() if sets[key[1]] == len(SIZES[size])}:
            found[method] = own
    return found
