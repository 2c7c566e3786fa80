"""The cells of the ablation recipes: a system, on a task, with a seed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from hf_cat.data.labelled import Splits
from hf_cat.data.splits import without_overlap
from hf_cat.errors import CatError
from hf_cat.training.pipeline import start_run, train
from hf_cat.training.run import Run
from hf_cat.training.settings import Settings
from recipes.cells import stopwatch
from recipes.fine_bert.data import EXTRA, TASKS, check_recipe, stripped, task_splits
from recipes.fine_bert.heads import fit_deep_head, fit_linear_head
from recipes.fine_bert.scores import scores_of
from recipes.fine_bert.shared import tune_shared
from recipes.fine_bert.systems import SYSTEMS, System
from recipes.recipe import Cell, Recipe


def cells(recipe: Recipe) -> Iterator[Cell]:
    _check(recipe)
    for name in recipe.methods:
        system = SYSTEMS[name]
        for tasks in [TASKS] if system.shared else [(task,) for task in recipe.data]:
            for seed in range(recipe.seeds):
                cell = {"system": name, "data": tasks, "rows": recipe.options["rows"]}
                cell |= {"seed": seed, "settings": recipe.settings, "definition": asdict(system)}
                settings = Settings(seed=seed, **system.settings | recipe.settings)
                yield Cell(cell, partial(_measure, recipe, system, tasks, settings))


def fit(system: System, tasks: Sequence[Splits], settings: Settings) -> list[Run]:
    """A trained run for each task. There is one task, unless the system is shared."""
    if system.shared:
        runs = [_untrained(splits, settings) for splits in tasks]
        tune_shared(runs)
        return runs
    [splits] = tasks
    if system.hidden_sizes:
        fit_deep_head(run := _untrained(splits, settings), system.hidden_sizes)
    elif settings.method == "frozen" and not settings.learns_pooling:
        fit_linear_head(run := _untrained(splits, settings), system.clusters, system.rank)
    else:
        run = train(splits.train, settings, splits.validation).run
    return [run]


def _measure(
    recipe: Recipe, system: System, tasks: Sequence[str], settings: Settings
) -> dict[str, Any]:
    splits = [task_splits(recipe, task, extra=system.extra_data) for task in tasks]
    splits = list(map(stripped, splits)) if system.stripped else splits
    with stopwatch() as times:
        runs = fit(system, splits, settings)
    return {"scores": dict(zip(tasks, map(scores_of, runs, splits), strict=True)), **times}


def _untrained(splits: Splits, settings: Settings) -> Run:
    """In the shape that `finetune` gives a model: the last layer's vector as it is, and no CNN."""
    assert splits.validation
    validation = without_overlap(splits.validation, splits.train)
    return start_run(splits.train, replace(settings, method="finetune"), validation)


def _check(recipe: Recipe) -> None:
    check_recipe(recipe)
    for name in recipe.methods:
        if name not in SYSTEMS:
            raise CatError(
                f"There is no system called {name!r}. Choose from: {', '.join(SYSTEMS)}."
            )
        if SYSTEMS[name].extra_data and not EXTRA.keys() >= set(recipe.data):
            raise CatError(f"There is extra data only for {' and '.join(EXTRA)}.")
