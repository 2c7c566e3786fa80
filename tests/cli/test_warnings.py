"""What a user must be told about a score or a prediction."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hf_cat
from hf_cat import CatClassifier
from hf_cat.estimation.scored import Scored
from hf_cat.features.sequences import Sequences
from hf_cat.inference.tokenization import tokenize
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.settings import Settings
from recipes.tiny import TOPICS, toy_rows
from tests.helpers import untrained

LONG = Path(__file__).parents[1] / "inputs/long_to_score.csv"
NO_BETTER = "This model is no better than the majority class"


def test_no_better_than_the_majority_class_comes_first(cli, encoder, write_rows, tmp_path):
    rows = toy_rows(30)
    wrong = write_rows(replace(rows, labels=[*rows.labels[1:], "food"]), "wrong.jsonl")
    model, page = tmp_path / "model", tmp_path / "page.html"
    flags = ["--encoder", encoder, "--method", "probe", "--test", wrong, "-o", model]
    for out in (
        cli("train", write_rows(rows), *flags).out,
        cli("evaluate", model, wrong, "--report", page).out,
    ):
        assert out.startswith(NO_BETTER) and out.count(NO_BETTER) == 1
    for html in (page.read_text("utf-8"), (model / "report.html").read_text("utf-8")):
        assert html.count(NO_BETTER) == 1 and html.index(NO_BETTER) < html.index("of rows right")
    printed = cli("train", write_rows(rows), *flags, "--overwrite", "--json").json()
    assert printed["notes"][0].startswith(NO_BETTER)
    assert "no better" not in cli("evaluate", model, write_rows(rows)).out


@pytest.mark.parametrize("task", ["multi_label", "regression"])
def test_other_tasks_have_a_baseline_too(task):
    constant = Scored(toy_rows(30, task), np.ones((30, 1)), ["LABEL_0"])
    if task == "multi_label":
        constant = Scored(constant.data, np.ones((30, 3)), list(TOPICS), [0.5] * 3)
    assert constant.notes[0].startswith("This model is no better than always answering")
    assert replace(constant, scores=constant.truth).notes == []


def test_every_door_says_that_texts_were_cut(cli, saved, encoder, write_rows, tmp_path, caplog):
    model, export, said = saved(max_length=32), tmp_path / "export", "4 of 4 rows exceed 32 tokens"
    hf_cat.export(model, export)
    for folder in (model, export):
        assert said in cli("evaluate", folder, LONG).out
        assert said in cli("predict", folder, LONG).err
        assert "exceed" not in cli("predict", folder, "--text", "soup").err
    options = {"encoder": encoder, "method": "probe", "max_length": 32, "test": LONG}
    assert said in " ".join(hf_cat.train(write_rows(toy_rows(12)), **options).result.notes)
    CatClassifier.from_pretrained(model).predict(["soup " * 40, "soup"])
    assert "1 of 2 rows exceed 32 tokens" in caplog.text


@pytest.mark.parametrize("pairs", [None, "separate", "together"])
def test_rows_count_as_cut_as_they_do_in_training(encoder, pairs):
    settings = Settings("frozen", encoder, max_length=32, pair_encoding=pairs or "separate")
    model = untrained(toy_rows(12, pairs=bool(pairs)), settings).model
    texts = [" ".join(["soup"] * words) for words in (1, 14, 15, 28, 29, 30, 31, 200)]
    inputs = [(one, other) for one in texts for other in texts] if pairs else texts
    cut = Sequences.of(tokenize(inputs, model.tokenizer, model.config), model.config).inputs_cut
    assert 0 < cut == torch_predictor(model).scores_and_cut(inputs)[1].rows_cut < len(inputs)
