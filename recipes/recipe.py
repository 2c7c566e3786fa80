"""An experiment as its YAML file describes it, and the cells that it is made of."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self

import yaml

from hf_cat.data.labelled import Splits
from hf_cat.data.public import PUBLIC, load_public
from hf_cat.errors import CatError
from hf_cat.training.settings import Settings

ROOT = Path(__file__).parent
SETTINGS = {one.name for one in fields(Settings)} - {
    "method",
    "seed",
    "group_near_duplicates",
    "redact",
}
TOY_SETTINGS = {"max_length": 32, "word_size": 16, "epochs": 1}
NOT_RECIPES = ("accelerate_configs",)


class Cell(NamedTuple):
    """One measurement. The runner calls `measure` unless a cell with these `settings` is saved.

    `settings` must hold all that decides the result, the recipe's own settings included. A cell
    is measured, or skipped, before the next one is asked for.
    """

    settings: dict[str, Any]
    measure: Callable[[], dict[str, Any]]


@dataclass(frozen=True)
class Recipe:
    """It names either `measure` or `cells`, each as module:function."""

    results: str  # a file under the results folder. Recipes that share one share its cells
    # This takes a seed, a data set, a method, a value of each `grid` and the `options`, by name.
    measure: str = ""
    cells: str = ""  # this takes the recipe, and yields its cells
    data: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    seeds: int = 1
    first_seed: int = 1  # for `measure`. The papers' recipes count from 0
    grid: dict[str, list[Any]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)  # fields of `Settings`, for `cells`
    options: dict[str, Any] = field(default_factory=dict)  # anything else that the function reads
    threads: int | None = None  # with 1, runs can share a machine and compare CPU seconds
    needs: list[str] = field(default_factory=list)  # packages that hf_cat does not install
    toy: dict[str, Any] = field(default_factory=dict)  # further overrides for a toy run
    is_toy: bool = False

    @classmethod
    def read(cls, path: Path) -> Self:
        results = f"{path.resolve().parent.name}/{path.stem}.jsonl"
        try:
            return cls(**{"results": results} | yaml.safe_load(path.read_text(encoding="utf-8")))
        except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
            raise CatError(f"Cannot read the recipe {path}: {error}") from error

    def __post_init__(self) -> None:
        if bool(self.measure) == bool(self.cells):
            raise CatError("A recipe names either `measure` or `cells`.")
        if unknown := sorted(self.settings.keys() - (SETTINGS if self.cells else set())):
            raise CatError(f"There is no setting called {unknown[0]!r}.")
        Settings(**self.settings)
        if unknown := sorted(set(self.data) - PUBLIC.keys()):
            raise CatError(f"No public data set {unknown[0]!r}. Choose from: {', '.join(PUBLIC)}.")

    def overridden(self, changes: dict[str, Any]) -> Self:
        """Change `data`, `methods`, `seeds`, any setting, or this recipe's options or grid."""
        own = {k: v for k, v in changes.items() if k in ("data", "methods", "seeds")}
        options = {k: v for k, v in changes.items() if k in self.options}
        grid = {k: v if isinstance(v, list) else [v] for k, v in changes.items() if k in self.grid}
        settings = {k: v for k, v in changes.items() if k not in own | options | grid}
        return replace(
            self,
            **own,
            settings=self.settings | settings,
            options=self.options | options,
            grid=self.grid | grid,
        )

    def as_toy(self, encoder: str) -> Self:
        small: dict[str, Any] = {"data": self.data[:1], "seeds": 1}
        if self.cells or "encoder" in self.options:
            small["encoder"] = encoder
        if self.cells:
            small |= TOY_SETTINGS | {"cache": False}
        return replace(self.overridden(small | self.toy), is_toy=True)

    def load(self, name: str, label: str = "label") -> Splits:
        """A public data set, or in a toy run made-up rows of the same kind."""
        if not self.is_toy:
            return load_public(name, label=label)
        from recipes.tiny import PAIRS, toy_rows

        return Splits(toy_rows(60, PUBLIC[name].labels[label], pairs=name in PAIRS))

    def each_cell(self) -> Iterable[Cell]:
        return resolve_name(self.cells)(self) if self.cells else self._every_combination()

    def _every_combination(self) -> Iterator[Cell]:
        seeds = list(range(self.first_seed, self.first_seed + self.seeds))
        listed: dict[str, list[Any]] = {"seed": seeds, "method": self.methods, "data": self.data}
        axes = {name: values for name, values in (listed | self.grid).items() if values}
        measure = resolve_name(self.measure)
        for values in itertools.product(*axes.values()):
            settings = dict(zip(axes, values, strict=True)) | self.options
            yield Cell(settings, partial(measure, **settings))


def recipe_files() -> list[Path]:
    return sorted(p for p in ROOT.rglob("*.yaml") if p.parent.name not in NOT_RECIPES)
