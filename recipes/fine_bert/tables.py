"""Our scores beside the report's, for the README here."""

from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from recipes.cells import Cells
from recipes.fine_bert.data import TASKS
from recipes.fine_bert.final import final_recipe
from recipes.fine_bert.scores import overall
from recipes.fine_bert.systems import SYSTEMS
from recipes.recipe import Recipe
from recipes.tables import markdown, percent

TITLES = {"sst5": "SST-5", "quora": "Quora sample", "stsb": "STS-B"}
SPLITS = ("validation", "test")
QUORA = "The Quora sample is not the report's split, so Quora and Overall compare only roughly."

# The report's table 1. Its iterations are scored on its dev split.
FINAL = {
    "validation": {"sst5": 0.544, "quora": 0.827, "stsb": 0.716, "overall": 0.743},
    "test": {"sst5": 0.517, "quora": 0.828, "stsb": 0.681, "overall": 0.728},
}
ITERATIONS: dict[str, tuple[int, dict[str, float]]] = {
    "concatenation-slow": (1, {"sst5": 0.409, "quora": 0.705, "stsb": 0.234, "overall": 0.577}),
    "concatenation": (2, {"sst5": 0.442, "quora": 0.710, "stsb": 0.345, "overall": 0.608}),
    "k-means": (3, {"sst5": 0.356}),
    "spectral-low-rank": (4, {"sst5": 0.378}),
    "linear": (5, {"sst5": 0.438, "quora": 0.726, "stsb": 0.435, "overall": 0.627}),
    "extra-data": (6, {"stsb": 0.420}),
    "cosine": (7, {"stsb": 0.415}),
    "bilstm": (8, {"sst5": 0.446, "quora": 0.834, "stsb": 0.614, "overall": 0.696}),
    "bilstm-deep": (9, {"sst5": 0.435, "quora": 0.811, "stsb": 0.587}),
    "conv": (10, {"sst5": 0.494, "quora": 0.821, "stsb": 0.717, "overall": 0.725}),
    "conv-stripped": (11, {"stsb": 0.654}),
    "conv-tuned": (12, {"sst5": 0.527, "quora": 0.808}),
    "conv-tuned-stripped": (12, {"stsb": 0.635}),
    "linear-tuned": (13, {"sst5": 0.525}),
    "conv-gradual": (14, {"sst5": 0.515, "quora": 0.709, "stsb": 0.643}),
}

Seeds = dict[int, dict[str, Any]]  # each seed's scores


def final_systems(results: Path) -> list[str]:
    """For each task and set-up, the seed that is best on validation, as the report chooses."""
    rows, best = [], {}
    for task in TASKS:
        recipe, chosen = final_recipe(task), []
        for set_up, systems in _grouped(results, recipe).items():
            if seeds := systems.get(recipe.methods[0], {}).get(task):
                chosen.append(_best(list(seeds.values())))
                typical = percent([scores["test"] for scores in seeds.values()])
                beside = [percent([x]) for s in SPLITS for x in (chosen[-1][s], FINAL[s][task])]
                rows.append([TITLES[task], set_up, len(seeds), *beside, typical])
        if chosen:
            best[task] = _best(chosen)
    if len(best) == len(TASKS):
        ours = {split: {task: best[task][split] for task in TASKS} for split in SPLITS}
        beside = [percent([x]) for s in SPLITS for x in (overall(ours[s]), FINAL[s]["overall"])]
        rows.append(["Overall", "each task's best row on validation", "", *beside, ""])
    scores = ["Validation", "Report's dev", "Test", "Report's test", "Test, all seeds"]
    return [markdown(["Task", "Set-up", "Seeds", *scores], rows), QUORA] if rows else []


def iterations(results: Path) -> list[str]:
    """A table for each set-up, of the means over seeds."""
    recipe = Recipe.read(Path(__file__).parent / "ablations" / "heads.yaml")
    columns = ["System", "Iteration", "Seeds", *TITLES.values(), "Overall"]
    parts = []
    for set_up, systems in _grouped(results, recipe).items():
        rows = [_row(name, systems[name]) for name in SYSTEMS if name in systems]
        parts += [f"Validation / test (the report's dev), with {set_up}:", markdown(columns, rows)]
    return [*parts, QUORA] if parts else []


def _row(name: str, tasks: dict[str, Seeds]) -> list[Any]:
    iteration, reported = ITERATIONS.get(name, ("", {}))
    columns = [
        {task: mean(scores[split] for scores in seeds.values()) for task, seeds in tasks.items()}
        for split in SPLITS
    ]
    validation, test = (x | {"overall": overall(x)} if len(x) == len(TASKS) else x for x in columns)

    def entry(key: str) -> str:
        ours = f"{percent([validation[key]])} / {percent([test[key]])}" if key in test else "–"
        return f"{ours} ({percent([reported[key]])})" if key in reported else ours

    seeds = " or ".join(map(str, sorted(set(map(len, tasks.values())))))
    return [name, iteration, seeds, *map(entry, [*TASKS, "overall"])]


def _best(runs: list[dict[str, Any]]) -> dict[str, Any]:
    return max(runs, key=lambda scores: scores["validation"])


def _grouped(results: Path, recipe: Recipe) -> dict[str, dict[str, dict[str, Seeds]]]:
    """Scores by set-up, system, task and seed. A later cell replaces an earlier one."""
    groups: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for cell in Cells(results / recipe.results):
        how = cell["settings"]
        for task, scores in cell["scores"].items():
            groups[_set_up(how, recipe)][how["system"]][task][how["seed"]] = scores
    return groups


def _set_up(how: dict[str, Any], recipe: Recipe) -> str:
    """The encoder, the training rows, and every other departure from the recipe."""
    settings = dict(how["settings"])
    encoder = Path(settings.pop("encoder")).name
    rows = f"{how['rows']:,} rows" if how["rows"] else "all rows"
    changed = [f"{k}={v}" for k, v in sorted(settings.items()) if recipe.settings.get(k) != v]
    return ", ".join([encoder, rows, *changed])
