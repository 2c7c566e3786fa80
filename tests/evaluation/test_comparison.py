import time
from dataclasses import replace

import numpy as np
import pytest

from hf_cat.data.labelled import LabelledTexts, Splits
from hf_cat.errors import CatError
from hf_cat.estimation.scored import Scored
from hf_cat.evaluation import trial as trial_module
from hf_cat.evaluation.comparison import compare_methods
from hf_cat.evaluation.gaps import paired_gap
from hf_cat.evaluation.trial import Trial
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.settings import Settings
from recipes.tiny import toy_rows
from tests.helpers import train


@pytest.fixture
def settings(encoder):
    return Settings(encoder=encoder, word_size=16, epochs=1)


@pytest.fixture(autouse=True)
def short_grids(monkeypatch):
    monkeypatch.setattr("hf_cat.training.heads.on_dev.PENALTIES", (0.1,))


def answers(texts, right):
    data = LabelledTexts([f"text {i}" for i in texts], ["a"] * len(texts), "classification", [])
    return Scored(data, np.stack([right, ~right], axis=1).astype(float), ["a", "b"])


def simulated_gap(rng, test_rows, seed_luck, advantage=0.0):
    """Two methods that each find their own tenth of 200 texts hard, whatever the seed."""
    hardness = rng.random((2, 200))
    runs = [[], []]
    for _ in range(5):
        texts = rng.choice(200, test_rows, replace=False)
        for side, bar in enumerate((0.8 + advantage, 0.8)):
            runs[side].append(answers(texts, hardness[side, texts] < rng.normal(bar, seed_luck)))
    return paired_gap(*runs)


@pytest.mark.parametrize(("test_rows", "seed_luck"), [(200, 0), (200, 0.08), (100, 0), (20, 0.03)])
def test_equal_methods_are_seldom_called_different(test_rows, seed_luck):
    rng = np.random.default_rng(0)
    alarms = np.mean([simulated_gap(rng, test_rows, seed_luck).is_real for _ in range(200)])
    assert 0.005 <= alarms <= 0.09


def test_a_true_gap_is_found():
    rng = np.random.default_rng(0)
    gaps = [simulated_gap(rng, 100, 0.01, advantage=0.15) for _ in range(50)]
    assert np.mean([gap.low > 0 for gap in gaps]) > 0.9


def test_repeating_test_rows_over_seeds_or_within_one_adds_no_certainty():
    first, second = np.random.default_rng(0).random((2, 80)) < 0.8
    once = paired_gap([answers(range(80), first)], [answers(range(80), second)])
    seeds = paired_gap([answers(range(80), first)] * 9, [answers(range(80), second)] * 9)
    doubled = paired_gap(*([answers([*range(80)] * 2, np.tile(x, 2))] for x in (first, second)))
    assert vars(seeds) == pytest.approx(vars(once))
    assert vars(doubled) == pytest.approx(vars(once))


def test_two_rows_prove_nothing():
    right = np.ones(2, dtype=bool)
    assert not paired_gap([answers([0, 1], right)], [answers([0, 1], ~right)]).is_real


@pytest.mark.parametrize(
    ("task", "pairs"), [("classification", True), ("multi_label", False), ("regression", False)]
)
def test_compares_on_every_task(settings, task, pairs):
    splits = Splits(toy_rows(120, task, pairs=pairs), test=toy_rows(60, task, pairs=pairs, seed=1))
    found = compare_methods(splits, ["probe", "bow", "frozen+bow", "cca+bow"], settings, seeds=1)
    baseline, *others = found.results
    for result in others:
        assert result.gap.mean == pytest.approx(result.mean - baseline.mean)
    assert min(others[0].mean, others[1].mean) > 0.75


@pytest.mark.parametrize("method", ["frozen", "cnn"])
@pytest.mark.usefixtures("few_steps")
def test_sharing_changes_no_score(settings, method):
    trial = Trial(Splits(toy_rows(90)), replace(settings, head="dev"))
    trial.outcome("cca")
    shared = trial.outcome(method)
    alone = train(
        trial.data.labelled, replace(trial.settings, method=method), trial.data.validation
    ).model
    np.testing.assert_allclose(
        shared.test.scores, torch_predictor(alone).scores(trial.test.inputs), atol=1e-4
    )


@pytest.mark.usefixtures("few_steps")
def test_shared_work_is_done_once_and_charged_to_each(settings, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_CAT_CACHE", str(tmp_path))
    spent, now = {"cnn": 0, "encoder": 0}, time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: now() + sum(spent.values()))

    def slowed(function, part, seconds):
        def slow(*arguments):
            spent[part] += seconds(*arguments)
            return function(*arguments)

        return slow

    cnn = slowed(trial_module.fit_cnn_on_dev, "cnn", lambda *_: 1e6)
    encode = slowed(BertWithDomainCNN.encode, "encoder", lambda _, x: 1e3 * int(x.mask.sum()))
    monkeypatch.setattr(trial_module, "fit_cnn_on_dev", cnn)
    monkeypatch.setattr(BertWithDomainCNN, "encode", encode)

    trial = Trial(Splits(toy_rows(60)), replace(settings, head="dev"))
    first = trial.outcome("frozen").seconds
    after_first = dict(spent)
    seconds = {name: trial.outcome(name).seconds for name in ("cca", "cnn", "probe", "bow")}
    assert spent == after_first
    encoding = trial.outcome("probe", cache=False).seconds
    assert encoding > 1e5
    expected = {"cca": 1e6 + encoding, "cnn": 1e6, "probe": encoding, "bow": 0}
    assert seconds == pytest.approx(expected, abs=500)
    assert first == pytest.approx(1e6 + encoding, abs=500)


@pytest.mark.usefixtures("few_steps")
def test_counts_trained_parameters(settings):
    trial = Trial(Splits(toy_rows(60)), settings)
    head = 3 * (32 + 1)
    assert trial.outcome("probe").trained_parameters == head
    rank_times_sides = 8 * (4 * (32 + 32) + 2 * (32 + 48))
    assert trial.outcome("lora").trained_parameters == head + 2 * rank_times_sides


def test_the_command_reports_and_leaves_out_test_rows_seen_in_training(
    cli, encoder, write_rows, tmp_path
):
    rows, fresh = toy_rows(90), toy_rows(30, seed=1)
    shouted = [text.upper() for text in rows.inputs[:12]]
    test = replace(fresh, inputs=fresh.inputs + shouted, labels=fresh.labels + rows.labels[:12])
    command = ["compare", write_rows(rows), "--test", write_rows(test, "test.jsonl"), "--seeds", 2]
    command += ["--encoder", encoder, "--methods", "probe,bow"]

    result = cli(*command, "--json", "--report", tmp_path / "report.html").json()
    assert (result["test_rows"], result["test_overlap"], result["seeds"]) == (30, 12, [0, 1])
    probe, bow = result["results"]
    assert probe["gap"] is None and len(bow["scores"]) == 2
    assert bow["gap"]["low"] < bow["mean"] - probe["mean"] < bow["gap"]["high"]
    assert f"{bow['mean']:.1%}" in (tmp_path / "report.html").read_text(encoding="utf-8")

    printed = cli(*command).out
    assert f"{bow['mean']:.1%}" in printed and "Left out 12 test rows" in printed


@pytest.mark.parametrize(
    ("splits", "methods", "message"),
    [
        (Splits(toy_rows(60)), ["probe", "svm"], "Unknown method 'svm'.*kcca"),
        (Splits(toy_rows(60)), ["probe", "probe"], "only once"),
        (
            Splits(toy_rows(60, "regression")),
            ["probe", "contrastive"],
            "classifies labelled single texts",
        ),
        (Splits(toy_rows(2700)), ["probe", "kcca"], "at most 2,000"),
        (Splits(toy_rows(60), test=toy_rows(20)), ["probe"], "two test texts"),
        (Splits(toy_rows(6)), ["probe"], "too few"),
    ],
)
def test_refuses_before_loading_an_encoder(splits, methods, message):
    with pytest.raises(CatError, match=message):
        compare_methods(splits, methods, Settings(encoder="no such encoder"), seeds=2)
