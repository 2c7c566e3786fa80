from pathlib import Path

import pytest
from scipy.stats import pearsonr
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from hf_cat import CatClassifier, CatRegressor
from recipes.tiny import TOPICS, toy_rows

INPUTS = Path(__file__).parents[1] / "inputs"


@pytest.mark.parametrize(
    ("task", "pairs"), [("classification", False), ("classification", True), ("multi_label", False)]
)
def test_scores_match_scikit_learn(cli, saved, write_rows, task, pairs):
    model, data = saved(task, pairs=pairs), toy_rows(40, task, pairs=pairs, seed=1)
    data.labels[:6] = data.labels[5::-1]  # so that not every score is 1
    result = cli("evaluate", model, write_rows(data), "--json").json()
    true, predicted = data.labels, CatClassifier.from_pretrained(model).predict(data.inputs)
    if task == "multi_label":
        true, predicted = map(MultiLabelBinarizer().fit(true).transform, (true, predicted))
    assert result["rows"] == 40
    assert result["metrics"]["accuracy"] == pytest.approx(accuracy_score(true, predicted))
    for mean in ("macro", "micro"):
        assert result["metrics"][f"f1_{mean}"] == pytest.approx(
            f1_score(true, predicted, average=mean)
        )
    assert 0 < result["metrics"]["ece"] < 1


def test_regression_reads_whole_numbers_as_values(cli, saved, write_rows):
    model, data = saved("regression"), toy_rows(12, "regression", seed=1)
    data.labels[:] = [1000, 1250, 1500] * 4
    result = cli("evaluate", model, write_rows(data), "--json").json()
    predicted = CatRegressor.from_pretrained(model).predict(data.inputs)
    assert result["metrics"]["pearson"] == pytest.approx(pearsonr(predicted, data.labels)[0])


def test_a_respelt_label_matches_and_an_unseen_one_is_a_named_error(cli, saved, tmp_path):
    labels = ["FOOD", " Sport", "art"]
    lines = [f"{' '.join(words)},{x}" for words, x in zip(TOPICS.values(), labels, strict=True)]
    (tmp_path / "test.csv").write_text("\n".join(["text,label", *lines, "no label here,"]))
    out = cli("evaluate", saved(), tmp_path / "test.csv").out
    assert "Test accuracy: 66.7%" in out
    assert "count as errors: 'art'" in out
    assert "not yet labelled, and so left out: 1" in out


def test_rows_of_another_kind_are_refused(cli, saved, write_rows):
    model = saved(pairs=True)
    assert "pair" in cli("evaluate", model, write_rows(toy_rows(6)), code=2).err


def test_a_pair_model_finds_two_texts_under_any_names(cli, saved, tmp_path):
    data = toy_rows(12, pairs=True)
    lines = [",".join([*x, y]) for x, y in zip(data.inputs, data.labels, strict=True)]
    (tmp_path / "test.csv").write_text("\n".join(["left,right,label", *lines]))
    assert cli("evaluate", saved(pairs=True), tmp_path / "test.csv", "--json").json()["rows"] == 12


def test_a_model_remembers_the_codes_of_its_classes(cli, encoder, tmp_path):
    [coded], [classes] = (INPUTS.rglob(x) for x in ("coded.csv", "classes_id_tab_name.txt"))
    options = "--encoder", encoder, "--method", "probe", "-o", tmp_path / "model"
    cli("train", coded, "--labels", classes, *options)
    printed = cli("evaluate", tmp_path / "model", coded, "--json").json()
    assert (set(printed["classes"]), printed["rows"]) == ({"account", "billing", "delivery"}, 12)


def test_a_column_that_is_passed_over_is_named_though_no_row_has_a_label(cli, encoder):
    [inbox] = INPUTS.rglob("inbox_with_channel.csv")
    assert "--label-column channel" in cli("suggest", inbox, "--encoder", encoder).err
