"""Several files, labelled or not, read as one."""

import pandas as pd
import pytest
from datasets import Dataset

from hf_cat import CatError
from hf_cat.data.collection import read_collection
from hf_cat.data.named_classes import read_classes
from hf_cat.files.options import ReadOptions

TEXTS = [f"this is message {word}" for word in ["one", "two", "three", "four", "five", "six"]]
POOL = "text,channel\n" + "".join(
    f"{x},{'chat' if i % 2 else 'mail'}\n" for i, x in enumerate(TEXTS)
)
SHEET = (
    "text,channel,prediction,score,how_picked,label\n"
    f"{TEXTS[0].upper()},mail,down,0.6,by the model,up\n"
    f"{TEXTS[1]},chat,,,at random,Down\n"
    f"{TEXTS[2]},mail,up,0.5,by the model,\n"
)


@pytest.fixture
def collect(save):
    def collect(*contents, labels=None, options=None, **more):
        files = [save(content, f"{i}.csv") for i, content in enumerate(contents)]
        return read_collection(files, options or ReadOptions(), read_classes(labels), **more)

    return collect


def test_with_named_classes_another_column_is_no_label(collect):
    data = collect(POOL, labels="up,down").corpus
    assert (len(data.labelled), data.unlabelled) == (0, TEXTS)
    assert "None of the named classes is in 'channel'" in data.labelled.reading.notes[0]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("labels", [None, "up,Down"])
def test_a_filled_sheet_joins_its_pool(collect, order, labels):
    data = collect(*[POOL, SHEET][::order], labels=labels).corpus
    assert data.labelled.labels == ["up", "Down"]
    assert sorted(data.unlabelled) == sorted(TEXTS[2:])
    assert [x.selection for x in data.labelled.provenance] == ["by the model", "at random"]


def test_a_flagged_label_column_need_not_be_in_every_file(collect):
    sheet = SHEET.replace(",label", ",verdict")
    options = ReadOptions(label_columns=("verdict",))
    assert collect(POOL, sheet, options=options).splits.train.labels == ["up", "Down"]


def test_the_later_file_wins_and_says_so(collect):
    first = f"text,label\n{TEXTS[0]},down\n{TEXTS[1]},down\n{TEXTS[2]},down\n"
    train = collect(first, SHEET).splits.train
    assert dict(zip(map(str.lower, train.inputs), map(str.lower, train.labels), strict=True)) == {
        TEXTS[0]: "up",
        TEXTS[1]: "down",
        TEXTS[2]: "down",
    }
    [note] = [line for line in train.reading.notes if "wins" in line]
    assert note.endswith("1.csv gives another label than an earlier file, and wins, in row 2.")


def test_one_multi_label_file_makes_the_task_multi_label(collect):
    several = "text,tags\n" + "".join(f'{text} again,"up,down"\n' for text in TEXTS)
    train = collect(several, SHEET).splits.train
    assert (train.task, train.labels[0], train.labels[-1]) == (
        "multi_label",
        ["up", "Down"],
        ["Down"],
    )


def test_in_a_multi_label_sheet_a_blank_is_not_none(collect):
    sheet = SHEET.replace("Down", "[]")
    splits = collect(sheet, options=ReadOptions(task="multi_label")).splits
    assert (splits.train.labels, splits.unlabelled) == ([["up"], []], [TEXTS[2]])


def test_an_unlabelled_file_gives_no_label_and_no_test_text(collect, save):
    pool, test = save(SHEET, "pool.csv"), save(f"text,label\n{TEXTS[1]},up\n", "test.csv")
    first = f"text,label\n{TEXTS[0]},up\n{TEXTS[5]},down\n"
    data = collect(first, unlabelled=pool, test=test).corpus
    assert (len(data.labelled), data.unlabelled) == (2, [TEXTS[2]])


def test_refusals(collect):
    with pytest.raises(CatError, match=r"--labels lacks 'Down', which .*0\.csv has"):
        collect(SHEET, labels="up,sideways")
    with pytest.raises(CatError, match="name the classes with --labels"):
        collect("text\n" + "\n".join(TEXTS))


def test_classes_that_are_no_words_do_not_make_a_spare_column_labels(collect):
    sheet = SHEET.replace("up", "yes").replace("Down", "no")
    assert collect(POOL, sheet).splits.train.labels == ["yes", "no"]
    assert not collect(POOL, labels={"yes": "Urgent", "no": "It can wait"}).splits.train


def test_a_column_for_each_named_class_holds_labels(collect):
    lines = "".join(f"{x},{i % 2},{1 - i % 2}\n" for i, x in enumerate(TEXTS))
    assert (
        collect("text,up,down\n" + lines, labels="up,down").splits.train.labels
        == ["down", "up"] * 3
    )


def test_two_files_that_each_have_a_likely_column_are_not_guessed_at(collect):
    other = POOL.replace("channel", "team").replace("chat", "up").replace("mail", "down")
    with pytest.raises(CatError, match="could be in 'route', 'team'"):
        collect(POOL.replace("channel", "route"), other)
    assert set(collect(POOL, other).splits.train.labels) == {"up", "down"}


def test_test_rows_are_spelt_as_a_class_with_no_training_row(collect, save):
    test = save("text,label\nsomething else,FLAT\nyet another,up\n", "test.csv")
    assert collect(SHEET, labels="up,down,flat", test=test).splits.test.labels == ["flat", "up"]


@pytest.mark.parametrize("table", [pd.DataFrame, Dataset.from_dict])
def test_a_list_may_hold_tables_beside_files(save, table):
    sheet = table({"text": TEXTS[:2], "label": ["up", "down"]})
    data = read_collection([save(POOL, "pool.csv"), sheet], ReadOptions()).corpus
    assert (list(data.labelled.labels), data.unlabelled) == (["up", "down"], TEXTS[2:])


@pytest.mark.parametrize("names", [("0.5", "1.5"), ("1.1", "1.10")])
def test_numbers_on_a_labelling_sheet_are_classes(collect, names):
    rows = (f"{text},by the model,{name}\n" for text, name in zip(TEXTS, names, strict=False))
    data = collect("text,how_picked,label\n" + "".join(rows)).corpus.labelled
    assert (data.task, list(map(str, data.labels))) == ("classification", list(names))
