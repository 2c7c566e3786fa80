"""The report's final systems, which are settings of the ordinary model, trained by `train`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hf_cat.data.corpus import Corpus
from hf_cat.files.atomic import check_output
from hf_cat.hub.checkpoint import save_checkpoint
from hf_cat.training.pipeline import train
from hf_cat.training.settings import Settings
from recipes.cells import stopwatch
from recipes.fine_bert.data import check_recipe, task_splits
from recipes.fine_bert.scores import Fitted, scores_of
from recipes.recipe import Cell, Recipe


def final_recipe(task: str) -> Recipe:
    return Recipe.read(Path(__file__).with_name(f"{task}.yaml"))


def cells(recipe: Recipe) -> Iterator[Cell]:
    check_recipe(recipe)
    output = recipe.options["output"]
    for task in recipe.data:
        for method in recipe.methods:
            for seed in range(recipe.seeds):
                cell = {"system": method, "data": [task], "rows": recipe.options["rows"]}
                cell |= {"seed": seed, "settings": recipe.settings}
                folder = None
                if output is not None:  # or a saved score would stand in for the checkpoint
                    cell["output"], folder = output, Path(str(output), f"{task}-{method}-{seed}")
                settings = Settings(
                    method, seed=seed, group_near_duplicates=False, redact=False, **recipe.settings
                )
                yield Cell(cell, partial(_measure, recipe, task, settings, folder))


def seed_cells(recipe: Recipe) -> Iterator[Cell]:
    """The cells of each task's own recipe, so that a seed which has run there is not run again."""
    check_recipe(recipe)
    changes = recipe.settings | recipe.options | {"seeds": recipe.seeds}
    for task in recipe.data:
        yield from cells(replace(final_recipe(task).overridden(changes), is_toy=recipe.is_toy))


def _measure(recipe: Recipe, task: str, settings: Settings, folder: Path | None) -> dict[str, Any]:
    if folder:
        check_output(folder, overwrite=True, folder=True)
    splits = task_splits(recipe, task)
    with stopwatch() as times:
        model, _, result = train(Corpus(splits.train, splits.validation), settings)
    if folder:
        save_checkpoint(model, folder)
    return {"scores": {task: scores_of(Fitted.of(model, result.fit), splits)}, **times}
