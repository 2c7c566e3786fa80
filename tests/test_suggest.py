"""Choosing rows to label, and telling whether the model that they give is better."""

from dataclasses import replace

import numpy as np
import openpyxl
import pytest

import hf_cat
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.selection.choosing import _by_worth
from recipes.tiny import TOPICS, toy_rows

POOL = toy_rows(200, seed=1)
TRUTH = dict(zip(POOL.inputs, POOL.labels, strict=True))


def rows_of(data, labelled):
    labels = data.labels[:labelled] + [None] * (len(data) - labelled)
    return [{"text": x, "label": y} for x, y in zip(data.inputs, labels, strict=True)]


def test_a_filled_sheet_trains_beside_its_file(cli, encoder, save, tmp_path):
    lines = (f"{i},{text},{'chat' if i % 2 else 'mail'}" for i, text in enumerate(POOL.inputs))
    file, sheet = save("\n".join(["id,text,channel", *lines])), tmp_path / "next.xlsx"
    common = ["--labels", ",".join(TOPICS), "--encoder", encoder, "--json"]
    picked = cli("suggest", file, "--count", 20, "-o", sheet, *common).json()["suggestions"]
    assert [POOL.inputs[x["row"] - 2] for x in picked] == [x["text"] for x in picked]
    assert {TRUTH[x["text"]] for x in picked} == set(TOPICS)
    assert [x["picked"] for x in picked if x["prediction"] is None] == ["at random"] * 6

    book = openpyxl.load_workbook(sheet)
    header, *rows = book.active.rows
    assert [x.value for x in header] == [
        "id",
        "text",
        "channel",
        "prediction",
        "score",
        "how_picked",
        "label",
    ]
    [rule] = book.active.data_validations.dataValidation
    assert (str(rule.sqref), [x.value for x in book.worksheets[1]["A"]]) == ("G2:G21", list(TOPICS))
    for row in rows[:-2]:
        row[-1].value = TRUTH[row[1].value]
    book.save(sheet)

    printed = cli("train", file, sheet, "--method", "frozen", "-o", tmp_path / "m", *common).json()
    assert (printed["train_rows"], printed["label_column"]) == (18, "label")
    assert printed["metrics"] == {} and "--random --count 25" in " ".join(printed["notes"])
    again = cli("suggest", file, sheet, "-o", tmp_path / "more.csv", *common).json()["suggestions"]
    assert not {x["text"] for x in again} & {x["text"] for x in picked[:-2]}
    assert (
        (tmp_path / "more.csv")
        .read_text()
        .startswith("id,text,channel,prediction,score,how_picked,label\n")
    )


@pytest.mark.parametrize("task", ["classification", "multi_label"])
def test_chosen_rows_are_the_doubtful_ones_and_no_twins(encoder, task):
    data = toy_rows(260, task, seed=1)
    rows = rows_of(data, 60) + [
        {"text": f"{x}!", "label": None} for x in data.inputs if len(x) > 25
    ]
    picked = hf_cat.suggest(rows, 15, encoder=encoder).suggestions
    texts = {x.text.removesuffix("!") for x in picked} - set(data.inputs[:60])
    assert len(texts) == 15
    model = hf_cat.train(rows, encoder=encoder, method="frozen", use_cnn=False)
    usual = sorted(row["score"] for row in hf_cat.predict(model, data.inputs[60:]))[100]
    scores = sorted(x.score for x in picked if x.score)
    assert scores[len(scores) // 2] < usual


def test_a_small_files_picks_are_among_its_most_doubtful_third():
    first = np.linspace(0.5, 1, 60)
    points, scores = np.random.default_rng(0).normal(size=(60, 4)), np.c_[first, 1 - first]
    config = BertWithDomainCNNConfig(classes=["up", "down"])
    assert max(_by_worth(points, scores, np.array([5, 5]), config, 10, seed=0)[:10]) < 20


def test_a_class_with_no_row_is_looked_for(encoder):
    rows = [x | {"label": None} if x["label"] == "weather" else x for x in rows_of(POOL, 60)]
    labels = {name: " ".join(words) for name, words in TOPICS.items()}
    first = hf_cat.suggest(rows, 2, labels=labels, encoder=encoder).suggestions[0]
    assert TRUTH[first.text] == "weather"


def test_no_class_is_needed_and_few_rows_are_all_there_is(encoder):
    found = hf_cat.suggest(POOL.inputs[:3] * 2, encoder=encoder)
    assert sorted(x.text for x in found.suggestions) == sorted(POOL.inputs[:3])
    assert "Only 3 rows" in found.notes[0]


@pytest.mark.parametrize(
    ("data", "count", "message"),
    [
        (rows_of(POOL, 200), 5, "Every row has a label"),
        (rows_of(toy_rows(40, "regression"), 30), 5, "not for pairs or numbers"),
        (POOL.inputs, 0, "from 1 to 1,000"),
    ],
)
def test_refusals(data, count, message):
    with pytest.raises(hf_cat.CatError, match=message):
        hf_cat.suggest(data, count, encoder="never/loaded")


def test_a_new_model_against_one_that_lacks_a_class(cli, encoder, trained, write_rows, tmp_path):
    two = POOL.select(i for i, label in enumerate(POOL.labels) if label != "weather")
    two = replace(two, labels=[label.upper() for label in two.labels])
    hf_cat.train(write_rows(two), tmp_path / "old", encoder=encoder, method="probe")
    trained().model.save_pretrained(tmp_path / "new")
    test, page = write_rows(toy_rows(90, seed=2), "test.jsonl"), tmp_path / "page.html"
    models = [tmp_path / "new", test, "--against", tmp_path / "old"]
    printed = cli("evaluate", *models, "--json", "--report", page).json()
    against = printed["against"]
    assert against["rows"] == 60 and against["metrics"]["accuracy"] > 0.9
    gain = (len(against["fixed"]) - len(against["broken"])) / 60
    assert against["difference"] == pytest.approx(gain)
    assert against["interval"][0] < gain < against["interval"][1]
    assert set(against["classes"]) == {"food", "sport"}
    assert "leaves out" in page.read_text()
    assert "do not show which model is better" in cli("evaluate", *models).out
