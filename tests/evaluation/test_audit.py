import csv
from dataclasses import replace

import pytest

from hf_cat.data.labelled import LabelledTexts
from hf_cat.evaluation.audit import audit_labels, repeats
from hf_cat.training.settings import Settings
from recipes.tiny import TOPICS, toy_rows
from recipes.trust.measure import check_audit

SPOIL = {
    "classification": lambda label: "food" if label != "food" else "sport",
    "multi_label": lambda labels: sorted(TOPICS.keys() - labels),
    "regression": lambda value: value + 900,
}


@pytest.mark.parametrize("task", SPOIL)
def test_wrong_labels_come_first_with_the_right_ones_suggested(encoder, task):
    data, spoiled = toy_rows(120, task), [4, 50, 99]
    labels = [SPOIL[task](y) if i in spoiled else y for i, y in enumerate(data.labels)]
    suspects = audit_labels(
        replace(data, labels=labels), Settings(encoder=encoder, word_size=16)
    ).suspects
    assert sorted(suspect.row - 1 for suspect in suspects[:3]) == spoiled
    assert len(suspects) < 15
    row, text, label, suggested, _ = suspects[0]
    assert (text, label) == (data.inputs[row - 1], labels[row - 1])
    true = data.labels[row - 1]
    assert suggested == (pytest.approx(true, abs=250) if task == "regression" else true)


def test_repeats_ignore_case_spacing_and_the_order_of_labels():
    texts, labels = ["A  b", "c", "a B", "c", "d"], [["x", "y"], ["x"], ["y", "x"], [], []]
    found = repeats(LabelledTexts(texts, labels, "multi_label", [2, 3, 5, 8, 9]))
    assert [(one.rows, one.conflicts) for one in found] == [([2, 5], False), ([3, 8], True)]


def test_a_reversed_pair_is_no_repeat():
    pairs = [("a", "b"), ("b", "a"), ("A", "b")]
    found = repeats(LabelledTexts(pairs, ["yes", "no", "yes"], "classification", [1, 2, 3]))
    assert [one.rows for one in found] == [[1, 3]]


def test_the_command_names_rows_of_the_users_file(cli, encoder, tmp_path):
    data = toy_rows(60)
    rows = [("text", "label"), ("", "food"), *zip(data.inputs, data.labels, strict=True)]
    wrong, styled = "the pizza soup bread", "[red]\x1bpizza"
    rows += [(wrong, "sport"), (styled, "food"), (data.inputs[1], "weather")]
    rows += [(styled.upper(), "food")]
    source, output = tmp_path / "rows.csv", tmp_path / "found.csv"
    source.write_text("".join(f"{text},{label}\n" for text, label in rows))

    found = cli("audit", source, "--encoder", encoder, "--json").json()
    suspect = next(one for one in found["suspects"] if one["text"] == wrong)
    assert (suspect["row"], suspect["label"], suspect["suggested_label"]) == (63, "sport", "food")
    doubts = [one["doubt"] for one in found["suspects"]]
    assert doubts == sorted(doubts, reverse=True)
    assert found["duplicates"] == [{"text": styled, "rows": [64, 66], "labels": ["food"] * 2}]
    assert [one["rows"] for one in found["conflicts"]] == [[4, 65]]

    shown = cli("audit", source, "--encoder", encoder, "--output", output).out
    assert "[red]\ufffdpizza" in shown and "\x1b" not in shown
    written = [(r["problem"], r["row"]) for r in csv.DictReader(output.read_text().splitlines())]
    assert {("suspect", "63"), ("duplicate", "64"), ("conflict", "65")} <= set(written)
    assert "--overwrite" in cli("audit", source, "--output", output, code=2).err


def test_the_recipe_finds_the_rows_that_it_flips(encoder):
    rows = toy_rows(100)
    found = check_audit(list(zip(rows.inputs, rows.labels, strict=True)), encoder, seed=0)
    assert found["flipped"] == 5 and found["flipped_in_top"] >= 4
