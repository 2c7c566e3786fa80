"""The tables of docs/benchmarks.md that compare hf_cat with its peers."""

import math
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median, stdev
from typing import Any

from recipes.benchmark.samples import DATA_SETS, SIZES
from recipes.benchmark.saved import (
    NAMES,
    TITLES,
    Cell,
    Key,
    accuracy,
    by_set,
    fit_seconds,
    is_whole,
    measured,
    overall,
    rows_a_second,
    shared,
)
from recipes.cells import Cells
from recipes.tables import NOT_RUN, markdown, percent

PAIRS = [
    *(("auto", peer) for peer in ("setfit", "finetune", "probe", "model2vec", "tfidf")),
    ("joint", "finetune"),
    ("frozen", "frozen-no-cnn"),
]


def accuracies(results: Path) -> list[str]:
    parts = []
    for size in SIZES:
        rows = []
        for method, name in NAMES.items():
            if cells := measured(results, method, size):
                scores = by_set(cells, accuracy)
                each = [percent(scores[data]) if data in scores else "" for data in DATA_SETS]
                mean_score, seconds = _over_whole_seeds(cells)
                rows.append([name, *each, mean_score, _spread(scores), seconds, len(cells)])
        columns = [TITLES[size], *DATA_SETS, "Mean", "Spread", "Seconds", "Fits"]
        parts.append(markdown(columns, rows))
    return parts


def _spread(scores: dict[str, list[float]]) -> str:
    spreads = [stdev(seeds) for seeds in scores.values() if len(seeds) > 1]
    return percent([mean(spreads)]) if spreads else ""


def _over_whole_seeds(cells: dict[Key, Cell]) -> list[str]:
    seeds = [{key: cells[key] for key in cells if key[1] == seed} for seed in {s for _, s in cells}]
    if not (whole := list(filter(is_whole, seeds))):
        return ["", ""]
    seconds = mean(overall(seed, fit_seconds) for seed in whole)
    return [percent([overall(seed) for seed in whole]), f"{seconds:.1f}"]


def head_to_head(results: Path) -> str:
    """Pairs of methods, on the data sets and seeds that both have run."""
    rows = []
    for size in SIZES:
        for first, second in PAIRS:
            for name, cells in _rivals(second, measured(results, second, size)):
                ours, theirs = shared(measured(results, first, size), cells)
                if ours:
                    rows.append([TITLES[size], f"{first} against {name}", *_gaps(ours, theirs)])
    columns = ["Size", "Pair", "Sets (fits)", "Mean gap", "Median gap", "Worst gap", "Time"]
    return markdown(columns, rows)


def _rivals(method: str, cells: dict[Key, Cell]) -> Iterator[tuple[str, dict[Key, Cell]]]:
    name = NAMES[method].removeprefix("hf_cat ")
    yield name, cells
    if method == "setfit":
        uncapped = {key: c for key, c in cells.items() if c["steps"] >= c["default_steps"]}
        yield f"{name}, where it was not capped", uncapped


def _gaps(ours: dict[Key, Cell], theirs: dict[Key, Cell]) -> list[str]:
    first, second = by_set(ours, accuracy), by_set(theirs, accuracy)
    gaps = {data: 100 * (mean(first[data]) - mean(second[data])) for data in first}
    worst = min(gaps, key=gaps.__getitem__)
    return [
        f"{len(gaps)} ({len(ours)})",
        f"{mean(gaps.values()):+z.1f}",
        f"{median(gaps.values()):+z.1f}",
        f"{gaps[worst]:+z.1f} ({worst})",
        f"{overall(ours, fit_seconds) / overall(theirs, fit_seconds):.2f} ×",
    ]


def interval(cell: dict[str, Any]) -> tuple[float, float]:
    """As `train` reports it. A cell saves it without the allowance for tuning."""
    from hf_cat.metrics.scored import allow_for_tuning

    (low, high), method = cell["interval"], cell["settings"]["method"]
    is_tuned_later = cell["stages"] != "frozen" and method != "auto-cross-validated"
    return low, allow_for_tuning(high) if is_tuned_later else high


def agrees(cell: dict[str, Any]) -> bool:
    """Whether Newcombe's 95% interval for the estimate less the test score includes zero."""
    from hf_cat.metrics.scored import wilson_interval

    estimate, test = cell["estimate"], cell["accuracy"]
    towards = int(test > estimate)
    test_end = wilson_interval(test, cell["test_rows"])[1 - towards]
    return abs(test - estimate) <= math.hypot(interval(cell)[towards] - estimate, test_end - test)


def honesty(results: Path) -> str:
    """How the probabilities, and the accuracy that `train` estimates, hold on the test rows."""
    rows = []
    for size in SIZES:
        for method in ("auto", "auto-cross-validated", "frozen", "joint"):
            if cells := measured(results, method, size):
                inside = sum(
                    interval(c)[0] <= c["accuracy"] <= interval(c)[1] for c in cells.values()
                )
                rows.append(
                    [
                        TITLES[size],
                        method,
                        f"{overall(cells, lambda c: c['ece']):.3f}",
                        f"{100 * overall(cells, lambda c: c['estimate'] - c['accuracy']):+.1f}",
                        f"{100 * overall(cells, lambda c: abs(c['estimate'] - c['accuracy'])):.1f}",
                        f"{sum(map(agrees, cells.values()))} of {len(cells)}",
                        f"{inside} of {len(cells)}",
                    ]
                )
    columns = [
        "Size",
        "Method",
        "Calibration error",
        "Estimate's bias",
        "Its mean error",
        "Agrees with the test",
        "Holds the bare test score",
    ]
    return markdown(columns, rows)


def encoders(results: Path) -> str:
    """`frozen` on each encoder, over the data sets and seeds that all of them have run."""
    names = sorted(
        {cell["settings"]["encoder"] for cell in Cells(results / "benchmark" / "frozen.jsonl")}
    )
    if len(names) < 2:
        return NOT_RUN
    alike = shared(*(measured(results, "frozen", "800", name) for name in names))
    sets = [data for data in DATA_SETS if data in by_set(alike[0], accuracy)]
    return markdown(
        ["Encoder", *sets, "Mean", "Seconds to fit", "Rows predicted a second"],
        (
            [
                name.rpartition("/")[2],
                *(percent(by_set(cells, accuracy)[data]) for data in sets),
                percent([overall(cells)]),
                f"{overall(cells, fit_seconds):.0f}",
                f"{rows_a_second(cells.values()):.0f}",
            ]
            for name, cells in zip(names, alike, strict=True)
            if cells
        ),
    )
