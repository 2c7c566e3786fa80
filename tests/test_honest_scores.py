"""Data on which a score could flatter, or mean nothing."""

import random
from dataclasses import replace

import numpy as np
import pytest

import hf_cat
from hf_cat.data.labelled import LabelledTexts
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.settings import Settings
from recipes.tiny import WORDS, toy_rows
from tests.helpers import train


def noise_with_twins(ending):
    """Forty texts with random labels, each six times over with another ending."""
    rng = random.Random(0)
    rows = [(" ".join(rng.sample(WORDS, 9)), rng.choice("ab")) for _ in range(40)]
    texts, labels = zip(*[(text + ending(rng), y) for text, y in rows * 6], strict=True)
    return LabelledTexts(list(texts), list(labels), "classification", [*range(240)])


def reference(rng):
    """A longer number would get a stand-in, which turns near-duplicates into exact repeats."""
    return f" ref {rng.randrange(1_000)}"


@pytest.mark.parametrize(
    "options",
    [{}, {"use_cnn": False, "cross_validate": True}, {"use_cnn": False, "head": "dev", "seed": 1}],
)
def test_near_twins_do_not_leak_across_folds(encoder, options):
    rows, settings = (
        noise_with_twins(reference),
        Settings("frozen", encoder, word_size=16, **options),
    )
    result = train(rows, settings).result
    assert result.estimate.interval()[0] < 0.5
    assert any(
        note.startswith("200 of 240 rows are repeats or near-duplicates") for note in result.notes
    )
    if not options:
        leaky = train(rows, replace(settings, group_near_duplicates=False)).result.estimate
        assert leaky.metrics["accuracy"] > 0.9 > 0.7 > result.estimate.metrics["accuracy"]


@pytest.mark.parametrize(
    ("ending", "max_length"),
    [(reference, None), (lambda rng: " " + " ".join(rng.choices(WORDS, k=30)), 10)],
)
def test_twins_are_kept_out_of_every_other_split(encoder, ending, max_length):
    rows, options = noise_with_twins(ending), {"encoder": encoder, "max_length": max_length}
    first, later = (
        {"text": x.inputs, "label": x.labels}
        for x in (rows.select(range(200)), rows.select(range(200, 240)))
    )
    notes = " ".join(
        hf_cat.train(first, validation=later, test=later, method="probe", **options).result.notes
    )
    assert "Left out 40 validation rows" in notes and "40 test rows are near-duplicates" in notes
    assert hf_cat.compare(first, "bow", seeds=3, **options).results[0].mean < 0.8


@pytest.mark.parametrize("method", ["auto", "frozen", "joint", "finetune"])
def test_one_row_a_class_has_no_estimate(cli, encoder, write_rows, tmp_path, method):
    command = ["train", write_rows(toy_rows(3)), "--encoder", encoder, "--method", method]
    printed = cli(*command, "--output", tmp_path / "model", "--json").json()
    assert (printed["estimate"], printed["metrics"]) == (None, {})
    assert "There is no estimate" in (tmp_path / "model/report.html").read_text("utf-8")
    assert "No estimate is possible" in (tmp_path / "model/README.md").read_text("utf-8")


def test_one_row_a_class_still_gives_scores_that_tell_classes_apart(encoder):
    rows = replace(toy_rows(3), labels=[0, 1, 2])
    scores = torch_predictor(train(rows, Settings("frozen", encoder)).model).scores(rows.inputs)
    assert scores.diagonal().min() > 0.8


def test_a_rare_class_makes_macro_f1_the_headline(cli, encoder, write_rows, tmp_path):
    rows = toy_rows(300)
    rows = write_rows(
        replace(rows, labels=["fraud" if i % 100 == 0 else "fine" for i in range(300)])
    )
    command = ["train", rows, "--encoder", encoder, "--method", "probe", "-o", tmp_path / "model"]
    shown = cli(*command).out
    assert "Estimated macro-F1" in shown and "finds 0 of the 3 rows of 'fraud'" in shown
    assert "--class-weight balanced" in shown
    assert "finds 0 of the 3 rows" in (tmp_path / "model/report.html").read_text("utf-8")
    assert "--class-weight" not in cli(*command, "--class-weight", "balanced", "--overwrite").out

    printed = cli("evaluate", tmp_path / "model", rows, "--json").json()
    assert list(printed["interval"]) == ["f1_macro"]
    assert [printed["classes"][name]["rows"] for name in ("fine", "fraud")] == [297, 3]
    assert printed["metrics"]["f1_macro"] == pytest.approx(
        np.mean([x["f1"] for x in printed["classes"].values()])
    )
    probe, bow = hf_cat.compare(
        rows,
        "probe,bow",
        test=write_rows(
            replace(toy_rows(50, seed=1), labels=["fraud"] * 2 + ["fine"] * 48), "test.jsonl"
        ),
        seeds=1,
        encoder=encoder,
    ).results
    assert probe.mean < 0.6 and bow.gap.mean == pytest.approx(bow.mean - probe.mean)


def test_a_model_that_learns_nothing_says_so(encoder, trained):
    rng = random.Random(0)
    rows = replace(toy_rows(90), labels=rng.choices("ab", [3, 1], k=90))
    notes = train(rows, Settings("probe", encoder)).result.notes
    assert any("no better than the majority class: always answering 'a'" in note for note in notes)
    assert not any("no better" in note for note in trained().result.notes)
