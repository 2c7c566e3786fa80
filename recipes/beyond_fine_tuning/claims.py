"""The paper's claims about accuracy, each as the gap between two methods on the same splits."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import mean, stdev

from recipes.beyond_fine_tuning.saved import Saved, on_same_terms, paper_figures, saved_rows
from recipes.tables import markdown

CLAIMS = [
    ("joint", "finetune"),
    *(("frozen", rival) for rival in ("finetune", "cca", "kcca", "probe")),
]
TABLES = {"table2": "2", "table6": "6"}  # which between them have every method of the claims
DOMAIN = "cnn-ns"  # the paper's best, and its only one on the larger sets


def gaps(results: Path) -> str:
    lines = []
    for (first, second), (name, table) in product(CLAIMS, TABLES.items()):
        cells = [cell for row in saved_rows(name, results)[1].values() for cell in row]
        for encoder, pairs in _pairs(cells, first, second).items():
            sets = ", ".join(dict.fromkeys(ours["settings"]["data"] for ours, _ in pairs))
            points = [100 * (ours["accuracy"] - theirs["accuracy"]) for ours, theirs in pairs]
            in_paper = mean(_reported(table, a) - _reported(table, b) for a, b in pairs)
            lines.append(
                [f"{first} less {second}", sets, encoder, *_summary(points), f"{in_paper:+z.1f}"]
            )
    return markdown(["Gap", "Data", "Encoder", "Ours", "Won, tied, lost", "Paper"], lines)


def _pairs(cells: list[Saved], first: str, second: str) -> dict[str, list[tuple[Saved, Saved]]]:
    def of(method: str) -> list[Saved]:
        wanted = [(method, DOMAIN), (method, None)]
        return [c for c in cells if (c["settings"]["method"], c["settings"]["domain"]) in wanted]

    by_encoder = defaultdict(list)
    for ours, theirs in product(of(first), of(second)):
        if ours["settings"]["seed"] == theirs["settings"]["seed"] and on_same_terms(ours, theirs):
            by_encoder[Path(ours["settings"]["encoder"]).name].append((ours, theirs))
    return dict(sorted(by_encoder.items()))


def _summary(points: list[float]) -> list[str]:
    error = f" ± {stdev(points) / len(points) ** 0.5:.1f}" if len(points) > 1 else ""
    won, lost = sum(gap > 0 for gap in points), sum(gap < 0 for gap in points)
    return [f"{mean(points):+z.1f}{error}", f"{won}, {len(points) - won - lost}, {lost}"]


def _reported(table: str, cell: Saved) -> float:
    how = cell["settings"]
    figures = paper_figures(table, how["method"], how["domain"] or "", how["encoder"])
    return float(figures[how["data"]].partition("±")[0])
