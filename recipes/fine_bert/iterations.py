"""The cells of the ablation recipes: a system, on a task, with a seed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Splits, without_overlap
from hf_cat.errors import CatError
from hf_cat.training.job import Job
from hf_cat.training.pipeline import train
from hf_cat.training.preparing import prepare_job
from hf_cat.training.settings import Settings
from recipes.cells import stopwatch
from recipes.fine_bert.data import EXTRA, TASKS, check_recipe, stripped, task_splits
from recipes.fine_bert.heads import fit_deep_head, fit_linear_head
from recipes.fine_bert.scores import Fitted, scores_of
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
                settings = Settings(
                    seed=seed,
                    group_near_duplicates=False,
                    redact=False,
                    **system.settings | recipe.settings,
                )
                yield Cell(cell, partial(_measure, recipe, system, tasks, settings))


def fit(system: System, tasks: Sequence[Splits], settings: Settings) -> list[Fitted]:
    """A trained model for each task. There is one task, unless the system is shared."""
    if system.shared:
        jobs = [_untrained(splits, settings) for splits in tasks]
        best_epoch = tune_shared(jobs)
        return [Fitted(job.model, best_epoch) for job in jobs]
    [splits] = tasks
    if system.hidden_sizes:
        job = _untrained(splits, settings)
        return [Fitted(job.model, fit_deep_head(job, system.hidden_sizes))]
    if settings.method == "frozen" and not settings.learns_pooling:
        job = _untrained(splits, settings)
        return [Fitted(job.model, fit_linear_head(job, system.clusters, system.rank))]
    model, _, result = train(Corpus(splits.train, splits.validation), settings)
    return [Fitted.of(model, result.fit)]


def _measure(
    recipe: Recipe, system: System, tasks: Sequence[str], settings: Settings
) -> dict[str, Any]:
    splits = [task_splits(recipe, task, extra=system.extra_data) for task in tasks]
    splits = list(map(stripped, splits)) if system.stripped else splits
    with stopwatch() as times:
        models = fit(system, splits, settings)
    return {"scores": dict(zip(tasks, map(scores_of, models, splits), strict=True)), **times}


def _untrained(splits: Splits, settings: Settings) -> Job:
    """In the shape that `finetune` gives a model: the last layer's vector as it is, and no CNN."""
    assert splits.validation
    validation = without_overlap(splits.validation, splits.train)
    return prepare_job(Corpus(splits.train, validation), replace(settings, method="finetune"))


def _check(recipe: Recipe) -> None:
    check_recipe(recipe)
    for name in recipe.methods:
        if name not in SYSTEMS:
            raise CatError(
                f"There is no system called {name!r}. Choose from: {', '.join(SYSTEMS)}."
            )
        if SYSTEMS[name].extra_data and not EXTRA.keys() >= set(recipe.data):
            raise CatError(f"There is extra data only for {' and '.join(EXTRA)}.")
