import csv
import io

import numpy as np
import pytest

from hf_cat.data.arrays import from_python
from hf_cat.data.read import read_dataset, read_labelled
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
        (["a, b", "a", "b"], "multi_label", [["a", "b"], ["a"], ["b"]]),
        (["a,b", "a"], "multi_label", [["a", "b"], ["a"]]),
        (["No, never", "No"], "classification", ["No, never", "No"]),
        (["Arts, crafts", "Crafts, toys"], "classification", ["Arts, crafts", "Crafts, toys"]),
        (["a, b;c", "a, b", "c"], "multi_label", [["a, b", "c"], ["a, b"], ["c"]]),
        (["1.9", "1.10"] * 2, "classification", ["1.9", "1.10"] * 2),
        (["1.10", "2.25"] * 2, "regression", [1.1, 2.25] * 2),
        (["[1. 1. 0.]", "[0. 0. 1.]"], "multi_label", [[0, 1], [2]]),
        (["[1.0, 0.0]", "[0.0, 1.0]"], "classification", [0, 1]),
        (["[ True True]", "[False True]"], "multi_label", [[0, 1], [1]]),
        (["1,0,1", "0,1,0"], "multi_label", [[0, 2], [1]]),
        (["[0.2 0.8]", "[0.9 0.1]"], "classification", [1, 0]),
        (["['a' 'b c']", "['a']"], "multi_label", [["a", "b c"], ["a"]]),
        (["['x', 'y']", "['n', 'x']"], "multi_label", [["x", "y"], ["n", "x"]]),
        (["['a']", "['b']"], "classification", ["a", "b"]),
        (["a;b", "b;c"], "multi_label", [["a", "b"], ["b", "c"]]),
        (["['a', 'b']", '["b"]', "[]"], "multi_label", [["a", "b"], ["b"], []]),
        (["[1, 0, 1]", "[0, 1, 0]"], "multi_label", [[0, 2], [1]]),
        (["1,2,3", "2"], "multi_label", [[1, 2, 3], [2]]),
        (["1,100,200", "100"], "multi_label", [[1, 100, 200], [100]]),
        (["under 1,000", "over 5,000"], "classification", ["under 1,000", "over 5,000"]),
        (["a, b, c", "a, c", "a, b"], "multi_label", [["a", "b", "c"], ["a", "c"], ["a", "b"]]),
        (["{'a', 'b'}", "{'a'}"], "multi_label", [["a", "b"], ["a"]]),
        (["{a,b}", "{a}"], "multi_label", [["a", "b"], ["a"]]),
        (["[a, b]", "[a]"], "multi_label", [["a", "b"], ["a"]]),
        (["[Bug]", "[Idea]"], "classification", ["[Bug]", "[Idea]"]),
        (["1.4", "1.40", "1.05"] * 2, "classification", ["1.4", "1.40", "1.05"] * 2),
        (["1.000e+00", "0.000e+00", "1.200e+01"], "classification", [1, 0, 12]),
    ],
)
def test_task_and_labels_are_inferred(read, cells, task, labels):
    data = read(table(cells))
    assert (data.task, repr(data.labels)) == (task, repr(labels))


def test_a_column_called_version_holds_classes(read):
    assert read(table(["22.04", "22.10"] * 2, "OS version")).labels == ["22.04", "22.10"] * 2


def test_a_split_names_the_flag_that_undoes_it(read):
    content = table(["Pay", "Pay|Refund", "Pay|Late"])
    assert "split at '|', unless --task is classification" in read(content).reading.notes[0]
    assert read(content, task="classification").labels[1] == "Pay|Refund"


@pytest.mark.parametrize("mark", [" ", "/"])
def test_a_space_or_a_slash_splits_only_when_asked(read, mark):
    cells = ["cat", "dog", f"cat{mark}dog", f"sea{mark}lion"]
    data = read(table(cells))
    assert (data.labels, "--task multi_label" in data.reading.notes[0]) == (cells, True)
    assert read(table(cells), task="multi_label").labels[2:] == [["cat", "dog"], [cells[3]]]


@pytest.mark.parametrize("mark", ["?", "-", "TODO", "N/A"])
def test_a_class_that_may_mean_no_label_gets_a_note(read, mark):
    assert f"{mark!r} is read as a class" in read(table(["up", "down", mark])).reading.notes[0]


def test_flags_and_their_total_from_a_german_spreadsheet(read):
    rows = "1,sehr gut gemacht,WAHR,FALSCH,0\n2,ganz schlecht gemacht,FALSCH,WAHR,0\n"
    data = read(f"id,text,gut,schlecht,egal\n{rows},Gesamt,1,1,0\n")
    assert (data.labels, data.reading.dropped) == (["gut", "schlecht"], {"total row": 1})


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
        (["1.1", "1.10", "1.2"], None, "1.10.*--task"),
        (["[0.9, 0.8]", "[0.1, 0.3]"], None, "scores.*--task"),
        (["[1, 0, 1]", "[0, 0, 1]", "[0, 1]"], None, "flags or scores"),
        (["[0.8, 0.2]", "[0.1, 0.9]", "[null, 0.5]"], None, "flags or scores"),
        (["1.234", "2,5"], "regression", "decimals or thousands"),
        (["1,234", "12,500"], "regression", "decimals or thousands"),
        ([f"c{i}" for i in range(10_001)], None, "limit of 10,000"),
    ],
)
def test_unusable_labels_get_a_message(read, cells, task, message):
    with pytest.raises(CatError, match=message):
        read(table(cells), task=task)


@pytest.mark.parametrize("option", ["task", "encoding", "separator", "blank"])
def test_bad_options_are_refused(option):
    with pytest.raises(CatError, match="nonsense"):
        ReadOptions(**{option: "nonsense"})


@pytest.mark.parametrize("stray", ["a, b", "a;b", "a|b", "['a', 'b']"])
def test_a_few_cells_with_two_labels_are_left_out_by_row(read, stray):
    data = read(table(["a", "b"] * 20 + [stray] * 2))
    assert (data.task, data.class_counts) == ("classification", {"a": 20, "b": 20})
    assert (data.reading.dropped, data.reading.unlabelled) == ({"several labels": 2}, 0)
    assert "42, 43" in " ".join(data.reading.notes)
    assert read(table(["a", "b"] * 20 + [stray] * 8)).task == "multi_label"


LISTS = ["a;b", "a", "b"]


@pytest.mark.parametrize(
    ("cells", "blank", "empty", "unlabelled"),
    [
        ([*LISTS, ""] * 6, None, 6, 0),
        ([*LISTS, ""] * 6, "unlabelled", 0, 6),
        (LISTS * 6 + [""] * 6, None, 0, 6),
        (LISTS * 6 + [""] * 6, "none", 6, 0),
        (["a;b", "", "", "a", "", ""] * 3, None, 0, 12),
        (["a", "b", ""] * 6, None, 0, 6),
        (["a", "b", ""] * 6, "none", 6, 0),
        (["[1, 1]", *["[0, 0]"] * 6, ""], None, 6, 1),
    ],
)
def test_what_a_blank_means(read, cells, blank, empty, unlabelled):
    data = read(table(cells), blank=blank)
    assert (data.labels.count([]), data.reading.unlabelled) == (empty, unlabelled)
    assert data.task == "classification" or blank or "--blank" in " ".join(data.reading.notes)


def test_task_classification_keeps_written_lists_as_names(read):
    assert read(table(["[0, 9]", "[10, 19]"]), task="classification").labels == [
        "[0, 9]",
        "[10, 19]",
    ]
    with pytest.raises(CatError, match=r"row 1 has several.*--task multi_label"):
        read_labelled({"text": ["x"], "label": [["a", "b"]]}, ReadOptions(task="classification"))


def test_blank_in_read_dataset():
    source = {"text": ["x", "y", "z"], "label": ["a", "", "b"]}
    with pytest.warns(UserWarning, match="none of the labels"):
        assert list(read_dataset(source, blank="none")["label"]) == [["a"], [], ["b"]]
    with pytest.raises(CatError, match="--blank none is for multi-label"):
        read_dataset(source, blank="none", task="classification")


def test_one_hot_columns_with_rows_still_to_label(read):
    data = read("text,up,down\n" + "so very good,x,\nso very bad,,x\nnot yet seen,,\n" * 3)
    assert (data.labels, data.reading.unlabelled) == (["up", "down"] * 3, 3)


def test_a_total_beside_other_cells_and_a_class_called_average(read):
    rows = "".join(f"{i},some words {i},{i}.5,web\n" for i in range(6))
    assert len(read(f"n,text,label,source\n{rows}6,Total,1.8e1,web\n")) == 6
    rows = "".join(f"{y},some words,{i}\n" for i, y in enumerate(["good"] * 9 + ["average"]))
    assert len(read(f"label,text,id\n{rows}")) == 10


def test_scores_by_name_and_over_a_threshold():
    source = [("x", {"a": 0.9, "b": 0.6}), ("y", {"a": 0.1, "b": 0.7})]
    source = [{"text": text, "label": scores} for text, scores in source]
    assert read_labelled(source, ReadOptions(task="classification")).labels == ["a", "b"]
    assert read_labelled(source, ReadOptions(task="multi_label")).labels == [["a", "b"], ["b"]]


@pytest.mark.parametrize(
    "labels",
    [["[1. 0.]", "[0. 1.]"], ["[1, 0]", "[0, 1]"], [[1.0, 0.0], [0.0, 1.0]], np.eye(2)],
)
def test_flag_vectors_given_to_fit(labels):
    data = from_python(["x", "y"], labels)
    assert (data.task, repr(data.labels)) == ("multi_label", "[[0], [1]]")


def test_scores_given_to_fit_are_refused():
    with pytest.raises(CatError, match="likeliest"):
        from_python(["x", "y"], [[0.8, 0.2], [0.3, 0.7]])


@pytest.mark.parametrize("typo", ["biling", "billling", "bliling", "bolling", "billings"])
def test_a_near_twin_gets_a_question(read, typo):
    data = read(table(["billing", "account"] * 4 + [typo]))
    assert data.reading.notes == (f"The label {typo!r} (row 10) is rare: did you mean 'billing'?",)
    assert data.class_counts[typo] == 1


@pytest.mark.parametrize(
    "labels",
    [
        ["1 star"] * 9 + ["2 star"],
        ["grade A"] * 9 + ["grade B"],
        ["time"] * 9 + ["timer"],
        ["happy"] * 9 + ["unhappy"],
        ["spam"] * 9 + ["scam"] * 6,
    ],
)
def test_classes_that_are_merely_alike_get_none(read, labels):
    assert read(table(labels)).reading.notes == ()


@pytest.mark.parametrize(
    ("extra", "dropped"),
    [
        ("Grand total:,4,4", {"total row": 1}),
        ("TEXT,Up,Down", {"repeated header": 1}),
        ("Total,,", {"total row": 1}),
        ("Total (n=8),4,4", {"total row": 1}),
        ("合計,4,4", {"total row": 1}),
        ("Total rubbish,0,1", {}),
        ("---,:---:,---", {"blank row": 1}),
        ("```", {"blank row": 1}),
        ("Average,1,0", {}),
        ("still fine,1,n/a", {}),
    ],
)
def test_rows_that_are_not_data_do_not_hide_the_flags(read, extra, dropped):
    data = read("text,up,down\n" + "so very good,1,0\nso very bad,0,1\n" * 4 + extra)
    assert (list(data.class_counts), data.reading.dropped) == (["up", "down"], dropped)
