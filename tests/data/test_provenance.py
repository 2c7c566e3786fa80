"""Who gave a label, how its row was chosen and its weight outlast every file that holds it."""

import pytest

import hf_cat
from hf_cat import CatError
from hf_cat.data.provenance import LabelSource, Provenance, Selection
from hf_cat.data.read import read_labelled
from hf_cat.files.options import ReadOptions
from hf_cat.files.write import write_rows
from recipes.tiny import toy_rows

GIVEN = [
    Provenance(),
    Provenance(selection=Selection.AT_RANDOM),
    Provenance(selection=Selection.BY_MODEL, weight=2.5),
    Provenance(LabelSource.MODEL, Selection.IN_REVIEW, 0.5, "llama3:8b"),
    Provenance(LabelSource.MODEL),
]
ROWS = toy_rows(len(GIVEN))


def written(path):
    rows = zip(ROWS.inputs, ROWS.labels, GIVEN, strict=True)
    records = [{"text": text, "label": label} | one.cells for text, label, one in rows]
    write_rows(path, list(records[0]), records, False)
    return path


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
def test_it_is_read_back_from_every_format(tmp_path, suffix):
    assert read_labelled(written(tmp_path / f"rows.{suffix}"), ReadOptions()).provenance == GIVEN


def test_it_passes_through_predict_whose_own_labels_are_the_models(trained, tmp_path):
    output = tmp_path / "predicted.csv"
    hf_cat.predict(trained(), written(tmp_path / "rows.csv")).save(output)
    assert read_labelled(output, ReadOptions(label_columns=("label",))).provenance == GIVEN
    predicted = read_labelled(output, ReadOptions(label_columns=("prediction",))).provenance
    assert {one.source for one in predicted} == {LabelSource.MODEL}


def test_only_a_persons_label_on_a_fair_row_can_score():
    assert [one.can_score for one in GIVEN] == [True, True, False, False, False]


@pytest.mark.parametrize("weight", ["0", "-1", "heavy", "inf"])
def test_a_weight_must_be_a_positive_number(read, weight):
    with pytest.raises(CatError, match="label_weight must be a positive number"):
        read(f"text,label,how_picked,label_weight\ngood soup,a,,1\nlate goal,b,,{weight}\n")
