import json

import pytest
import torch

from recipes.benchmark import constants, headline, saved, tables
from recipes.benchmark.measure import score_and_time, score_of
from recipes.cells import Cells
from recipes.samples import SIZES, draw
from recipes.tiny import toy_rows


@pytest.fixture(autouse=True)
def toy_sets(tmp_path, monkeypatch):
    for name, task in {"mr": "classification", "nlupp_banking": "multi_label"}.items():
        data = toy_rows(400, task)
        rows = [{"text": x, "label": y} for x, y in zip(data.inputs, data.labels, strict=True)]
        (tmp_path / name).mkdir()
        (tmp_path / name / "all.jsonl").write_text("\n".join(map(json.dumps, rows + rows[:50])))
    monkeypatch.setenv("HF_CAT_DATA", str(tmp_path))


def test_neither_training_nor_tuning_sees_a_test_text():
    tested = set(draw("mr", "800", seed=1).test_texts)
    assert len(tested) > 50
    for seed in (1, 2, 100):
        sample, tuning = draw("mr", "800", seed), draw("mr", "800", seed, tuning=True)
        assert set(sample.test_texts) == tested
        assert not tested & {*sample.texts, *tuning.texts, *tuning.test_texts}


def test_few_rows_are_sixteen_a_class_and_differ_by_seed():
    first, second = draw("mr", "few", 1), draw("mr", "few", 2)
    assert sorted(first.labels) == ["food"] * 16 + ["sport"] * 16 + ["weather"] * 16
    assert first.texts != second.texts


@pytest.mark.parametrize(
    ("method", "data", "least"),
    [("tfidf", "mr", 0.9), ("auto-no-names", "mr", 0.6), ("probe", "nlupp_banking", 0.5)],
)
def test_a_contender_answers_in_the_data_sets_own_labels(encoder, method, data, least):
    assert score_and_time(method, data, 150, 1, encoder)["score"] > least


def test_several_labels_are_scored_by_micro_f1():
    assert score_of([["a"], [], ["a", "c"]], [["a", "b"], [], ["a"]]) == pytest.approx(2 / 3)


def save(results, method, seed, scores, size="few", **details):
    for data, score in zip(SIZES["few"], scores, strict=False):
        cell = {"method": method, "encoder": None, "data": data, "seed": seed}
        seconds = {"cpu_seconds": (10 if method == "auto" else 100) / seed}
        Cells(results / f"benchmark/{size}.jsonl").add(cell, score=score, fit=seconds, **details)


def test_contenders_are_compared_by_medians_on_the_seeds_that_both_ran(tmp_path):
    save(tmp_path, "auto", 1, [0.8] * 7)
    save(tmp_path, "auto", 2, [0.6] * 7)
    save(tmp_path, "setfit", 1, [0.81, 0.805, 0.795, 0.1, *[0.78] * 3])
    assert "| +2.0 | 4, 2, 1 | -1.0 (mr) | 0.10 × |" in tables.head_to_head(tmp_path)
    assert "| hf_cat | 70.0% in 10 s |" in headline.table(tmp_path)
    assert "| mr | 70.0 ± 14.1 (10) | 81.0 (100) |" in tables.scores(tmp_path)[0]
    assert list(saved.whole(tmp_path, "few")) == ["auto", "setfit"]


def test_best_is_compared_with_the_default_on_its_own_draw(tmp_path):
    save(tmp_path, "auto", 1, [0.5], "800")
    save(tmp_path, "auto", 2, [0.8], "800")
    save(tmp_path, "best", 2, [0.83], "800", encoder="e5-base")
    assert "| mr | e5-base | 83.0 | +3.0 | 10.0 × |" in tables.best(tmp_path)


def test_a_seed_that_has_not_run_on_every_set_stays_out_of_the_headline(tmp_path):
    save(tmp_path, "auto", 2, [0.1] * 6)
    assert (headline.table(tmp_path), headline.tradeoff(tmp_path)) == ("Not run yet.", [])
    save(tmp_path, "auto", 1, [0.8] * 7)
    assert "| hf_cat | 80.0% in 10 s |" in headline.table(tmp_path)


def test_the_constants_recipe_finds_the_useful_candidate():
    torch.manual_seed(0)
    samples = []
    for classes in (2, 20):
        logits = 2 * torch.randn(4000, classes)
        targets = torch.distributions.OneHotCategorical(logits=logits).sample()
        candidates = {"logistic": logits, "last layer": torch.randn(4000, classes)}
        by_penalty = dict.fromkeys(constants.PENALTIES, logits)
        samples.append(constants.Unseen(targets, candidates, by_penalty))
    derived = constants.derive(samples)
    assert derived["prior"]["shares"]["logistic"] > 0.95
