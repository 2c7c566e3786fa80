"""The paper's claims about accuracy, each as the gap between two methods on the same splits."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import mean, stdev

from recipes.beyond_fine_tuning.saved import Row, Saved, on_same_terms, paper_figures, saved_rows
from recipes.tables import markdown

CLAIMS = [
    *(("joint", baseline) for baseline in ("finetune", "frozen")),
    *(("frozen", baseline) for baseline in ("finetune", "cca", "kcca", "probe")),
]
TABLES = ("2", "6")  # which between them have every method of the claims
DOMAIN = "cnn-ns"  # the paper's best, and its only one on the larger sets


def gaps(results: Path) -> str:
    saved = {table: saved_rows(f"table{table}", results)[1] for table in TABLES}
    lines = []
    for (first, second), table in product(CLAIMS, TABLES):
        for departures, pairs in _pairs(saved[table], first, second):
            sets = ", ".join(dict.fromkeys(ours["settings"]["data"] for ours, _ in pairs))
            points = [100 * (ours["accuracy"] - theirs["accuracy"]) for ours, theirs in pairs]
            in_paper = mean(_reported(table, a) - _reported(table, b) for a, b in pairs)
            gap = f"{first} less {second}"
            lines.append([gap, sets, departures, *summary_of(points), f"{in_paper:+z.1f}"])
    return markdown(["Gap", "Data", "Departures", "Ours", "Won, tied, lost", "Paper"], lines)


def _pairs(
    rows: dict[Row, list[Saved]], first: str, second: str
) -> Iterator[tuple[str, list[tuple[Saved, Saved]]]]:
    """For each set-up that both methods have run, its departures and each split's two cells."""
    wanted = [row for row in rows if row[1] in (DOMAIN, "")]
    for one, other in product(wanted, wanted):
        if (one[0], other[0]) != (first, second):
            continue
        pairs = [
            (ours, theirs)
            for ours, theirs in product(rows[one], rows[other])
            if ours["settings"]["seed"] == theirs["settings"]["seed"]
            and on_same_terms(ours, theirs)
        ]
        if pairs:
            departures = {*one[2].split("; "), *other[2].split("; ")} - {""}
            yield "; ".join(sorted(departures)), pairs


def summary_of(points: list[float]) -> list[str]:
    error = f" ± {stdev(points) / len(points) ** 0.5:.1f}" if len(points) > 1 else ""
    won, lost = sum(gap > 0 for gap in points), sum(gap < 0 for gap in points)
    return [f"{mean(points):+z.1f}{error}", f"{won}, {len(points) - won - lost}, {lost}"]


def _reported(table: str, cell: Saved) -> float:
    how = cell["settings"]
    figures = paper_figures(table, how["method"], how["domain"] or "", how["encoder"])
    return float(figures[how["data"]].partition("±")[0])
