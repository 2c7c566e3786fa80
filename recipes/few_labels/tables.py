"""The tables of docs/few-labels-results.md, and the README's lines."""

from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from pathlib import Path
from statistics import mean
from typing import Any

from recipes.cells import Cells
from recipes.few_labels.peers import STRATEGIES
from recipes.few_labels.rows import DATA_SETS
from recipes.tables import markdown

Column = dict[str, float]  # by data set


def column(results: Path, name: str, *keys: str, method: str | None = None) -> Column:
    """The mean over seeds of the value under these keys."""
    found = defaultdict(list)
    for cell in Cells(results / "few_labels" / f"{name}.jsonl"):
        if cell["settings"].get("method") == method:
            value: Any = reduce(getitem, keys, cell)
            found[cell["settings"]["data"]].append(value)
    return {data: mean(found[data]) for data in DATA_SETS if data in found}


def accuracy(results: Path, name: str, *keys: str, method: str | None = None) -> Column:
    found = column(results, name, *keys or ["accuracy"], method=method)
    return {data: 100 * value for data, value in found.items()}


def by_set(columns: Mapping[str, Column]) -> str:
    """With a last row of means. A column whose name says "Gain" shows its signs."""

    def cell(name: str, value: float | None) -> str:
        return "" if value is None else f"{value:+z.1f}" if "Gain" in name else f"{value:,.1f}"

    sets = [data for data in DATA_SETS if any(data in one for one in columns.values())]
    rows = [[data, *(cell(name, one.get(data)) for name, one in columns.items())] for data in sets]
    means = [
        "Mean",
        *(cell(name, mean(one.values()) if one else None) for name, one in columns.items()),
    ]
    return markdown(["Data set", *columns], rows + [means] * bool(rows))


def gain(new: Column, old: Column) -> Column:
    return {data: new[data] - old[data] for data in new if data in old}


def no_labels(results: Path) -> list[str]:
    every = {
        "hf_cat": accuracy(results, "names"),
        "Nearest name": accuracy(results, "zero_shot", method="nearest-name"),
        "SetFit zero-shot": accuracy(results, "zero_shot", method="setfit"),
    }
    nli = accuracy(results, "zero_shot", method="nli")
    on_same_rows = accuracy(results, "names", "beside_nli", "accuracy")
    beside_nli = {
        "hf_cat": {data: x for data, x in on_same_rows.items() if data in nli},
        "bart-large-mnli": nli,
    }
    return [by_set(every), by_set(beside_nli)]


def pool(results: Path) -> str:
    alone, with_pool = (accuracy(results, "pool", key) for key in ("alone", "with_pool"))
    return by_set({"Alone": alone, "With the pool": with_pool, "Gain": gain(with_pool, alone)})


def chosen(results: Path) -> list[str]:
    ours, twice, frozen = (
        accuracy(results, "chosen", key) for key in ("suggest", "twice_random", "suggest_frozen")
    )
    strategies = (accuracy(results, "small_text", "strategies", name) for name in STRATEGIES)
    peer = max(strategies, key=lambda one: sum(one.values()))
    whole = {"suggest, with the pool": ours, "Twice as many at random": twice}
    return [
        by_set(whole | {"Gain": gain(ours, twice)}),
        by_set({"suggest, frozen": frozen, "small-text": peer, "Gain": gain(frozen, peer)}),
    ]


def headline(results: Path) -> str:
    steps = {
        "None: the nearest name, for scale": accuracy(results, "zero_shot", method="nearest-name"),
        "None: train --labels": accuracy(results, "names"),
        "100, picked by suggest": accuracy(results, "chosen", "suggest"),
        "200 at random, and no unlabelled text": accuracy(results, "chosen", "twice_random"),
    }
    rows = [[name, f"{mean(x.values()):.1f}%"] for name, x in steps.items() if x]
    return markdown(["Labels", "Mean accuracy on eight data sets"], rows)
