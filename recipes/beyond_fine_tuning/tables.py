"""The tables and the plot of the README here, with the paper's figures beside ours."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from recipes.beyond_fine_tuning.methods import KNOWN
from recipes.beyond_fine_tuning.saved import (
    HERE,
    Row,
    Saved,
    on_same_terms,
    paper_figures,
    saved_rows,
)
from recipes.cells import Cells
from recipes.recipe import Recipe
from recipes.tables import NOT_RUN, Plot, markdown, percent

# Section 3: seconds on a Titan Xp, and the parameters in all.
PAPER_COSTS = {
    ("amazon", "finetune"): "180 s; 109,483,778 parameters",
    ("amazon", "frozen"): "125 s",
    ("amazon", "joint"): "195 s; 110,630,332 parameters",
    ("mr", "finetune"): "560 s",
    ("mr", "frozen"): "290 s",
    ("mr", "joint"): "610 s",
}
COSTS = {"seconds": 1, "peak_bytes": 2**20, "trained_parameters": 1}  # and their units


def accuracy_table(
    name: str, in_paper: tuple[str, ...], results: Path, also: tuple[str, ...] = ()
) -> list[str]:
    recipe, rows = saved_rows(name, results, also)
    data = [one for one in recipe.data if any(_on(one, cells) for cells in rows.values())]
    columns = [title for one in data for title in (one, "Paper")[: 1 + bool(in_paper)]]
    lines = []
    for row, cells in rows.items():
        printed = (paper_figures(x, *row[:2], cells[0]["settings"]["encoder"]) for x in in_paper)
        paper: dict[str, str] = next(filter(None, printed), {})
        pairs = [(_accuracy(_on(one, cells)), paper.get(one, "")) for one in data]
        lines.append([*_titles(row), *(x for pair in pairs for x in pair[: 1 + bool(in_paper)])])
    if not lines:
        return []
    return [markdown(["Method", "Departures", *columns], lines), *_left_to_run(recipe, rows, data)]


BAGS_OF_WORDS = ("bow", "cca+bow", "kcca+bow", "frozen+bow")
# The appendix's tables 5 and 6 repeat these two, with a few more methods.
table2 = partial(accuracy_table, "table2", ("2", "5"), also=("lora", *BAGS_OF_WORDS))
table3 = partial(accuracy_table, "table3", ("3", "6"), also=("lora", "cca"))
footnote2 = partial(accuracy_table, "footnote2", ())
residuals = partial(accuracy_table, "residuals", ("A.2",))


def figure1(results: Path) -> list[str | Plot]:
    recipe, rows = saved_rows("figure1", results, also=tuple(KNOWN))
    parts: list[str | Plot] = []
    for data in sorted({cell["settings"]["data"] for cells in rows.values() for cell in cells}):
        sizes = {row: _by("rows", _on(data, cells)) for row, cells in rows.items()}
        sizes = {row: by_size for row, by_size in sizes.items() if by_size}
        lines = {
            ": ".join(filter(None, _titles(row))): {
                size: [100 * cell["accuracy"] for cell in cells] for size, cells in by_size.items()
            }
            for row, by_size in sizes.items()
        }
        title = f"Accuracy on {data}, with {Path(recipe.settings['encoder']).name} unless marked"
        parts.append(Plot(f"figure1-{data}", title, "Training rows", "Accuracy (%)", lines))
        every = sorted({size for by_size in sizes.values() for size in by_size})
        table = [
            [*_titles(row), *(_accuracy(by_size.get(size, [])) for size in every)]
            for row, by_size in sizes.items()
        ]
        parts.append(markdown(["Method", "Departures", *(f"{n:,}" for n in every)], table))
    return parts


def table4(results: Path) -> list[str]:
    _, rows = saved_rows("table4", results, also=tuple(KNOWN))
    counted = ("test_rows", "both_wrong", "rescued", "spoiled")
    counts, texts = [], []
    for row, saved in rows.items():
        for data, cells in _by("data", saved).items():
            counts.append([*_titles(row), data, *(sum(c[n] for c in cells) for n in counted)])
            distinct = dict.fromkeys(text for cell in cells for text in cell["texts"])
            texts += [[_titles(row)[0], data, text] for text in list(distinct)[:3]]
    columns = ["Test rows", "Both parts wrong", "Of those, combination right", "Only it wrong"]
    tables = [markdown(["Method", "Departures", "Data", *columns], counts)]
    return tables + [markdown(["Method", "Data", "Text"], texts)] * bool(texts)


def overhead(results: Path) -> str:
    _, rows = saved_rows("overhead", results, also=tuple(KNOWN))
    groups = defaultdict(list)
    for row, cells in rows.items():
        for cell in cells:
            groups[cell["settings"]["data"], _machine(cell), row].append(cell)
    lines = []
    for (data, machine, row), cells in sorted(groups.items(), key=lambda item: item[0][:2]):
        tuned = [one for one in groups.values() if _is_yardstick(one[0], cells[0])]
        costs = [_cost(name, cells, tuned[0] if len(tuned) == 1 else []) for name in COSTS]
        lines.append([data, machine, *_titles(row), *costs, PAPER_COSTS.get((data, row[0]), "")])
    columns = ["Seconds", "Peak MiB", "Trained parameters", "Paper"]
    return markdown(["Data", "Hardware", "Method", "Departures", *columns], lines)


def theorems(results: Path) -> str:
    lines = []
    for cell in Cells(results / Recipe.read(HERE / "theorems.yaml").results):
        if cell["settings"]["theorem"] == 1:
            found = (
                f"{cell['violations']} of {cell['instances']:,} random instances break the bound. "
                f"The closest uses {cell['largest_share_of_bound']:.0%} of it."
            )
        else:
            found = (
                f"On {cell['rows']:,} rows, concatenation scores "
                f"{cell['concatenation_accuracy']:.1%} and CCA {cell['cca_accuracy']:.1%}, "
                f"with every canonical correlation at least {cell['smallest_correlation']:.3f}."
            )
        lines.append([cell["settings"]["theorem"], cell["settings"]["seed"], found])
    return markdown(["Theorem", "Seed", "Result"], lines)


def _is_yardstick(tuned: Saved, cell: Saved) -> bool:
    is_other = tuned["settings"]["method"] == "finetune" != cell["settings"]["method"]
    return is_other and _machine(tuned) == _machine(cell) and on_same_terms(tuned, cell)


def _cost(name: str, cells: list[Saved], tuned: list[Saved]) -> str:
    value = median(cell[name] for cell in cells)
    change = f" ({value / median(cell[name] for cell in tuned) - 1:+.1%})" if tuned else ""
    return f"{value / COSTS[name]:,.0f}{change}"


def _machine(cell: Saved) -> str:
    hardware = cell["hardware"]
    return hardware["gpu"] or f"{hardware['cpu']}, threads: {hardware['threads']}"


def _titles(row: Row) -> tuple[str, str]:
    method, domain, departures = row
    return KNOWN[method].title + (f" ({domain.upper()})" if domain else ""), departures


def _accuracy(cells: list[Saved]) -> str:
    return f"{percent([cell['accuracy'] for cell in cells])} ({len(cells)})" if cells else ""


def _left_to_run(recipe: Recipe, rows: dict[Row, list[Saved]], data: list[str]) -> list[str]:
    missing = [name for name in recipe.data if name not in data]
    missing += [f"`{name}`" for name in recipe.methods if all(row[0] != name for row in rows)]
    return [f"{NOT_RUN[:-1]}: {', '.join(missing)}."] if missing else []


def _on(data: str, cells: list[Saved]) -> list[Saved]:
    return _by("data", cells).get(data, [])


def _by(setting: str, cells: list[Saved]) -> dict[Any, list[Saved]]:
    groups: dict[Any, list[Saved]] = {}
    for cell in cells:
        groups.setdefault(cell["settings"][setting], []).append(cell)
    return dict(sorted(groups.items()))
