import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel

import hf_cat
from hf_cat import CatClassifier, CatError
from hf_cat.data.corpus import Corpus
from hf_cat.estimation.scored import Scored
from hf_cat.training.encoder_choice import LARGER_ENCODERS, _choice
from hf_cat.training.pipeline import run_job
from hf_cat.training.preparing import prepare_job
from hf_cat.training.results import EncoderChoice
from hf_cat.training.settings import ENGLISH_ENCODER, Settings
from recipes.tiny import toy_rows
from tests.helpers import train

GOOD, OTHER = LARGER_ENCODERS[ENGLISH_ENCODER]


@pytest.fixture
def short_list(encoder, tmp_path, monkeypatch):
    """A folder goes before a Hub id. All but one of these cannot tell words apart."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hf_cat.training.pipeline.is_english", lambda texts: True)
    blind = AutoModel.from_pretrained(encoder)
    torch.nn.init.zeros_(blind.get_input_embeddings().weight)
    for name in (ENGLISH_ENCODER, GOOD, OTHER):
        shutil.copytree(encoder, name)
        if name != GOOD:
            blind.save_pretrained(name)


@pytest.mark.parametrize(
    ("task", "pairs"), [("classification", False), ("multi_label", False), ("regression", True)]
)
def test_the_best_encoder_wins_and_the_time_is_told_first(short_list, task, pairs, cli, write_rows):
    rows = write_rows(toy_rows(120, task, pairs=pairs))
    run = cli("train", rows, "--preset", "best", "--output", "model", "--json")
    assert run.json()["encoder"] == GOOD
    assert "Trying 3 encoders on 120 rows, and then training the best: about 1 min" in run.err
    assert "the encoder that was best on the other rows" in run.json()["scored"]
    assert any(OTHER in note for note in run.json()["notes"])


def test_a_named_encoder_is_kept(short_list):
    rows = toy_rows(40)
    fitted = CatClassifier(preset="best", encoder=OTHER).fit(rows.inputs, rows.labels)
    assert not any("Chose" in note for note in fitted.notes_)


def test_one_row_a_class_keeps_the_default(short_list):
    rows = toy_rows(30)
    first = [rows.labels.index(label) for label in rows.class_counts]
    result = train(rows.select(first), Settings(preset="best")).result
    assert result.encoder == ENGLISH_ENCODER
    assert "Too few rows a class to choose an encoder by." in result.notes


def test_choosing_among_useless_encoders_does_not_flatter():
    rows, random, naive, allowed = toy_rows(60), np.random.default_rng(0), [], []
    rows = rows.select({text: i for i, text in enumerate(rows.inputs)}.values())
    for _ in range(100):
        guesses = (np.eye(3)[random.integers(3, size=len(rows))] for _ in range(8))
        trials = {str(i): Scored(rows, x, list(rows.class_counts)) for i, x in enumerate(guesses)}
        choice = _choice(trials, rows.inputs, np.arange(len(rows)) % 5)
        naive.append(trials[choice.encoder].metrics["accuracy"])
        allowed.append(choice.allowed_for(trials[choice.encoder]).metrics["accuracy"])
    assert np.mean(naive) > 0.39
    assert np.mean(allowed) == pytest.approx(1 / 3, abs=0.025)


def test_a_rivals_scores_reach_neither_the_corrections_nor_the_thresholds(encoder):
    rows, settings = toy_rows(90), Settings("frozen", encoder)

    def run(choice):
        job = prepare_job(Corpus(rows), settings)
        return run_job(job, choice=choice), job.model.config.training_summary["corrections"]

    alone, corrections = run(None)
    wrong = dict(zip(rows.inputs[:30], alone.estimate.scores[:30, ::-1], strict=True))
    chosen, also_corrections = run(EncoderChoice(encoder, {}, wrong))
    assert chosen.estimate.metrics["accuracy"] < alone.estimate.metrics["accuracy"]
    assert (also_corrections, chosen.thresholds) == (corrections, alone.thresholds)
    assert alone.thresholds[0.7]


def test_what_needs_one_encoder_is_refused(write_rows):
    with pytest.raises(CatError, match="A revision belongs to one encoder"):
        Settings(preset="best", revision="main")
    with pytest.raises(CatError, match="A comparison has one encoder"):
        hf_cat.compare(write_rows(toy_rows(60)), preset="best")


def test_the_trials_score_a_class_that_their_sample_lacks(short_list):
    rows = toy_rows(40)
    records = {"text": rows.inputs, "label": rows.labels}
    result = hf_cat.train(records, labels=["other", *rows.class_counts], preset="best").result
    assert {tuple(x.classes) for x in result.choice.trials.values()} == {(*result.config.labels,)}
