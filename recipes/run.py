"""Run the cells of a recipe that are not saved yet, and save each one as it finishes."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib.util import find_spec
from pathlib import Path
from textwrap import shorten
from typing import Annotated, Any
from unittest.mock import patch

import typer
import yaml
from threadpoolctl import threadpool_limits

from hf_cat.cli.printing import note
from hf_cat.errors import CatError
from recipes.cells import RESULTS, Cells, commit
from recipes.recipe import Recipe

MAX_SHOWN_CHARACTERS = 200  # of a result

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command(help=__doc__)
def main(
    recipe: Annotated[Path, typer.Argument(help="A YAML file under recipes/.")],
    encoder: Annotated[str | None, typer.Option(help="A Hub id or folder.")] = None,
    data: Annotated[str | None, typer.Option(help="Data sets, with commas between.")] = None,
    methods: Annotated[str | None, typer.Option(help="Methods, with commas between.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="How many.")] = None,
    epochs: int | None = None,
    patience: int | None = None,
    others: Annotated[
        list[str] | None, typer.Option("--set", help="NAME=VALUE, for any setting or option.")
    ] = None,
    results: Annotated[Path | None, typer.Option(help="Instead of recipes/results.")] = None,
    toy: Annotated[
        bool, typer.Option("--toy", help="A tiny encoder, made-up rows and scratch results.")
    ] = False,
) -> None:
    flags = {"encoder": encoder, "seeds": seeds, "epochs": epochs, "patience": patience}
    changes: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    for name, listed in (("data", data), ("methods", methods)):
        if listed is not None:
            changes[name] = [item.strip() for item in listed.split(",")]
    changes |= dict(map(_assignment, others or []))
    chosen = Recipe.read(recipe)
    if missing := [name for name in chosen.needs if not find_spec(name)]:
        raise CatError(f"This recipe needs {', '.join(missing)}. See recipes/README.md.")
    if not toy:
        run(chosen.overridden(changes), results or RESULTS)
        return
    from hf_cat.features.processes import state
    from recipes.tiny import tiny_encoder, write_toy_data

    if encoder and Path(encoder).is_dir():  # a toy run works in another folder
        changes["encoder"] = str(Path(encoder).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        folder = (results or Path(scratch)).resolve()
        with state().main_process_first():
            small = chosen.as_toy(tiny_encoder(folder / "tiny-encoder")).overridden(changes)
            write_toy_data(folder / "toy-data", small.options.get("sets", small.data))
        with chdir(folder), patch.dict(os.environ, HF_CAT_DATA=str(folder / "toy-data")):
            run(small, folder)


def run(recipe: Recipe, results: Path) -> None:
    from hf_cat.features.processes import from_main, state

    path, measured, skipped = results / recipe.results, 0, 0
    commit()  # now, since the checkout may change during a long run
    with _limited_to(recipe.threads):
        for cell in recipe.each_cell():
            # Read anew each time, since another run may be adding cells. Other machines lack it.
            if from_main(state().is_main_process and cell.settings in Cells(path)):
                skipped += 1
                continue
            note(f"Measuring {json.dumps(cell.settings)}")
            result = cell.measure()
            if state().is_main_process:
                note(shorten(json.dumps(result), MAX_SHOWN_CHARACTERS))
                Cells(path).add(cell.settings, **result, processes=state().num_processes)
            measured += 1
    note(f"Measured {measured} cells, and {skipped} were already in {path}.")


@contextmanager
def _limited_to(threads: int | None) -> Iterator[None]:
    """In this process, and in the commands that a cell starts."""
    import torch

    before = torch.get_num_threads()
    variables = {"OMP_NUM_THREADS": str(threads)} if threads else {}
    torch.set_num_threads(threads or before)
    try:
        with threadpool_limits(threads), patch.dict(os.environ, variables):
            yield
    finally:
        torch.set_num_threads(before)


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise CatError(f"--set takes NAME=VALUE, not {text!r}.")
    try:  # JSON first, because YAML reads 2e-5 as a string
        return name, json.loads(value)
    except ValueError:
        try:
            return name, yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise CatError(f"Cannot read the value in --set {text}.") from error


if __name__ == "__main__":
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        app()
    except CatError as error:
        note(f"Error: {error}")
        sys.exit(2)
