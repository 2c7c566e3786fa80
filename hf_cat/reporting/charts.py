"""The reports' charts, as inline SVG. The stylesheet colours them, for light and for dark."""

import io
import math
import re
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from statistics import fmean
from typing import cast

from markupsafe import Markup
from matplotlib import dates, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Points = Sequence[Sequence[float]]
# Text stays text, and no matplotlibrc changes the page.
SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "hf_cat", "text.parse_math": False}
_lock = threading.Lock()  # all threads share matplotlib's settings


@contextmanager
def _styled() -> Iterator[None]:
    # The warnings are of glyphs that matplotlib's font lacks, but the browser draws the text.
    with _lock, style.context(["default", SETTINGS]), warnings.catch_warnings(action="ignore"):
        yield


@_styled()
def curve(points: Points, x: str, y: str, percent: str, mark_every: int | list[int] = 1) -> Markup:
    axes = _axes(x, y, percent)
    axes.plot(*zip(*points, strict=True), "o-", markevery=mark_every)
    axes.update_datalim([(0, 0)], updatey=False)
    axes.locator_params("x", integer="x" not in percent)
    return _svg(axes, f"{y} against {x.lower()}")


@_styled()
def against_diagonal(points: Points, x: str, y: str, percent: str = "") -> Markup:
    """A point's third value, if it has one, is its number of rows."""
    axes = _axes(x, y, percent)
    xs, ys, *rows = zip(*points, strict=True)
    sizes = [15 + 220 * count / max(rows[0]) for count in rows[0]] if rows else 16
    axes.scatter(xs, ys, sizes, alpha=0.9 if rows else 0.4, linewidths=0, zorder=2)
    ends = (0, 1) if percent else (min(xs + ys), max(xs + ys))
    axes.plot(ends, ends, "--", color="grey", linewidth=1)
    return _svg(axes, f"{y} against {x.lower()}")


@_styled()
def runs(scores: Mapping[str, Sequence[float]], metric: str, percent: str) -> Markup:
    axes = _axes(metric, "", percent, height=0.8 + 0.35 * len(scores))
    for row, values in enumerate(scores.values()):
        axes.scatter(values, [row] * len(values), 55, "C0", alpha=0.4, linewidths=0, zorder=2)
        axes.vlines(fmean(values), row - 0.3, row + 0.3)
    _name_rows(axes, scores)
    return _svg(axes, f"{metric} of each run")


@_styled()
def over_time(shares: Mapping[date, Sequence[float]], description: str) -> Markup:
    """Each value is a share and the ends of its interval."""
    axes = _axes("", "", "y", height=2.3)
    days, (best, low, high) = dates.date2num(list(shares)), zip(*shares.values(), strict=True)
    axes.fill_between(days, low, high, alpha=0.2, linewidth=0)
    axes.plot(days, best, "o-", markersize=4 if len(days) <= 30 else 0)
    axes.set_ylim(bottom=0)
    axes.tick_params("x", pad=9)
    axes.set_xticks(days[:: math.ceil(len(days) / 4)])
    axes.xaxis.set_major_formatter(dates.DateFormatter("%Y-%m-%d"))
    return _svg(axes, description)


@_styled()
def by_category(shares: Mapping[str, Sequence[float]], description: str) -> Markup:
    axes = _axes("", "", "x", height=0.6 + 0.3 * len(shares))
    best, low, high = zip(*shares.values(), strict=True)
    axes.hlines(range(len(shares)), low, high, linewidth=5, alpha=0.3)
    axes.plot(best, range(len(shares)), "o")
    axes.set_xlim(left=0)
    _name_rows(axes, shares)
    return _svg(axes, description)


def _name_rows(axes: Axes, rows: Iterable[str]) -> None:
    names = [name if len(name) <= 26 else f"{name[:25]}…" for name in rows]
    axes.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))


def _axes(x: str, y: str, percent: str, height: float = 3.2) -> Axes:
    """`percent` names the axes that show shares: "x", "y", "xy" or neither."""
    axes = Figure((4.8, height), layout="constrained").add_subplot(xlabel=x, ylabel=y)
    axes.set(frame_on=False, axisbelow=True)
    axes.grid()
    axes.tick_params(length=0)
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    for name, axis in {"x": axes.xaxis, "y": axes.yaxis}.items():
        axis.set_major_formatter(_percent if name in percent else "{x:,.10g}")
    return axes


def _percent(share: float, _position: float) -> str:
    return f"{100 * share:g}%" if 0 <= round(share, 9) <= 1 else ""


def _svg(axes: Axes, description: str) -> Markup:
    out = io.StringIO()
    cast(Figure, axes.figure).savefig(out, format="svg", transparent=True)
    svg = re.sub(r"(?s)\A.*?<svg|<metadata>.*?</metadata>", "", out.getvalue())
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(svg)
