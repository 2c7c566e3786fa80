"""The saved cells of the paper's recipes, and the figures that the paper prints."""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from recipes.beyond_fine_tuning.methods import DOMAINS, KNOWN, identity_of
from recipes.cells import Cells
from recipes.recipe import Recipe

HERE = Path(__file__).parent
LEGACY_ENCODERS = ("infersent", "gensen")
GLOVE_SAMPLE = "glove.6B.50d.subset.txt.gz"

Saved = dict[str, Any]
Row = tuple[str, str, str]  # method, domain model, and departures from the recipe


def saved_rows(
    name: str, results: Path, also: tuple[str, ...] = ()
) -> tuple[Recipe, dict[Row, list[Saved]]]:
    """The saved cells of a recipe's methods. Cells of different settings never share a row."""
    recipe = Recipe.read(HERE / f"{name}.yaml")
    rows = defaultdict(list)
    for cell in Cells(results / recipe.results):
        settings = cell["settings"]
        method, domain = settings["method"], settings["domain"]
        if method in (*recipe.methods, *also) and domain in (None, *recipe.options["domains"]):
            expected = identity_of(method, domain, recipe.settings)
            names = sorted(
                (settings.keys() | expected.keys()) - {"data", "seed", "rows", "machine"}
            )
            changed = [n for n in names if settings.get(n) != expected.get(n)]
            departures = "; ".join(_departure(n, settings.get(n)) for n in changed)
            rows[method, domain or "", departures].append(cell)
    order = sorted(rows, key=lambda r: (["", *DOMAINS].index(r[1]), [*KNOWN].index(r[0]), r[2]))
    return recipe, {row: rows[row] for row in order}


def on_same_terms(first: Saved, second: Saved) -> bool:
    """Whether two methods' cells agree on the data, and on every setting that both use."""
    ours, theirs = first["settings"], second["settings"]
    shared = (ours.keys() & theirs.keys()) - {"method", "domain", "seed"}
    return all(ours[name] == theirs[name] for name in shared)


def paper_figures(table: str | None, method: str, domain: str, encoder: str) -> dict[str, str]:
    family = next((name for name in LEGACY_ENCODERS if name in Path(encoder).name.lower()), "bert")
    return printed_figures().get((table, family, method, domain), {})


@cache
def printed_figures() -> dict[tuple[str | None, ...], dict[str, str]]:
    """Each data set's figure, by the paper's table, encoder, method and domain model."""
    with (HERE / "paper_figures.csv").open(encoding="utf-8") as file:
        header, *lines = csv.reader(file)
    return {
        tuple(line[:4]): {k: v for k, v in zip(header[4:], line[4:], strict=True) if v}
        for line in lines
    }


def _departure(name: str, value: Any) -> str:
    if (name, value) == ("word_vectors", "encoder"):
        return "no GloVe"
    if (name, value) == ("word_vectors", GLOVE_SAMPLE):
        return "a sample of GloVe"
    if name == "encoder":
        return Path(value).name
    return f"{name.replace('_', ' ')} {value}"
