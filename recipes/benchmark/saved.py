"""The benchmark's saved cells, and the averages that its tables and its plot share."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import mean
from typing import Any

from recipes.benchmark.contenders import ENCODER
from recipes.benchmark.samples import DATA_SETS
from recipes.cells import Cells

Cell = dict[str, Any]
Key = tuple[str, int]  # a data set and a seed

NAMES = {
    "auto": "hf_cat auto",
    "frozen": "hf_cat frozen",
    "frozen-no-cnn": "hf_cat frozen, no CNN",
    "joint": "hf_cat joint",
    "setfit": "SetFit",
    "finetune": "Fine-tuning",
    "probe": "Probe",
    "model2vec": "model2vec",
    "tfidf": "TF-IDF",
}
TITLES = {"few": "16 rows a class", "800": "800 rows"}


def measured(results: Path, method: str, size: str, encoder: str = ENCODER) -> dict[Key, Cell]:
    return {
        (settings["data"], settings["seed"]): cell
        for cell in Cells(results / "benchmark" / f"{method}.jsonl")
        if ((settings := cell["settings"])["size"], settings["encoder"]) == (size, encoder)
    }


def accuracy(cell: Cell) -> float:
    return cell["accuracy"]


def fit_seconds(cell: Cell) -> float:
    return cell["fit"]["cpu_seconds"]


def by_set(cells: dict[Key, Cell], value: Callable[[Cell], float]) -> dict[str, list[float]]:
    values = defaultdict(list)
    for (data, _), cell in sorted(cells.items()):
        values[data].append(value(cell))
    return dict(values)


def overall(cells: dict[Key, Cell], value: Callable[[Cell], float] = accuracy) -> float:
    """The mean over data sets of the mean over seeds."""
    return mean(map(mean, by_set(cells, value).values()))


def is_whole(cells: dict[Key, Cell]) -> bool:
    return {data for data, _ in cells} == set(DATA_SETS)


def rows_a_second(cells: Iterable[Cell]) -> float:
    rows, seconds = zip(
        *((c["test_rows"], c["predict"]["cpu_seconds"]) for c in cells), strict=True
    )
    return sum(rows) / sum(seconds)


def shared(*methods: dict[Key, Cell]) -> list[dict[Key, Cell]]:
    keys = set.intersection(*map(set, methods))
    return [{key: cells[key] for key in keys} for cells in methods]


def comparable(results: Path, size: str) -> dict[str, dict[Key, Cell]]:
    """The contenders that have run on all ten sets, each on only the seeds that all have."""
    every = {m: measured(results, m, size) for m in NAMES if not m.startswith("frozen")}
    whole = {method: cells for method, cells in every.items() if is_whole(cells)}
    alike = shared(*whole.values()) if whole else []
    return {method: cells for method, cells in zip(whole, alike, strict=True) if is_whole(cells)}
