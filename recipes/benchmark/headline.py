"""The README's table, and its plot of accuracy against time."""

import io
from dataclasses import dataclass
from pathlib import Path

from recipes.benchmark.saved import NAMES, TITLES, Measured, typical, whole
from recipes.samples import SIZES
from recipes.tables import Plot, markdown


def table(results: Path) -> str:
    sizes = [whole(results, size) for size in SIZES]
    rows = []
    for method, name in NAMES.items():
        if any(method in size for size in sizes):
            scores = [
                "{:.1%} in {:.0f} s".format(*typical(size[method])) if method in size else ""
                for size in sizes
            ]
            rows.append([name, *scores])
    return markdown(["Median over the data sets", *TITLES.values()], rows)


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
                style = {"textcoords": "offset points", "color": colour, "size": 9, "va": "top"}
                axes.annotate(name.replace(", ", ",\n"), point, (6, 4), **style)
            axes.set(title=title, xlabel=self.x_label, ylabel=self.y_label, xscale="log")
            axes.xaxis.set_major_locator(LogLocator())
            axes.minorticks_off()
            axes.xaxis.set_major_formatter("{x:g}")
            axes.margins(0.36, 0.1)
            axes.grid(alpha=0.3)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110, metadata={"Comment": self.stamp})
        return image.getvalue()


def tradeoff(results: Path) -> list[Plot]:
    points = {
        TITLES[size]: {NAMES[method]: _point(x) for method, x in methods.items()}
        for size in SIZES
        if (methods := whole(results, size))
    }
    labels = ("Accuracy against time", "Median CPU seconds to train", "Median score (%)")
    return [Tradeoff("accuracy-against-time", *labels, {}, points)] if points else []


def _point(cells: Measured) -> tuple[float, float]:
    score, seconds = typical(cells)
    return round(seconds, 2), round(100 * score, 2)
