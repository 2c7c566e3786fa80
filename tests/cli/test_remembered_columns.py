"""A saved model reads later files by the columns that it trained on."""

import csv
from pathlib import Path

import pytest

from recipes.tiny import toy_rows

INPUTS = Path(__file__).parents[1] / "inputs"


@pytest.fixture
def train(cli, encoder, tmp_path):
    def run(name, *flags):
        options = [
            "--encoder",
            encoder,
            "--method",
            "probe",
            "--output",
            tmp_path / "model",
            "--json",
        ]
        return cli("train", INPUTS / name, *options, *flags)

    return run


def test_train_names_its_columns_and_evaluate_reads_them(cli, train, tmp_path):
    result = train("label_column_forgotten_train.csv", "--label-column", "team")
    assert "labels from 'team'" in result.err and result.json()["label_column"] == "team"
    scored = cli(
        "evaluate", tmp_path / "model", INPUTS / "label_column_forgotten_test.csv", "--json"
    ).json()
    assert (
        scored["unseen_labels"] == []
        and scored["classes"].keys() == result.json()["classes"].keys()
    )


def test_a_regression_is_not_scored_against_its_own_answers(cli, train, tmp_path):
    train("regression_train.csv")
    model, answers = tmp_path / "model", tmp_path / "answers.csv"
    cli("predict", model, INPUTS / "regression_train.csv", "--output", answers)
    original, again = (
        cli("evaluate", model, x, "--json").json()
        for x in (INPUTS / "regression_train.csv", answers)
    )
    assert again["metrics"] == original["metrics"] and again["metrics"]["mae"] > 0


def test_a_missing_text_column_is_an_error(cli, train, tmp_path):
    result = train("joined_train.csv", "--text-column", "subject", "--text-column", "body")
    assert result.json()["text_column"] == ["subject", "body"]
    assert (
        "'body'"
        in cli("predict", tmp_path / "model", INPUTS / "joined_body_missing.csv", code=2).err
    )
    assert (
        "Its columns"
        in cli("predict", tmp_path / "model", INPUTS / "predict_no_text_column.csv", code=2).err
    )


def test_an_empty_text_gets_no_prediction(cli, saved, tmp_path):
    (tmp_path / "new.csv").write_text("id,text\n1,the pizza soup bread\n2,\n3,  \n")
    printed = cli(
        "predict", saved(), tmp_path / "new.csv", "-o", tmp_path / "out.csv", "--json"
    ).json()
    assert (printed["rows"], printed["undecided"]) == (3, 2)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["prediction"], bool(row["score"])) for row in rows] == [
        ("food", True),
        ("", False),
        ("", False),
    ]


def test_an_audit_keeps_the_id_columns(cli, encoder, tmp_path):
    rows = toy_rows(30)
    lines = [
        f"T-{i},{x},{y}" for i, (x, y) in enumerate(zip(rows.inputs, rows.labels, strict=True))
    ]
    (tmp_path / "rows.csv").write_text(
        "\n".join(["ticket_id,text,label", *lines, lines[0].replace("T-0", "T-99")])
    )
    cli("audit", tmp_path / "rows.csv", "--encoder", encoder, "--output", tmp_path / "found.csv")
    found = csv.DictReader((tmp_path / "found.csv").read_text().splitlines())
    assert [row["ticket_id"] for row in found if row["problem"] == "duplicate"] == ["T-0", "T-99"]
