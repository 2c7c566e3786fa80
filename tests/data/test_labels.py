import csv
import io

import pytest

from hf_cat.data.read import read_labelled
from hf_cat.errors import CatError
from hf_cat.files.options import ReadOptions


def table(labels, name="label"):
    out = io.StringIO()
    csv.writer(out).writerows([("text", name), *((f"text {i}", y) for i, y in enumerate(labels))])
    return out.getvalue()


@pytest.mark.parametrize(
    ("cells", "task", "labels"),
    [
        (["Pos", "pos ", " pos", "NEG"], "classification", ["Pos", "Pos", "Pos", "NEG"]),
        (["1", "1.0", "0", "NA"], "classification", [1, 1, 0]),
        (["01", "1", "02"], "classification", ["01", "1", "02"]),
        (["NA", "EU", "None"], "classification", ["NA", "EU", "None"]),
        (["Food, drink", "Travel"], "classification", ["Food, drink", "Travel"]),
        ([5, 1, 3, 2, 4], "classification", [5, 1, 3, 2, 4]),
        ([*range(77)] * 2, "classification", [*range(77)] * 2),
        (range(0, 300, 7), "regression", [float(n) for n in range(0, 300, 7)]),
        (["0.5", "-2", "1e2", "n/a"], "regression", [0.5, -2.0, 100.0]),
        (["3,5", "4", "-0,25"], "regression", [3.5, 4.0, -0.25]),
        (["1.234,5", "2 200,0", "1,5"], "regression", [1234.5, 2200.0, 1.5]),
        (["1,234.5", "1.250"], "regression", [1234.5, 1.25]),
        (["pos", "pos", "pos.", "ｐｏｓ"], "classification", ["pos"] * 4),
        (["a|b", "B", "", "b"], "multi_label", [["a", "b"], ["b"], [], ["b"]]),
        (["a, b", "a"], "multi_label", [["a", "b"], ["a"]]),
        (["a;b", "b;c"], "multi_label", [["a", "b"], ["b", "c"]]),
        (["['a', 'b']", '["b"]', "[]"], "multi_label", [["a", "b"], ["b"], []]),
        (["[1, 0, 1]", "[0, 1, 0]"], "multi_label", [[0, 2], [1]]),
        (["1,2,3", "2"], "multi_label", [[1, 2, 3], [2]]),
    ],
)
def test_task_and_labels_are_inferred(read, cells, task, labels):
    data = read(table(cells))
    assert (data.task, repr(data.labels)) == (task, repr(labels))


def test_merging_is_reported(read):
    assert read(table(["a", "a", "A"])).reading.notes == ("Labels 'a', 'A' are merged as 'a'.",)


@pytest.mark.parametrize("labels", [[True, False], [1, 0], ["1", "0"], [["a"], ["a", "b"]]])
def test_typed_sources_keep_their_types(labels):
    assert repr(read_labelled({"text": ["x", "y"], "label": labels}).labels) == repr(labels)


def test_labels_take_the_spelling_of_known_classes(read):
    assert read(table(["POS", "other"]), like=["pos", "neg"]).labels == ["pos", "other"]
    assert read(table(["1.0", "2"]), like=["1", "2"]).labels == ["1", "2"]
    assert repr(read(table(["TRUE", "0"]), like=[False, True]).labels) == "[True, False]"


def test_one_column_for_each_label(read):
    data = read("id,text,rude,spam\n1,go away now,1,0\n2,buy this now,1,1\n3,hello to you,0,\n")
    assert data.labels == [["rude"], ["rude", "spam"], []]
    assert (data.task, data.declared_classes) == ("multi_label", ("rude", "spam"))


def test_fasttext_with_several_labels(read):
    data = read("__label__a __label__b some words\n__label__b more words\n", "data.txt")
    assert (data.inputs, data.labels) == (["some words", "more words"], [["a", "b"], ["b"]])


def test_task_settles_decimals_or_lists(read):
    content = table(["1,2", "2", "1,3", "3"])
    with pytest.raises(CatError, match="--task regression or --task multi_label"):
        read(content)
    assert read(content, task="regression").labels == [1.2, 2.0, 1.3, 3.0]
    assert read(content, task="multi_label").labels == [[1, 2], [2], [1, 3], [3]]


@pytest.mark.parametrize(
    ("cells", "task", "message"),
    [
        (["1.5", "high"], "regression", "row 3.*'high'"),
        (["1.5", "2.5", "0.1", "4.2", "oops"], None, "'oops'.*--task"),
        (["1,5", "2,5", "1,1", "2,2", "oops"], None, "'oops'.*--task"),
        (["1.234", "2,5"], "regression", "decimals or thousands"),
        (["1,234", "12,500"], "regression", "decimals or thousands"),
        ([f"c{i}" for i in range(10_001)], None, "limit of 10,000"),
    ],
)
def test_unusable_labels_get_a_message(read, cells, task, message):
    with pytest.raises(CatError, match=message):
        read(table(cells), task=task)


@pytest.mark.parametrize("option", ["task", "encoding", "separator"])
def test_bad_options_are_refused(option):
    with pytest.raises(CatError, match="nonsense"):
        ReadOptions(**{option: "nonsense"})
