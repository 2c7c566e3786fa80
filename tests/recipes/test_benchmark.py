import json

import pytest

from recipes.benchmark import run, tables
from recipes.benchmark.samples import draw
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


def test_few_rows_are_sixteen_a_class_and_differ_by_seed():
    first, second = draw("amazon", "few", 1), draw("amazon", "few", 2)
    assert sorted(first.labels) == ["food"] * 16 + ["sport"] * 16 + ["weather"] * 16
    assert first.texts != second.texts


def test_cells_are_saved_once_and_reach_the_tables(tmp_path, encoder, capsys):
    methods = ["frozen-no-cnn", "probe", "finetune", "tfidf"]
    arguments = [
        *methods,
        "--encoder",
        encoder,
        "--data",
        "amazon",
        "--sizes",
        "few",
        "--seeds",
        "1",
    ]
    run.main([*arguments, "--results", str(tmp_path)])
    capsys.readouterr()
    run.main([*arguments, "--results", str(tmp_path)])
    assert capsys.readouterr().out == ""

    cells = {m: tables.measured(tmp_path, m, "few", encoder)["amazon", 1] for m in methods}
    assert {cell["train_rows"] for cell in cells.values()} == {48}
    assert cells["tfidf"]["accuracy"] > 0.9
    assert cells["frozen-no-cnn"]["accuracy"] > 0.6
