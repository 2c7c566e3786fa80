"""Familiarity, and the confidence that reaches a precision."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hf_cat
from hf_cat import CatError
from hf_cat.estimation.thresholds import abstention_for
from hf_cat.training.settings import Settings
from recipes.tiny import toy_rows
from tests.helpers import train

STRANGERS = [" ".join(random.Random(i).choices("qxz0123456789", k=7)) for i in range(40)]


@pytest.mark.parametrize(
    ("task", "method"),
    [("classification", x) for x in ("frozen", "contrastive", "finetune")]
    + [("multi_label", "frozen"), ("regression", "frozen")],
)
def test_strangers_are_unfamiliar_and_few_others_are_turned_away(trained, task, method):
    ordinary = toy_rows(300, task, seed=5).inputs
    rows = list(
        hf_cat.predict(trained(task, method=method), ordinary + STRANGERS, min_familiarity=0.05)
    )
    assert all((row["prediction"] is None) == (row["familiarity"] < 0.05) for row in rows)
    undecided = np.array([row["prediction"] is None for row in rows])
    assert 0.01 < undecided[:300].mean() < 0.15
    assert np.median([row["familiarity"] for row in rows[300:]]) < 0.3  # the encoder is random


def test_texts_with_personal_details_are_as_familiar_as_those_that_trained(encoder):
    def with_numbers(rows):
        draw = random.Random(len(rows))
        return [f"{text} {draw.randrange(10**11, 10**12)}" for text in rows.inputs]

    rows = toy_rows(120)
    model = train(replace(rows, inputs=with_numbers(rows)), Settings("frozen", encoder))
    new = hf_cat.predict(model, with_numbers(toy_rows(200, seed=5)), min_familiarity=0.05)
    assert 0.01 < np.mean([row["prediction"] is None for row in new]) < 0.15


def test_only_a_strange_file_gets_a_note_and_no_new_column(trained, caplog):
    assert list(next(iter(hf_cat.predict(trained(), STRANGERS)))) == ["text", "prediction", "score"]
    list(hf_cat.predict(trained(), toy_rows(40, seed=5).inputs))
    assert "unlike the training data" not in caplog.text
    list(hf_cat.predict(trained(), STRANGERS))
    assert "unlike the training data" in caplog.text


def test_an_older_checkpoint_must_be_retrained(cli):
    old = Path(__file__).parents[1] / "checkpoints/format-1/classes"
    assert (
        "must be retrained"
        in cli("predict", old, "--text", "a", "--min-familiarity", 0.05, code=2).err
    )


def test_a_target_precision_is_saved_and_holds_on_new_rows(encoder, tmp_path):
    def with_doubtful_rows(count, seed):
        rows, rng = toy_rows(count, seed=seed), random.Random(seed)
        others = rng.sample(rows.inputs, count)
        return replace(
            rows,
            inputs=[
                f"{x} {y}" if rng.random() < 0.5 else x
                for x, y in zip(rows.inputs, others, strict=True)
            ],
        )

    settings = Settings("frozen", encoder, use_cnn=False, target_precision=0.95)
    model, _, result = train(with_doubtful_rows(400, 1), settings)
    assert result.estimate.metrics["accuracy"] < 0.9
    assert f"it answers {result.abstention.coverage:.0%}" in " ".join(result.notes)
    model.save_pretrained(tmp_path)
    test = with_doubtful_rows(600, 2)
    answers = zip(hf_cat.predict(tmp_path, test.inputs), test.labels, strict=True)
    right = [row["prediction"] == label for row, label in answers if row["prediction"]]
    assert np.mean(right) > 0.95 and len(right) / 600 == pytest.approx(
        result.abstention.coverage, abs=0.1
    )
    assert all(row["prediction"] for row in hf_cat.predict(tmp_path, test.inputs, min_confidence=0))
    assert abstention_for(result.estimate, 0.999) is None


def test_a_target_precision_is_a_share():
    with pytest.raises(CatError, match=r"such as 0\.95"):
        Settings(target_precision=95)
