import json

import pytest

from recipes.benchmark import fetch, headline, run, saved, tables
from recipes.benchmark.samples import DATA_SETS, draw
from recipes.cells import Cells
from recipes.tiny import toy_rows


@pytest.fixture(autouse=True)
def toy_amazon(tmp_path, monkeypatch):
    data = toy_rows(400)
    rows = [{"text": x, "label": y} for x, y in zip(data.inputs, data.labels, strict=True)]
    (tmp_path / "amazon").mkdir()
    (tmp_path / "amazon/all.jsonl").write_text("\n".join(map(json.dumps, rows + rows[:50])))
    monkeypatch.setenv("HF_CAT_DATA", str(tmp_path))


def test_neither_training_nor_tuning_sees_a_test_text():
    tested = set(draw("amazon", "800", seed=1).test_texts)
    assert len(tested) > 50
    for seed in (1, 2, 100):
        sample, tuning = draw("amazon", "800", seed), draw("amazon", "800", seed, tuning=True)
        assert set(sample.test_texts) == tested
        assert not tested & {*sample.texts, *tuning.texts, *tuning.test_texts}


def test_fetched_files_give_the_rows_of_their_source(public_data, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_CAT_DATA", str(public_data))
    fetch.main([str(tmp_path / "fetched")])
    expected = [draw(name, "800", 1) for name in DATA_SETS]
    monkeypatch.setenv("HF_CAT_DATA", str(tmp_path / "fetched"))
    assert [draw(name, "800", 1) for name in DATA_SETS] == expected


def test_few_rows_are_sixteen_a_class_and_differ_by_seed():
    first, second = draw("amazon", "few", 1), draw("amazon", "few", 2)
    assert sorted(first.labels) == ["food"] * 16 + ["sport"] * 16 + ["weather"] * 16
    assert first.texts != second.texts


def test_cells_are_saved_once_and_reach_the_tables(tmp_path, encoder, capsys):
    methods = ["frozen-no-cnn", "probe", "finetune", "tfidf"]
    arguments = [*methods, "--encoder", encoder, "--data", "amazon", "--sizes", "few", "--seeds=1"]
    run.main([*arguments, "--results", str(tmp_path)])
    capsys.readouterr()
    run.main([*arguments, "--results", str(tmp_path)])
    assert capsys.readouterr().out == ""

    cells = {m: saved.measured(tmp_path, m, "few", encoder)["amazon", 1] for m in methods}
    assert {cell["train_rows"] for cell in cells.values()} == {48}
    assert cells["tfidf"]["accuracy"] > 0.9
    assert cells["frozen-no-cnn"]["accuracy"] > 0.6


def save_seeds(results, *seeds):
    for method, seed, accuracy in seeds:
        for data in DATA_SETS:
            cell = {"encoder": run.ENCODER, "data": data, "size": "few", "seed": seed}
            seconds = {"cpu_seconds": 10 if method == "auto" else 100}
            steps = {"steps": 200, "default_steps": 900 if data == "trec" else 200}
            cells = Cells(results / f"benchmark/{method}.jsonl")
            cells.add(cell, accuracy=accuracy, fit=seconds, **steps)


def test_methods_are_compared_on_the_seeds_that_both_ran(tmp_path):
    save_seeds(tmp_path, ("auto", 1, 0.8), ("auto", 2, 0.6), ("setfit", 1, 0.75))
    assert "| 10 (10) | +5.0 | +5.0 | +5.0 (amazon) | 0.10 × |" in tables.head_to_head(tmp_path)
    assert "where it was not capped | 9 (9) |" in tables.head_to_head(tmp_path)
    assert "| hf_cat auto | 80.0% in 10 s | not run |" in headline.table(tmp_path)
    assert "| 70.0 ± 14.1 | 14.1 | 10.0 | 20 |" in tables.accuracies(tmp_path)[0]


def test_methods_with_no_seed_in_common_have_no_headline(tmp_path):
    save_seeds(tmp_path, ("auto", 2, 0.8), ("setfit", 1, 0.75))
    assert (headline.table(tmp_path), headline.tradeoff(tmp_path)) == ("Not run yet.", [])


def test_autos_fit_serves_as_the_method_that_it_chose_and_no_other(tmp_path):
    cell = {"encoder": run.ENCODER, "data": "amazon", "size": "800", "seed": 1}
    measured = {"accuracy": 0.5, "stages": "frozen", "hardware": {"cpu": "another"}}
    Cells(tmp_path / "benchmark/auto.jsonl").add({"method": "auto"} | cell, **measured)
    run.main(
        ["frozen", "tfidf", "--data=amazon", "--sizes=800", "--seeds=1", f"--results={tmp_path}"]
    )
    assert saved.measured(tmp_path, "frozen", "800")["amazon", 1].items() >= measured.items()
    assert saved.measured(tmp_path, "tfidf", "800")["amazon", 1]["accuracy"] > 0.9
