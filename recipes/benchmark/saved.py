"""The benchmark's saved cells, and the medians that its tables and its plot share."""

from collections import Counter, defaultdict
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


def scores_by_set(cells: Measured) -> dict[str, float]:
    """The mean over seeds."""
    values = defaultdict(list)
    for (data, _), cell in cells.items():
        values[data].append(cell["score"])
    return {data: mean(own) for data, own in values.items()}


def seconds_by_set(cells: Measured) -> dict[str, float]:
    """Of the lowest seed, the only one that every contender has."""
    seconds: dict[str, float] = {}
    for (data, _), cell in sorted(cells.items()):
        seconds.setdefault(data, cell["fit"]["cpu_seconds"])
    return seconds


def typical(cells: Measured) -> tuple[float, float]:
    """The median score, and the median seconds."""
    return median(scores_by_set(cells).values()), median(seconds_by_set(cells).values())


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
