"""What each method costs. A cell runs in a fresh process, so that it inherits no memory or work."""

import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing import get_context
from typing import Any

import torch

from hf_cat.errors import CatError
from hf_cat.evaluation.trial import Trial
from hf_cat.features.processes import state
from hf_cat.training.settings import Settings
from recipes.beyond_fine_tuning.experiments import measured, methods_and_domains, outcome_of
from recipes.beyond_fine_tuning.methods import identity_of
from recipes.beyond_fine_tuning.splits import paper_splits
from recipes.cells import hardware
from recipes.recipe import Cell, Recipe


def cells(recipe: Recipe) -> Iterator[Cell]:
    if state().num_processes > 1:
        raise CatError("The overhead is that of one process. Launch this recipe with one.")
    methods = list(methods_and_domains(recipe))
    for name, seed, (method, domain) in product(recipe.data, range(recipe.seeds), methods):
        settings = {"data": name, "seed": seed} | identity_of(method, domain, recipe.settings)
        settings["machine"] = hardware()  # another machine's cost is another cell
        yield Cell(settings, partial(_in_fresh_process, recipe, name, seed, method, domain))


def _in_fresh_process(*arguments: Any) -> dict[str, Any]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_cost, *arguments).result()


def _cost(recipe: Recipe, name: str, seed: int, method: str, domain: str | None) -> dict[str, Any]:
    trial = Trial(
        paper_splits(recipe.load(name), seed),
        replace(
            Settings(**recipe.settings, group_near_duplicates=False, redact=False),
            seed=seed,
            cache=False,
        ),
    )
    return measured(outcome_of(trial, method, domain)) | {"peak_bytes": _peak_bytes()}


def _peak_bytes() -> int:
    """Of the GPU's tensors if there is one, and else of the whole process."""
    if state().device.type == "cuda":
        return torch.cuda.max_memory_allocated()
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
