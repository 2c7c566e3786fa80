import json

import pytest
import torch

from recipes.benchmark import constants, fetch, headline, run, saved, tables
from recipes.benchmark.contenders import CONTENDERS, encoder_for, ours
from recipes.benchmark.samples import SIZES, Training, draw
from recipes.cells import Cells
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


def test_fetched_files_give_the_rows_of_their_source(public_data, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_CAT_DATA", str(public_data))
    fetch.main([str(tmp_path / "fetched")])
    expected = [draw(name, "800", 1) for name in fetch.DOWNLOADED]
    monkeypatch.setenv("HF_CAT_DATA", str(tmp_path / "fetched"))
    assert [draw(name, "800", 1) for name in ("mr", "trec", "banking77")] == expected


def test_few_rows_are_sixteen_a_class_and_differ_by_seed():
    first, second = draw("mr", "few", 1), draw("mr", "few", 2)
    assert sorted(first.labels) == ["food"] * 16 + ["sport"] * 16 + ["weather"] * 16
    assert first.texts != second.texts


def test_cells_are_saved_once(tmp_path, encoder, capsys):
    methods = ["auto-no-names", "probe", "finetune", "tfidf"]
    arguments = [*methods, "--encoder", encoder, "--data", "mr", "--sizes", "few"]
    run.main([*arguments, "--results", str(tmp_path)])
    capsys.readouterr()
    run.main([*arguments, "--results", str(tmp_path)])
    assert capsys.readouterr().out == ""

    cells = {m: next(iter(Cells(tmp_path / f"benchmark/{m}.jsonl"))) for m in methods}
    assert {cell["train_rows"] for cell in cells.values()} == {48}
    assert cells["tfidf"]["score"] > 0.9
    assert cells["auto-no-names"]["score"] > 0.6


@pytest.mark.parametrize("data", ["mr", "nlupp_banking"])
def test_the_score_without_the_cnn_is_that_of_a_model_without_it(encoder, data):
    sample = draw(data, "800", 1)
    rows = Training(sample.texts, sample.labels, encoder, 1)
    derived = CONTENDERS["frozen"](rows).without_cnn()
    bare = ours(rows, method="frozen", use_cnn=False)
    scores = [fitted.predict_proba(sample.test_texts) for fitted in (derived, bare)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)
    assert derived.thresholds == bare.thresholds


def save(results, method, seed, scores):
    for data, score in zip(SIZES["few"], scores, strict=True):
        cell = {"encoder": encoder_for(data), "data": data, "size": "few", "seed": seed}
        seconds = {"cpu_seconds": 10 if method == "auto" else 100}
        Cells(results / f"benchmark/{method}.jsonl").add(cell, score=score, fit=seconds)


def test_contenders_are_compared_by_medians_on_the_seeds_that_both_ran(tmp_path):
    save(tmp_path, "auto", 1, [0.8] * 7)
    save(tmp_path, "auto", 2, [0.6] * 7)
    save(tmp_path, "setfit", 1, [0.81, 0.805, 0.795, 0.1, *[0.78] * 3])
    assert "| +2.0 | 4, 2, 1 | -1.0 (mr) | 0.10 × |" in tables.head_to_head(tmp_path)
    assert "| hf_cat | 80.0% in 10 s |" in headline.table(tmp_path)
    assert "| mr | 70.0 (10) | 81.0 (100) |" in tables.scores(tmp_path)[0]
    assert list(saved.whole(tmp_path, "few")) == ["auto", "setfit"]


def test_contenders_with_no_seed_in_common_have_no_headline(tmp_path):
    save(tmp_path, "auto", 2, [0.8] * 7)
    save(tmp_path, "setfit", 1, [0.75] * 7)
    assert (headline.table(tmp_path), headline.tradeoff(tmp_path)) == ("Not run yet.", [])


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
