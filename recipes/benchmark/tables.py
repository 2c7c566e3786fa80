"""The tables and the plot of docs/benchmarks.md."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from recipes.benchmark.contenders import ENCODER, is_ours
from recipes.benchmark.samples import DATA_SETS, SIZES
from recipes.cells import Cells
from recipes.tables import NOT_RUN, Plot, markdown, percent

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


def accuracies(results: Path) -> list[str]:
    parts = []
    for size in SIZES:
        rows = []
        for method, name in NAMES.items():
            if cells := measured(results, method, size):
                scores = by_set(cells, accuracy)
                each = [percent(scores[data]) if data in scores else "" for data in DATA_SETS]
                means = [percent([overall(cells)]), f"{overall(cells, fit_seconds):.1f}"]
                rows.append([name, *each, *(means if is_whole(cells) else ["", ""]), len(cells)])
        columns = [TITLES[size], *DATA_SETS, "Mean", "Seconds", "Fits"]
        parts.append(markdown(columns, rows))
    return parts


def head_to_head(results: Path) -> str:
    """Each of our methods against each peer, on the data sets and seeds that both have run."""
    rows = []
    for size in SIZES:
        for method, peers in (
            ("auto", [m for m in NAMES if not is_ours(m)]),
            ("joint", ["finetune"]),
        ):
            for peer in peers:
                ours, theirs = _shared(
                    measured(results, method, size), measured(results, peer, size)
                )
                if not ours:
                    continue
                gaps = by_set(
                    {k: {"gap": ours[k]["accuracy"] - theirs[k]["accuracy"]} for k in ours},
                    lambda c: c["gap"],
                )
                worst = min(gaps, key=lambda data: mean(gaps[data]))
                rows.append(
                    [
                        TITLES[size],
                        f"{method} against {NAMES[peer]}",
                        f"{len(gaps)} ({len(ours)})",
                        f"{100 * (overall(ours) - overall(theirs)):+.1f}",
                        f"{100 * mean(gaps[worst]):+.1f} ({worst})",
                        f"{overall(ours, fit_seconds) / overall(theirs, fit_seconds):.2f} ×",
                    ]
                )
    return markdown(["Size", "Pair", "Sets (fits)", "Accuracy gap", "Worst gap", "Time"], rows)


def honesty(results: Path) -> str:
    """How the probabilities, and the accuracy that `train` estimates, hold on the test rows."""
    rows = []
    for size in SIZES:
        for method in ("auto", "auto-cross-validated", "frozen", "joint"):
            if cells := measured(results, method, size):
                covered = sum(
                    c["interval"][0] <= c["accuracy"] <= c["interval"][1] for c in cells.values()
                )
                rows.append(
                    [
                        TITLES[size],
                        method,
                        f"{overall(cells, lambda c: c['ece']):.3f}",
                        f"{100 * overall(cells, lambda c: c['estimate'] - c['accuracy']):+.1f}",
                        f"{100 * overall(cells, lambda c: abs(c['estimate'] - c['accuracy'])):.1f}",
                        f"{covered} of {len(cells)}",
                    ]
                )
    columns = [
        "Size",
        "Method",
        "Calibration error",
        "Estimate's bias",
        "Its mean error",
        "Interval covers",
    ]
    return markdown(columns, rows)


def encoders(results: Path) -> str:
    """`frozen` on each encoder, over the data sets and seeds that all of them have run."""
    names = sorted(
        {cell["settings"]["encoder"] for cell in Cells(results / "benchmark" / "frozen.jsonl")}
    )
    if len(names) < 2:
        return NOT_RUN
    shared = _shared(*(measured(results, "frozen", "800", name) for name in names))
    return markdown(
        ["Encoder", "Accuracy", "Seconds to fit", "Rows predicted a second", "Fits"],
        (
            [
                name,
                percent([overall(cells)]),
                f"{overall(cells, fit_seconds):.0f}",
                f"{rows_a_second(cells.values()):.0f}",
                len(cells),
            ]
            for name, cells in zip(names, shared, strict=True)
            if cells
        ),
    )


def rows_a_second(cells: Iterable[Cell]) -> float:
    rows, seconds = zip(
        *((c["test_rows"], c["predict"]["cpu_seconds"]) for c in cells), strict=True
    )
    return sum(rows) / sum(seconds)


def prediction(results: Path) -> str:
    """Speed on each set's test rows, and what int8 costs in accuracy."""
    setfit = measured(results, "setfit_head", "few")
    ours = {key: cell for key, cell in measured(results, "auto", "800").items() if "int8" in cell}
    ours, setfit = _shared(ours, setfit)
    groups = {key[0]: [key] for key in sorted(ours, key=lambda key: DATA_SETS.index(key[0]))}
    rows = []
    for name, keys in (groups | {"All": list(ours)}).items() if ours else []:
        full, int8 = [ours[key] for key in keys], [ours[key] | ours[key]["int8"] for key in keys]
        base = rows_a_second(setfit[key] for key in keys)
        speeds = [f"{rate:.0f} ({rate / base:.2f} ×)" for rate in map(rows_a_second, (full, int8))]
        change = mean(map(accuracy, int8)) - mean(map(accuracy, full))
        rows.append([name, f"{base:.0f}", *speeds, f"{100 * change:+z.1f}"])
    return markdown(["Rows a second", "SetFit", "hf_cat", "hf_cat int8", "int8's accuracy"], rows)


def pairs(results: Path) -> str:
    return markdown(
        ["Data", "Metric", "Validation score", "Seconds to train"],
        (
            [
                cell["settings"]["data"],
                cell["metric"],
                f"{cell['score']:.3f}",
                round(cell["seconds"]),
            ]
            for cell in Cells(results / "cost" / "pairs.jsonl")
        ),
    )


def fit_cost(results: Path) -> str:
    cells = {cell["settings"]["method"]: cell for cell in Cells(results / "cost" / "fit.jsonl")}
    return markdown(
        ["Method", "Seconds", "Of fine-tuning's", "Seconds an epoch", "Peak memory"],
        (
            [
                NAMES[method],
                f"{cell['seconds']:.1f}",
                f"{cell['seconds'] / cells['finetune']['seconds']:.2f} ×",
                f"{cell['epoch_seconds']:.1f}" if "epoch_seconds" in cell else "",
                _memory(cell),
            ]
            for method, cell in cells.items()
            if "finetune" in cells
        ),
    )


def scale(results: Path) -> str:
    return markdown(
        ["Command", "Encoder", "Rows", "Seconds", "Milliseconds a row", "Peak memory"],
        (
            [
                command,
                cell["settings"]["encoder"],
                f"{(count := cell['settings']['count']):,}",
                f"{cell['seconds']:.1f}",
                f"{1000 * cell['seconds'] / count:.2f}",
                _memory(cell),
            ]
            for command, name in (("train", "rows"), ("predict", "stream"))
            for cell in Cells(results / "cost" / f"{name}.jsonl")
        ),
    )


@dataclass(frozen=True)
class Tradeoff(Plot):
    """Accuracy against time: a panel for each size, and a labelled point for each method."""

    points: dict[str, dict[str, tuple[float, float]]]

    def draw(self) -> bytes:
        from matplotlib.figure import Figure
        from matplotlib.ticker import LogLocator

        figure = Figure(figsize=(9, 3.8), layout="constrained")
        for axes, (title, points) in zip(
            figure.subplots(1, len(self.points), squeeze=False)[0], self.points.items(), strict=True
        ):
            for name, point in points.items():
                colour = "#d1495b" if name.startswith("hf_cat") else "#44607a"
                axes.scatter(*point, color=colour)
                axes.annotate(
                    name,
                    point,
                    (0, 6),
                    textcoords="offset points",
                    color=colour,
                    ha="center",
                    size=9,
                )
            axes.set(title=title, xlabel=self.x_label, ylabel=self.y_label, xscale="log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.minorticks_off()
            axes.xaxis.set_major_formatter("{x:g}")
            axes.margins(0.15)
            axes.grid(alpha=0.3)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110, metadata={"Comment": self.stamp})
        return image.getvalue()


def tradeoff(results: Path) -> list[Plot]:
    """Only methods that have run on all ten sets, so that the points are comparable."""
    points = {
        TITLES[size]: {
            name: (round(overall(cells, fit_seconds), 2), round(100 * overall(cells), 2))
            for method, name in NAMES.items()
            if not method.startswith("frozen")
            and is_whole(cells := measured(results, method, size))
        }
        for size in SIZES
    }
    points = {title: panel for title, panel in points.items() if panel}
    labels = ("Accuracy against time", "Processor seconds to train", "Mean accuracy (%)")
    return [Tradeoff("accuracy-against-time", *labels, {}, points)] if points else []


def _shared(*methods: dict[Key, Cell]) -> list[dict[Key, Cell]]:
    keys = set.intersection(*map(set, methods))
    return [{key: cells[key] for key in keys} for cells in methods]


def _memory(cell: Cell) -> str:
    return f"{cell['peak_bytes'] / 1e9:.2f} GB"
