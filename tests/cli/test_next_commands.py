"""A command that is printed works when it is pasted into a shell."""

import csv
import json
import shlex
import shutil
from pathlib import Path

import openpyxl
import pytest

from recipes.tiny import toy_rows

INPUTS = Path(__file__).parents[1] / "inputs"
POOL = toy_rows(30, seed=1)
TRUTH = {f"{text} café": label for text, label in zip(POOL.inputs, POOL.labels, strict=True)}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed_command(out):
    [line] = (line for line in out.splitlines() if line.startswith("  hf-cat "))
    return shlex.split(line)[1:]


def test_a_multi_label_sheet_trains_a_multi_label_model(cli, encoder, save):
    save("\n".join(["text", *TRUTH]), "-it's a $pool.csv")
    Path("model").mkdir()
    flags = ["--task", "multi_label", "--encoder", encoder, "--max-length", 40, "--no-cache"]
    out = cli("suggest", *flags, "--count", 2, "-o", "my sheet.csv", "--", "-it's a $pool.csv").out
    shutil.copy(INPUTS / "filled_multi_label.csv", "my sheet.csv")
    command = printed_command(out)
    assert set(map(str, flags)) <= set(command)
    result = cli(*command, "--json").json()
    assert (result["task"], result["output"]) == ("multi_label", "model_2")
    assert set(json.loads(Path("model_2/config.json").read_text())["label2id"]) == {
        "food",
        "sport",
        "weather",
    }


@pytest.mark.parametrize("saved_as", ["utf-8", "cp1252", "workbook"])
def test_flags_for_the_pool_do_not_garble_the_sheet(cli, encoder, save, saved_as):
    rows = [(f"another long text, the one numbered {i}", text) for i, text in enumerate(TRUTH)]
    if saved_as == "workbook":
        book = openpyxl.Workbook()
        for sheet in (book.active, book.create_sheet("Inbox")):
            for row in [("body", "message"), *rows]:
                sheet.append(row)
        book.save(pool := "pool.xlsx")
        flags, encoding = ["--sheet", "Inbox"], "utf-8"
    else:
        pool = save("\n".join(map("~".join, rows)).encode("cp1252"), "pool.csv")
        flags, encoding = ["--separator", "~", "--encoding", "cp1252", "--no-header"], saved_as
    flags += ["--text-column", 2, "--encoder", encoder]
    command = printed_command(cli("suggest", pool, *flags, "--count", 12, "-o", "next.csv").out)

    header, *picked = csv.reader(Path("next.csv").read_text("utf-8").splitlines())
    with Path("next.csv").open("w", encoding=encoding, newline="") as stream:
        csv.writer(stream).writerows([header, *([*row[:-1], TRUTH[row[1]]] for row in picked)])
    result = cli(*command, "--method", "probe", "--json").json()
    assert (result["train_rows"], result["unlabelled_rows"]) == (12, 18)
    assert result["text_column"] == header[1]


def test_the_check_of_an_export_is_quoted(cli, saved, write_rows):
    command = printed_command(cli("export", saved(), "--int8", "-o", "my $export").out)
    command[command.index("DATA")] = write_rows(POOL)
    assert "against" in cli(*command, "--json").json()
