from hf_cat.data.labelled import LabelledTexts, Splits
from recipes.beyond_fine_tuning.splits import paper_splits


def test_the_splits_are_those_of_the_saved_cells():
    texts = [f"text {i % 28}" for i in range(30)]
    rows = LabelledTexts(texts, ["up", "down"] * 15, "classification", list(range(30)))
    splits = paper_splits(Splits(rows), seed=0)
    assert (splits.validation.rows, splits.test.rows) == ([8, 11], [2, 9])
    assert set(splits.train.inputs).isdisjoint(splits.validation.inputs + splits.test.inputs)
