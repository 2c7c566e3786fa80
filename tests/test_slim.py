"""The install without torch. `make test-slim` makes one with the Dockerfile's command."""

import csv
import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path
from urllib.request import Request, urlopen

import pandas as pd
import pytest

import hf_cat
from recipes.tables import REPOSITORY
from recipes.tiny import toy_rows

ENVIRONMENT = os.environ.get("HF_CAT_SLIM")
needs_install = pytest.mark.skipif(not ENVIRONMENT, reason="`make test-slim` runs this")


def project(folder):
    return tomllib.loads((REPOSITORY / folder / "pyproject.toml").read_text())["project"]


def command(*arguments):
    return [Path(ENVIRONMENT, "bin/hf-cat"), *arguments]


def run(*arguments):
    return json.loads(subprocess.check_output(command(*arguments, "--json")))


@pytest.fixture
def rows(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    hf_cat.export(trained(), "served")
    rows = toy_rows(200, seed=4)
    pd.DataFrame({"text": rows.inputs}).to_csv("inbox.csv", index=False)
    return rows


def test_it_is_the_same_package_with_fewer_dependencies():
    slim, full = project("slim"), project(".")
    assert [x for x in slim if slim[x] != full[x]] == [
        "description",
        "dependencies",
        "optional-dependencies",
    ]
    assert set(slim["dependencies"]) < {
        *full["dependencies"],
        *full["optional-dependencies"]["onnx"],
    }


@needs_install
def test_it_takes_under_400_megabytes():
    files = (x for x in Path(ENVIRONMENT).rglob("*") if not x.is_symlink())
    assert sum(file.stat().st_size for file in files) < 400e6


@needs_install
def test_it_predicts_and_counts(rows):
    Path("logs").mkdir()
    shutil.copy("inbox.csv", "logs")
    assert run("predict", "served", "inbox.csv", "-o", "answers.xlsx")["rows"] == 200
    assert run("predict", "served", "logs", "-o", "answers")["rows"] == 200
    sample = [(*row, "at random") for row in zip(rows.inputs, rows.labels, strict=True)][::4]
    with Path("random.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label", "how_picked"), *sample])
    counted = run("count", "served", "inbox.csv", "random.csv")
    assert counted["shares"]["food"]["share"] == pytest.approx(1 / 3, abs=0.05)


@needs_install
def test_it_serves(rows):
    arguments = command("serve", "served", "--port", "0", "--json")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            request = Request(url, json.dumps({"inputs": rows.inputs[0]}).encode())
            assert json.load(urlopen(request))[0][0]["label"] == rows.labels[0]
            assert b"hf_cat_texts_total 1" in urlopen(url + "/metrics").read()
        finally:
            server.terminate()


@needs_install
def test_anything_else_names_the_full_install(rows, trained):
    trained().model.save_pretrained("checkpoint")
    for line in (
        "train inbox.csv --labels a,b -o new",
        "predict checkpoint inbox.csv",
        "count served inbox.csv --report page.html",
    ):
        refused = subprocess.run(command(*line.split()), capture_output=True, text=True)
        assert refused.returncode == 2 and "pip install ." in refused.stderr, refused.stderr
