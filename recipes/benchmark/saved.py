"""The benchmark's saved cells, and the medians that its tables and its plot share."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from typing import Any

from recipes.benchmark.contenders import encoder_for
from recipes.benchmark.samples import SIZES
from recipes.cells import Cells

Cell = dict[str, Any]
Measured = dict[tuple[str, int], Cell]  # by data set and seed

NAMES = {
    "auto": "hf_cat",
    "auto-no-names": "hf_cat, no names",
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
        for cell in Cells(results / "benchmark" / f"{method}.jsonl")
        if (settings := cell["settings"])["size"] == size
        and settings["encoder"] == encoder_for(settings["data"])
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
    """The contenders that have run on every set, each on only the seeds that all have."""

    def is_whole(cells: Measured) -> bool:
        return {data for data, _ in cells} == set(SIZES[size])

    every = {m: cells for m in NAMES if is_whole(cells := measured(results, m, size))}
    alike = shared(*every.values()) if every else []
    return {method: cells for method, cells in zip(every, alike, strict=True) if is_whole(cells)}
