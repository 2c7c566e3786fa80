import subprocess
import sys

import pytest

from recipes.tiny import toy_rows

SHEET = (
    "id;Subject;Body;Category\n1;Hi;It broke;Bug\n2;Yo;Add this;wish\n3;Eh;Again;Bug\n4;Oh;Hm;\n"
)


def test_json_says_how_the_file_was_read(cli, tmp_path):
    (tmp_path / "in.csv").write_text(SHEET)
    flags = ["--text-column", "subject", "--text-column", "body", "--json"]
    expected = {
        "rows": 3,
        "unlabelled": 1,
        "task": "classification",
        "text_column": ["Subject", "Body"],
        "label_column": "Category",
        "labels": {"Bug": 2, "wish": 1},
        "dropped": {},
    }
    assert cli("inspect", tmp_path / "in.csv", *flags).json().items() >= expected.items()


@pytest.mark.parametrize(
    ("task", "pairs", "expected"),
    [
        ("classification", False, "12 rows (classification, 3 classes)"),
        ("multi_label", False, "12 rows (multi-label, 3 classes)"),
        ("regression", True, "Paired with: text_pair\nLabel: label, from 1 to 4.5"),
    ],
)
def test_the_summary_names_the_task(cli, write_rows, task, pairs, expected):
    assert expected in cli("inspect", write_rows(toy_rows(12, task, pairs=pairs))).out


@pytest.mark.parametrize(
    ("header", "end", "label"), [("id,text", "", None), ("id,text,label", ",", "label")]
)
def test_a_file_with_no_labels(cli, tmp_path, header, end, label):
    path = tmp_path / "in.csv"
    path.write_text(f"{header}\n1,It broke again{end}\n2,Please add this{end}\n")
    expected = {"rows": 0, "unlabelled": 2, "task": None, "label_column": label, "labels": {}}
    assert cli("inspect", path, "--json").json().items() >= expected.items()
    assert "It broke again" in cli("inspect", path).out


def test_blank_settles_what_an_empty_label_means(cli, tmp_path):
    (tmp_path / "in.csv").write_text(SHEET)
    result = cli("inspect", tmp_path / "in.csv", "--text-column", 3, "--blank", "none", "--json")
    assert result.json().items() >= {"rows": 4, "unlabelled": 0, "task": "multi_label"}.items()


def test_texts_and_labels_cannot_steer_the_terminal(cli, write_rows):
    data = toy_rows(3)
    data.inputs[0], data.labels[0] = "[/red] \x1b[2J hello", "[bold]x\x07"
    out = cli("inspect", write_rows(data)).out
    assert "[/red]" in out
    assert "[bold]x" in out
    assert not {"\x1b", "\x07"} & set(out)


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["inspect", "rows.jsonl"]])
def test_needs_no_heavy_library(write_rows, tmp_path, arguments):
    write_rows(toy_rows(6))
    command = [sys.executable, "-X", "importtime", "-m", "hf_cat", *arguments]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "datasets", "sklearn"}
