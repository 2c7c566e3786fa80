import tracemalloc

import pytest

from hf_cat.data.labelled import TrainedColumns
from hf_cat.data.unlabelled import open_inputs
from hf_cat.files.options import ReadOptions
from hf_cat.files.sources import open_tables

MODEL = TrainedColumns(pairs=False, task="classification")


def inputs(path, pairs=False, trained_columns=()):
    trained = TrainedColumns(trained_columns, (), pairs, "classification")
    return [item for _, item in open_inputs(path, ReadOptions(), trained)]


def test_every_row_and_cell_is_kept(save):
    rows = open_inputs(save("id,text\n007, hi there \n008,\n,\n"), ReadOptions(), MODEL)
    assert list(rows) == [
        ({"id": "007", "text": " hi there "}, "hi there"),
        ({"id": "008", "text": ""}, ""),
        ({"id": "", "text": ""}, ""),
    ]


@pytest.mark.parametrize(
    "texts",
    [
        ["Well, it works", "", '"Quoted"', "Slow, but fine", "Plain"],
        ["Well, it works", "Slow, but fine"],
        ["It cost 1,000 dollars"],
        ["ERROR:disk is full", "WARN:low on memory", "INFO:all is well"],
        ["Great", "Not so good at all", "It could be better"],
        ["Nice and warm", "comment", "It could be better"],
    ],
)
def test_one_text_a_line(save, texts):
    assert inputs(save("\n".join(texts) + "\n", "texts.txt")) == texts


def test_a_short_row_is_filled_out_only_for_prediction(save):
    path = save("text,label\nhi there\nso long,a\n")
    assert next(open_tables(path, ReadOptions())["train"].rows()) == (2, {"text": "hi there"})
    assert next(iter(open_inputs(path, ReadOptions(), MODEL)))[0] == {
        "text": "hi there",
        "label": "",
    }


def test_one_column_with_a_header(save):
    assert inputs(save('text\n"Slow, but\nfine"\nGood, I think\n')) == [
        "Slow, but\nfine",
        "Good, I think",
    ]


def test_trained_columns_are_used_if_present(save):
    path = save("b,a\nthe second text,the first text\n")
    assert inputs(path, True, trained_columns=("a", "b")) == [("the first text", "the second text")]
    assert inputs(save("text\nhello\n"), trained_columns=("a",)) == ["hello"]


def test_keys_that_appear_late(save):
    path = save('{"text": "a"}\n' * 3000 + '{"text": "b", "late": 1}\n', "data.jsonl")
    rows = open_inputs(path, ReadOptions(), MODEL)
    assert rows.columns == ["text", "late"]
    assert list(rows)[-1] == ({"text": "b", "late": 1}, "b")


@pytest.mark.parametrize(
    ("name", "line"), [("a.tsv", "{} some words\t1\n"), ("a.jsonl", '{{"text": "{} words"}}\n')]
)
def test_memory_does_not_grow_with_rows(save, name, line):
    def peak(count):
        path = save("".join(map(line.format, range(count))), name)
        tracemalloc.start()
        try:
            assert sum(1 for _ in open_inputs(path, ReadOptions(), MODEL)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10_000) < 1.15 * peak(2_500)
