import itertools
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

from recipes.cells import Cells
from recipes.estimates.measure import TARGET_PRECISION, Cell
from recipes.tables import markdown

LABELS = {"100": "100 at random", "800": "800 at random", "suggest": "100 from suggest"}
MODELS = {"quick": "Frozen", "auto": "auto"}


def _grouped(results: Path) -> dict[tuple[str, str], dict[str, list[Cell]]]:
    """By model and labels, and then by data set."""
    groups: dict[tuple[str, str], dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in Cells(results / "estimates/draws.jsonl"):
        settings = cell["settings"]
        groups[settings["method"], str(settings["labels"])][settings["data"]].append(cell)
    return {key: groups[key] for key in itertools.product(MODELS, LABELS) if key in groups}


def _share(flags: Iterable[bool]) -> str:
    every = list(flags)
    return f"{sum(every)} of {len(every)}"


def estimates(results: Path) -> str:
    rows = []
    for (model, labels), by_set in _grouped(results).items():
        cells = [cell for own in by_set.values() for cell in own if "estimate" in cell]
        if not cells:
            continue
        bias = {
            data: 100 * mean(errors)
            for data, own in by_set.items()
            if (errors := [x["estimate"] - x["accuracy"] for x in own if "estimate" in x])
        }
        ece = {data: mean(x["ece"] for x in own) for data, own in by_set.items()}
        furthest, worst = max(bias, key=lambda x: abs(bias[x])), max(ece, key=ece.__getitem__)
        rows.append(
            [
                MODELS[model],
                LABELS[labels],
                len(by_set),
                f"{mean(bias.values()):+z.1f}",
                f"{bias[furthest]:+z.1f} ({furthest})",
                _share(x["interval"][0] <= x["accuracy"] <= x["interval"][1] for x in cells),
                f"{mean(ece.values()):.3f}",
                f"{ece[worst]:.3f} ({worst})",
            ]
        )
    header = ["Model", "Labels", "Sets", "Mean bias", "Largest", "The interval covers"]
    return markdown([*header, "Calibration error", "Largest"], rows)


def precision(results: Path) -> str:
    rows = []
    for (model, labels), by_set in _grouped(results).items():
        if cells := [cell for own in by_set.values() for cell in own if "answered" in cell]:
            promised = [cell["precision"] for cell in cells if "precision" in cell]
            rows.append(
                [
                    MODELS[model],
                    LABELS[labels],
                    _share("precision" in cell for cell in cells),
                    _share(value >= TARGET_PRECISION for value in promised),
                    *(f"{mean(x[name] for x in cells):.0%}" for name in ("answered", "hindsight")),
                ]
            )
    header = ["Model", "Labels", "A threshold is saved", "It holds", "Rows answered"]
    return markdown([*header, "At best, in hindsight"], rows)
