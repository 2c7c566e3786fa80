import csv
import io
import json

import numpy as np
import openpyxl
import pyarrow.parquet
import pytest

from hf_cat.inference.torch_backend import torch_predictor
from recipes.tiny import TOPICS

CLEAR = [" ".join(words) for words in TOPICS.values()]


def write_csv(path, rows):
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return path


def read_back(path):
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream) if path.suffix == ".csv" else map(json.loads, stream))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_keeps_every_row_and_column_in_order(cli, saved, trained, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("hf_cat.inference.predictions.CHUNK", 2)
    texts = [CLEAR[2], "", CLEAR[0], 'a "goal",\ntennis coach', CLEAR[2]]
    given = [[f"00{i}", text, "mine"] for i, text in enumerate(texts)]
    source = write_csv(tmp_path / "in.csv", [["id", "text", "score"], *given])
    output = tmp_path / f"out{suffix}"
    assert cli("predict", saved(), source, "--output", output, "--json").json()["rows"] == 5

    rows = read_back(output)
    assert list(rows[0]) == ["id", "text", "score", "prediction", "score_2"]
    assert [[row["id"], row["text"] or "", row["score"]] for row in rows] == given
    assert not rows.pop(1)["prediction"]
    scores = torch_predictor(trained().model).scores(list(filter(None, texts)))
    assert [row["prediction"] for row in rows] == [list(TOPICS)[i] for i in scores.argmax(1)]
    np.testing.assert_allclose([float(row["score_2"]) for row in rows], scores.max(1), atol=1e-5)


def test_an_existing_file_needs_overwrite(cli, saved, tmp_path):
    source = write_csv(tmp_path / "in.csv", [["text"], [CLEAR[0]], ["=1+1 goal"]])
    output = write_csv(tmp_path / "out.csv", [["earlier"]])
    arguments = ["predict", saved(), source, "--output", output]
    assert "--overwrite" in cli(*arguments, code=2).err
    cli(*arguments, "--overwrite")
    assert [row["text"] for row in read_back(output)] == [CLEAR[0], "'=1+1 goal"]


def test_streams_from_stdin_to_stdout(cli, saved, monkeypatch):
    lines = "".join(json.dumps({"text": text}) + "\n" for text in CLEAR)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
    out = cli("predict", saved(), "-").out
    assert [json.loads(line)["prediction"] for line in out.splitlines()] == list(TOPICS)


def test_typed_texts_stay_text(cli, saved):
    out = cli(
        "predict", saved(), "--text", "[bold]pizza soup\x1b[2J \udcff", "--text", CLEAR[1]
    ).out
    assert "[bold]pizza" in out
    assert "sport" in out
    assert "\x1b" not in out


def test_top_k_adds_the_runners_up(cli, saved):
    row = cli("predict", saved(), "--text", CLEAR[1], "--top-k", 9, "--json").json()
    assert row["prediction"] == "sport"
    assert {row["choice_2"], row["choice_3"]} == {"food", "weather"}
    assert row["score"] > row["choice_2_score"] >= row["choice_3_score"]
    assert row["score"] + row["choice_2_score"] + row["choice_3_score"] == pytest.approx(1)


def test_min_confidence_leaves_doubtful_rows_undecided(cli, saved, trained, tmp_path):
    texts = [CLEAR[0], "soup goal rain"]
    between = torch_predictor(trained().model).scores(texts).max(1).mean()
    source = write_csv(tmp_path / "in.csv", [["text"], *zip(texts)])
    flags = ["--output", tmp_path / "out.jsonl", "--min-confidence", between]
    assert "1 of them undecided" in cli("predict", saved(), source, *flags).out
    sure, doubtful = read_back(tmp_path / "out.jsonl")
    assert (sure["prediction"], doubtful["prediction"]) == ("food", None)
    assert 0 < doubtful["score"] < between


def test_multi_label_answers_are_lists(cli, saved):
    flags = ["--text", "pizza soup and rain storm", "--top-k", 3, "--json"]
    row = cli("predict", saved("multi_label"), *flags).json()
    assert row["prediction"] == ["food", "weather"]
    assert row["top_labels"][2] == "sport"
    assert row["score"] == pytest.approx(
        np.prod(row["top_scores"][:2]) * (1 - row["top_scores"][2])
    )


def test_regression_answers_are_in_the_labels_units(cli, saved):
    flags = ["predict", saved("regression"), "--text", "we saw the tennis coach today"]
    assert cli(*flags, "--json").json()["prediction"] == pytest.approx(1250, abs=125)
    assert "predicts a number" in cli(*flags, "--top-k", 2, code=2).err


def test_pairs_from_a_file_or_typed(cli, saved, tmp_path):
    model = saved(pairs=True)
    source = write_csv(tmp_path / "in.csv", [["sentence1", "sentence2"], CLEAR[:2], [CLEAR[0], ""]])
    from_file, _ = map(json.loads, cli("predict", model, source).out.splitlines())
    typed = cli("predict", model, "--text", CLEAR[1], "--text-pair", CLEAR[0], "--json").json()
    assert typed["prediction"] == from_file["prediction"]
    assert typed["score"] == pytest.approx(from_file["score"], abs=1e-5)
    assert "takes pairs" in cli("predict", model, "--text", "alone", code=2).err
