"""Every recipe runs at toy size, and every table of the docs can show what it saved."""

import ast
import os
import shutil
import subprocess

import pytest
from typer.testing import CliRunner

import hf_cat
from recipes import run, tables
from recipes.cells import RESULTS, Cells, commit
from recipes.recipe import ROOT, Recipe, recipe_files


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.mark.usefixtures("few_steps")
@pytest.mark.parametrize("path", recipe_files(), ids=lambda path: str(path.relative_to(ROOT)))
def test_runs_at_toy_size_and_then_has_nothing_left_to_do(path, results, tmp_path):
    for package in Recipe.read(path).needs:
        pytest.importorskip(package)
    if path.parent.name == "labelling" and not shutil.which("chromium"):
        pytest.skip("needs Chromium")

    def launch():
        arguments = [str(path), "--toy", "--results", str(results)]
        ending = CliRunner().invoke(run.app, arguments, catch_exceptions=False)
        assert ending.exit_code == 0, ending.output
        return list(Cells(results / Recipe.read(path).results))

    saved = launch()
    assert saved
    assert {cell["commit"] for cell in saved} == {commit()}
    assert launch() == saved

    for page in tables.all_pages():
        if f"results: recipes.{path.parent.name}." in page.read_text(encoding="utf-8"):
            assert tables.outdated(shutil.copy(page, tmp_path / page.name), results)


def test_every_published_run_names_a_recipe_and_settings_that_exist(tmp_path, monkeypatch):
    python = tmp_path / "python"  # prints its arguments, so that one process can check them all
    python.write_text("#!/bin/sh\nprintf '%s\\t' \"$@\"; echo\n")
    python.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    lines = subprocess.check_output([ROOT / "published.sh"], text=True).splitlines()
    asked = []
    monkeypatch.setattr(run, "run", lambda recipe, _: asked.append(recipe))
    monkeypatch.chdir(ROOT.parent)
    for line in lines:
        run.app(line.strip().split("\t")[2:], standalone_mode=False)
    assert len(asked) == len(lines) > 20


def test_the_docs_show_the_committed_results():
    ending = CliRunner().invoke(tables.app, ["--check"], catch_exceptions=False)
    assert ending.exit_code == 0, ending.output


def test_every_saved_cell_names_a_commit_and_has_a_recipe():
    files = {Recipe.read(path).results for path in recipe_files()}
    for file in RESULTS.rglob("*.jsonl"):
        assert file.relative_to(RESULTS).as_posix() in files
        assert all(cell["commit"].isalnum() for cell in Cells(file)), file


def test_the_products_recipes_use_its_public_names_alone():
    # These three measure inner parts, and the papers' recipes build models of their own.
    inner = {"benchmark/constants.py", "discovery/shares.py", "estimates/measure.py"}
    inner.add("few_labels/peers.py")  # which lends a peer our faster arithmetic
    for path in ROOT.glob("*/*.py"):
        name = path.relative_to(ROOT).as_posix()
        if name in inner or name.startswith(("beyond_fine_tuning", "fine_bert")):
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("hf_cat"):
                assert node.module == "hf_cat", name
                assert {one.name for one in node.names} <= set(hf_cat.__all__)
