"""The tables and the plot of docs/few-labels-results.md, and the README's lines."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from recipes.cells import Cells
from recipes.few_labels.rows import DATA_SETS, ROUNDS
from recipes.tables import Plot, markdown

Cell = dict[str, Any]
Column = dict[str, float]  # by data set


def column(results: Path, name: str, value: Callable[[Cell], float | None]) -> Column:
    """The mean over seeds, for each data set that has a value."""
    found: dict[str, list[float]] = {}
    for cell in Cells(results / "few_labels" / f"{name}.jsonl"):
        if (one := value(cell)) is not None:
            found.setdefault(cell["settings"]["data"], []).append(one)
    return {data: mean(found[data]) for data in DATA_SETS if data in found}


def accuracy(results: Path, name: str, *keys: str) -> Column:
    def value(cell: Any) -> float | None:
        for key in keys:
            cell = cell.get(key, {})
        return 100 * cell["accuracy"] if cell else None

    return column(results, name, value)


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
    def seconds(cell: Cell) -> float | None:
        return cell.get("beside_nli", cell).get("predict", {}).get("cpu_seconds")

    ours, theirs = (column(results, name, seconds) for name in ("names", "nli"))
    every = {
        "hf_cat": accuracy(results, "names"),
        "Nearest name": column(results, "names", lambda cell: 100 * cell["cosine"]),
        "SetFit zero-shot": accuracy(results, "setfit"),
    }
    beside_nli = {
        "hf_cat": accuracy(results, "names", "beside_nli"),
        "bart-large-mnli": accuracy(results, "nli"),
        "Times as fast": {data: theirs[data] / ours[data] for data in theirs if data in ours},
    }
    return [by_set(every), by_set(beside_nli)]


def few(results: Path) -> str:
    columns: dict[str, dict[str, float]] = {}
    for name, count in {"four": 4, "sixteen": 16}.items():
        alone, with_pool = (accuracy(results, name, key) for key in ("alone", "with_pool"))
        columns |= {f"{count} a class": alone, f"{count} and the pool": with_pool}
        columns[f"Gain at {count}"] = gain(with_pool, alone)
    return by_set(columns)


def awkward(results: Path) -> str:
    def gain_on(case: str) -> Column:
        return column(results, "awkward", lambda cell: 100 * (cell[case][1] - cell[case][0]))

    return by_set({"Gain, skewed": gain_on("skewed"), "Gain, with strangers": gain_on("strangers")})


def chosen(results: Path) -> list[str]:
    def best(kind: str) -> Column:
        cells = list(Cells(results / "few_labels" / "curve.jsonl"))
        name = (
            max(cells[0][kind], key=lambda x: sum(cell[kind][x] for cell in cells)) if cells else ""
        )
        return column(results, "curve", lambda cell: 100 * cell[kind][name])

    ours, twice = (accuracy(results, "chosen", key) for key in ("chosen", "twice_random"))
    frozen = {
        "suggest": column(results, "curve", lambda cell: 100 * cell["suggest"][-1]),
        "small-text": best("small_text"),
        "small-text's rows, hf_cat's head": best("small_text_rows"),
    }
    whole = {"suggest, with the pool": ours, "Twice as many at random": twice}
    return [by_set(whole | {"Gain": gain(ours, twice)}), by_set(frozen)]


@dataclass(frozen=True)
class Curves(Plot):
    def draw(self) -> bytes:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 3.8), layout="constrained")
        axes = figure.subplots()
        for (label, points), colour in zip(
            self.lines.items(), ["#d1495b", "#44607a", "#8a8f98"], strict=True
        ):
            axes.plot(
                list(points), list(map(mean, points.values())), "o-", label=label, color=colour
            )
        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right", frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110, metadata={"Comment": self.stamp})
        return image.getvalue()


def curves(results: Path) -> list[Plot]:
    if not (cells := list(Cells(results / "few_labels" / "curve.jsonl"))):
        return []
    peer = max(cells[0]["small_text"], key=lambda x: sum(cell["small_text"][x] for cell in cells))
    lines = {
        "Names, the pool and suggest": {
            20 * n: [x["suggest"][n] for x in cells] for n in range(ROUNDS + 1)
        },
        "Random labels alone": {
            20 * int(n): [x["random"][n] for x in cells] for n in cells[0]["random"]
        },
        "small-text": {20 * ROUNDS: [x["small_text"][peer] for x in cells]},
    }
    points = {
        k: {x: [round(100 * mean(y), 2)] for x, y in line.items()} for k, line in lines.items()
    }
    x_label = "Labels (about 3 times as many for banking77, and 6 for clinc150)"
    return [
        Curves(
            "accuracy-against-labels",
            "Accuracy against labels spent",
            x_label,
            "Mean accuracy (%)",
            points,
        )
    ]


def scale(results: Path) -> list[str]:
    return [
        f"From names and {cell['rows']:,} short texts, training takes "
        f"{cell['fit']['cpu_seconds']:.0f} s of one core and {cell['peak_bytes'] / 1e9:.1f} GB."
        for cell in Cells(results / "few_labels" / "scale.jsonl")
    ]


def headline(results: Path) -> str:
    steps = {
        "None: the nearest name, for scale": column(results, "names", lambda x: 100 * x["cosine"]),
        "None: train --labels": accuracy(results, "names"),
        "100, picked by suggest": accuracy(results, "chosen", "chosen"),
        "200 at random, and no unlabelled text": accuracy(results, "chosen", "twice_random"),
    }
    rows = [[name, f"{mean(x.values()):.1f}%"] for name, x in steps.items() if x]
    return markdown(["Labels", "Mean accuracy on eight data sets"], rows)
