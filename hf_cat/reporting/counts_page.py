"""The page of `count`: each class's share, and a small plot of it for each part."""

from datetime import date

from hf_cat.counting.counts import Counts
from hf_cat.counting.parts import NO_DATE
from hf_cat.reporting.rendering import render

MAX_PLOTS, MAX_CATEGORIES = 12, 20


def render_counts(counts: Counts, title: str | None) -> str:
    from hf_cat.reporting import charts

    plots = {}
    for label in counts.most_telling[:MAX_PLOTS] if len(counts.parts) > 1 else ():
        shares = {name: part.shares[label] for name, part in counts.parts.items()}
        points = {
            name: (x.share, *(x.interval or (x.share, x.share))) for name, x in shares.items()
        }
        if counts.period:
            days = {
                date.fromisoformat(f"{x}-01"[:10]): y for x, y in points.items() if x != NO_DATE
            }
            plots[label] = charts.over_time(days, f"The share of {label} over time")
        else:
            largest = dict(list(points.items())[:MAX_CATEGORIES])
            plots[label] = charts.by_category(largest, f"The share of {label} by {counts.by}")
    return render(
        "counts.html",
        title=title or "The classes' shares",
        counts=counts,
        plots=plots,
        notes=counts.notes,
        warning=counts.warning,
    )
