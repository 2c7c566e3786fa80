import shutil

import pytest
from typer.testing import CliRunner

from hf_cat.data.labelled import Splits
from hf_cat.errors import CatError
from hf_cat.training.settings import Settings
from recipes import run, tables
from recipes.beyond_fine_tuning import claims, experiments
from recipes.beyond_fine_tuning import tables as paper_tables
from recipes.beyond_fine_tuning.word_vectors import excerpt
from recipes.cells import RESULTS, Cells
from recipes.recipe import ROOT, Recipe
from recipes.tiny import WORDS, toy_rows
from tests.helpers import untrained

PAPER = ROOT / "beyond_fine_tuning"


def launch(recipe, *flags):
    return CliRunner().invoke(run.app, list(map(str, [recipe, *flags])), catch_exceptions=False)


def save(results, name, measure, **changes):
    """Save a recipe's real cells, with made-up measurements."""
    recipe = Recipe.read(PAPER / f"{name}.yaml").overridden({"word_vectors": "encoder"} | changes)
    cells = Cells(results / recipe.results)
    for cell in recipe.each_cell():
        if cell.settings not in cells:
            cells.add(cell.settings, **measure(cell.settings))


@pytest.fixture(autouse=True)
def made_up_data(monkeypatch):
    monkeypatch.setattr("recipes.recipe.load_public", lambda name, label: Splits(toy_rows(300)))


def test_an_interrupted_run_keeps_its_cells_and_resumes(monkeypatch, tmp_path):
    measured = []

    def measure(trial, method, domain):
        measured.append((trial.settings.seed, method))
        if len(measured) == 3:
            raise RuntimeError("power cut")
        return {}

    monkeypatch.setattr(experiments, "_accuracy", measure)
    flags = ["--data", "mr", "--methods", "probe,finetune", "--seeds", 2, "--results", tmp_path]
    with pytest.raises(RuntimeError):
        launch(PAPER / "table3.yaml", *flags)
    launch(PAPER / "table3.yaml", *flags)
    assert measured == [(0, "probe"), (0, "finetune"), (1, "probe"), (1, "probe"), (1, "finetune")]

    measured[:] = [None] * 3
    launch(PAPER / "table6.yaml", *flags, "--patience", 2)  # which a frozen method ignores
    assert measured[3:] == [(0, "finetune"), (1, "finetune")]


def test_a_recipe_that_names_a_function_measures_every_combination(tmp_path):
    recipe = tmp_path / "topic" / "echo.yaml"
    recipe.parent.mkdir()
    recipe.write_text(
        "{measure: builtins:dict, data: [mr], seeds: 2, grid: {rows: [5]}, options: {size: few}}"
    )
    launch(recipe, "--set", "rows=[10, 20]", "--results", tmp_path)
    cells = list(Cells(tmp_path / "topic/echo.jsonl"))
    assert [(x["seed"], x["rows"]) for x in cells] == [(1, 10), (1, 20), (2, 10), (2, 20)]
    assert cells[0]["settings"] == {"seed": 1, "data": "mr", "rows": 10, "size": "few"}
    with pytest.raises(CatError, match="no setting called 'epochs'"):
        launch(recipe, "--epochs", 3, "--results", tmp_path)


def test_two_runs_that_share_a_file_lose_no_cell(tmp_path):
    one, other = Cells(tmp_path / "cells.jsonl"), Cells(tmp_path / "cells.jsonl")
    one.add({"seed": 1})
    other.add({"seed": 2})
    assert [cell["settings"]["seed"] for cell in Cells(one.path)] == [1, 2]


def test_flags_reach_training_and_the_saved_cell(monkeypatch, tmp_path):
    monkeypatch.setattr(experiments, "_accuracy", lambda trial, *_: {"ran": vars(trial.settings)})
    flags = ["--encoder", "small", "--epochs", 3, "--patience", 2, "--set", "learning_rate=5e-4"]
    flags += ["--data", "trec", "--methods", "lora", "--seeds", 1, "--results", tmp_path]
    launch(PAPER / "table3.yaml", *flags)
    (cell,) = Cells(tmp_path / "beyond_fine_tuning/small.jsonl")
    expected = {"encoder": "small", "epochs": 3, "patience": 2, "learning_rate": 5e-4}
    assert expected.items() <= cell["ran"].items()
    assert expected.items() <= cell["settings"].items()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--methods", "svm"], "Give a list of: probe"),
        (["--data", "nowhere"], "No public data set"),
        (["--set", "epoch=3"], "no setting called 'epoch'"),
        (["--set", "epochs"], "NAME=VALUE"),
        (["--set", "domains=cnn-r"], "Give a list of: cnn-r"),
        (["--epochs", 0], "positive"),
    ],
)
def test_bad_flags_get_one_message(flags, message, tmp_path):
    with pytest.raises(CatError, match=message):
        launch(PAPER / "table3.yaml", *flags, "--results", tmp_path)


def test_a_table_keeps_other_settings_apart_and_says_what_is_missing(tmp_path):
    few = {"data": ["yelp"], "methods": ["joint"], "domains": ["cnn-r"], "seeds": 2}
    save(tmp_path, "table2", lambda cell: {"accuracy": 0.8 + 0.1 * cell["seed"]}, **few)
    save(tmp_path, "table2", lambda cell: {"accuracy": 0.5}, **few, encoder="a/mini", epochs=3)
    table, missing = paper_tables.table2(tmp_path)
    assert table.splitlines()[2:] == [
        "| Concatenated, joint (CNN-R) |  | 85.0 ± 7.1 (2) | 96.2 |",
        "| Concatenated, joint (CNN-R) | mini; epochs 3 | 50.0 ± 0.0 (2) | 96.2 |",
    ]
    assert missing.startswith("Not run yet: amazon, imdb, `probe`")


def test_a_claim_pairs_cells_of_one_split_and_set_up(tmp_path):
    def score(cell):
        joint = [0.94, 0.90, 0.89][cell["seed"]] if cell["domain"] == "cnn-ns" else 0
        return {"accuracy": joint if cell["method"] == "joint" else 0.9}

    both = {"data": ["yelp"], "methods": ["finetune", "frozen", "joint"], "seeds": 3}
    save(tmp_path, "table2", score, **both)
    save(tmp_path, "table2", score, **both | {"methods": ["finetune"]}, epochs=3)
    vectors = "no GloVe"
    assert claims.gaps(tmp_path).splitlines()[2:] == [
        f"| joint less finetune | yelp | {vectors} | +1.0 ± 1.5 | 1, 1, 1 | +6.6 |",
        f"| joint less frozen | yelp | {vectors} | +1.0 ± 1.5 | 1, 1, 1 | +0.0 |",
        f"| frozen less finetune | yelp | {vectors} | +0.0 ± 0.0 | 0, 3, 0 | +6.6 |",
        f"| frozen less finetune | yelp | epochs 3; {vectors} | +0.0 ± 0.0 | 0, 3, 0 | +6.6 |",
    ]


def test_overhead_is_against_fine_tuning_on_the_same_terms(tmp_path):
    def cost(cell):
        seconds = {"finetune": 100, "joint": 109}[cell["method"]]
        return {"seconds": seconds, "peak_bytes": 2**30, "trained_parameters": 1000}

    save(tmp_path, "overhead", cost, data=["mr"], methods=["finetune", "joint"])
    save(tmp_path, "overhead", cost, data=["mr"], methods=["joint"], epochs=3)
    tuned, *joint = paper_tables.overhead(tmp_path).splitlines()[2:]
    assert "%" not in tuned
    assert {("epochs 3" in line, "109 (+9.0%)" in line) for line in joint} == {
        (False, True),
        (True, False),
    }


def test_check_fails_on_a_stale_table_or_plot_and_writes_nothing(tmp_path):
    page, image = tmp_path / "page.md", tmp_path / "figures/figure1-mr.png"
    marker = "<!-- results: recipes.beyond_fine_tuning.tables:figure1 -->\n<!-- /results -->"
    page.write_text(f"Before\n{marker}\nAfter\n")
    few = {"methods": ["frozen"], "sizes": [20, 200]}

    def status(*flags):
        arguments = [str(page), "--results", str(tmp_path), *flags]
        return CliRunner().invoke(tables.app, arguments, catch_exceptions=False).exit_code

    save(tmp_path, "figure1", lambda cell: {"accuracy": cell["rows"] / 250}, **few, seeds=1)
    assert (status("--check"), image.exists()) == (1, False)
    assert (status(), status("--check")) == (0, 0)
    text = page.read_text(encoding="utf-8")
    assert text.startswith("Before\n") and text.endswith("\nAfter\n") and "80.0 (1)" in text

    old = shutil.copy(image, tmp_path / "old.png")
    save(tmp_path, "figure1", lambda cell: {"accuracy": 0.5}, **few, seeds=2)
    assert (status("--check"), status(), status("--check")) == (1, 0, 0)
    shutil.copy(old, image)
    assert status("--check") == 1


def test_an_excerpt_of_word_vectors_builds_the_same_model(encoder, tmp_path, monkeypatch):
    for module in ("hf_cat.training.building", "recipes.beyond_fine_tuning.word_vectors"):
        monkeypatch.setattr(f"{module}.FREQUENT_GLOVE_WORDS", 1)
    whole, rows = tmp_path / "whole.txt", toy_rows(30)
    words = ["first", "unused", *WORDS]
    whole.write_text("".join(f"{word} {i / 7} {-i / 3}\n" for i, word in enumerate(words)))
    short = excerpt(str(whole), Splits(rows), tmp_path)
    first, second = (
        untrained(rows, Settings("cnn", encoder, word_vectors=source)).model.cnn.words.weight
        for source in (str(whole), short)
    )
    assert first.equal(second)
    assert "unused" not in (tmp_path / short).read_text()


def test_the_saved_probe_is_within_three_points_of_the_papers():
    wanted = {"data": "amazon", "method": "probe", "encoder": "google-bert/bert-base-uncased"}
    saved = Cells(RESULTS / "beyond_fine_tuning/very_small.jsonl")
    scores = [cell["accuracy"] for cell in saved if wanted.items() <= cell["settings"].items()]
    assert len(scores) >= 3
    assert sum(scores) / len(scores) == pytest.approx(0.931, abs=0.03)
