"""What a person has answered outlasts changes to the file, the classes and hf_cat."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from secrets import token_hex

import pytest
from playwright.sync_api import expect

from hf_cat import CatError
from hf_cat.data.collection import read_collection, read_for_labelling
from hf_cat.data.named_classes import read_classes
from hf_cat.data.random_rows import is_reserved
from hf_cat.files.options import ReadOptions
from hf_cat.files.write import Origin
from hf_cat.labelling.files import Files
from hf_cat.labelling.output import LabelledFile
from hf_cat.labelling.project import Project
from hf_cat.labelling.records import records
from hf_cat.labelling.store import FORMAT_VERSION, Answer, Store

STORES = Path(__file__).with_name("stores")
FILE = "text,label\nfirst of them,up\nsecond of them,down\nthird of them,\nfourth of them,\n"


@contextmanager
def opened(data, store, labels=None):
    with closing(Store(store)) as opened:
        collection, kept = (
            read_for_labelling(data, ReadOptions(), read_classes(labels)),
            opened.rows(),
        )
        files = Files(collection, collection, {x: kept.get(x, []) for x in opened.answers()})
        yield Project(files, opened, None)


def labels_of(project):
    return [
        [x["text"], x["label"], x["how_picked"] or ""] for x in records(project, "answers").rows
    ]


def give(project, answers):
    project.answer(token_hex(), answers, project.labelled())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_every_format_opens_whole(save, tmp_path, version):
    """Never save these again."""
    expected = json.loads((STORES / f"format-{version}.json").read_text())
    store = Path(shutil.copy(STORES / f"format-{version}.sqlite", tmp_path))
    with opened(save(FILE), store) as project:
        assert sorted(labels_of(project)) == expected["labels"]
        assert [[x.name, x.description] for x in project.classes.values()] == expected["classes"]
        stored = project.store.db.execute("SELECT * FROM estimates")
        assert list(map(list, stored)) == expected["estimates"]
        assert project.store.estimates() == []  # that one counted picked rows
        if version > 1:
            assert records(project, "answers").rows[-1]["id"] == "9"
            assert project.is_marked("rejected", project.place["fourth of them"])
            assert project.classes[2].model_labelled == {"an example"}
        assert not project.is_open(project.place["fourth of them"])


def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(CatError, match="Upgrade hf_cat"):
        Store(tmp_path / "newer")
    (tmp_path / "damaged").write_text("no database" * 99)
    with pytest.raises(CatError, match="Cannot open the answers"):
        Store(tmp_path / "damaged")
    assert (tmp_path / "damaged").read_text() == "no database" * 99


def test_renames_and_merges_outlast_the_names_in_the_command_and_the_file(save, tmp_path):
    arguments = save(FILE), tmp_path / "store", "up,down,flat"
    with opened(*arguments) as project:
        give(project, {2: Answer((3,), "at random")})
        project.save_class("rising", "", 1)
        project.merge(3, 2)
        project.merge(2, 1)
    with opened(*arguments) as project:
        assert [one.name for one in project.classes.values()] == ["rising"]
        assert [label for _, label, _ in labels_of(project)] == ["rising"] * 3
        with pytest.raises(CatError, match="merged"):
            give(project, {3: Answer((2,), "at random")})


def test_a_file_that_someone_edited_is_not_replaced(save, tmp_path):
    output = tmp_path / "labelled.csv"
    with opened(save(FILE), tmp_path / "store") as project:
        file = LabelledFile(project, output, Origin(), overwrite=False)
        file.write()
        output.write_text(edited := output.read_text().replace("down", "up"))
        give(project, {2: Answer((1,), "at random")})
        for attempt in (
            file.write,
            lambda: LabelledFile(project, output, Origin(), overwrite=False),
        ):
            with pytest.raises(CatError, match="did not write"):
                attempt()
        assert output.read_text() == edited
        LabelledFile(project, output, Origin(), overwrite=True).write()
        assert "third" in output.read_text()


def test_the_input_and_a_stranger_are_no_output(cli, save):
    data, other = save(FILE), save(FILE, "other.csv")
    assert "is an input" in cli("label", data, "-o", data, "--overwrite", code=2).err
    assert "already exists" in cli("label", data, "-o", other, code=2).err


def test_a_full_column_of_something_else_is_no_label(save):
    lines = (f"the text number {i},{'chat' if i % 2 else 'mail' * (i > 0)}" for i in range(30))
    collection = read_for_labelling(save("\n".join(["text,channel", *lines])), ReadOptions(), ())
    assert len(collection.splits.unlabelled) == 30
    assert collection.sheet_columns == (["text", "channel"], "label")


def test_a_reused_name_takes_no_row_and_a_changed_description_counts(save, tmp_path):
    data, store = save(FILE), tmp_path / "store"
    with opened(data, store, {"up": "One", "down": "Two"}) as project:
        project.save_class("rising", "Edited", 1)
        project.save_class("up", "")
    with opened(data, store, {"up": "One", "down": "Three"}) as project:
        assert [label for _, label, _ in labels_of(project)] == ["rising", "down"]
        assert [one.description for one in project.classes.values()] == ["Edited", "Three", ""]


def test_every_row_keeps_its_place(save, tmp_path):
    with opened(save(FILE + "first of them,\n"), tmp_path / "store") as project:
        every = records(project, "rows").rows
    assert [x["label"] for x in every] == ["up", "down", None, None, "up"]


def test_a_corrected_model_label_is_a_persons_but_no_fair_sample(save, tmp_path):
    rows = "first of them,,model: rules,0.5,up\nsecond of them,,model: rules,0.5,down\n"
    file = save(f"text,how_picked,labelled_by,label_weight,label\n{rows}third of them,,,,\n")
    with opened(file, tmp_path / "store") as project:
        give(project, {0: Answer((2,), "in review")})
        found = project.corpus([]).labelled.provenance
    assert sorted(found) == [("model", "", 0.5, "rules"), ("person", "in review", 1, "")]


def test_a_removed_label_stays_removed_beside_the_input(save, tmp_path):
    data, output = save(FILE), tmp_path / "labelled.csv"
    with opened(data, tmp_path / "store") as project:
        give(project, {0: Answer(None, "in review"), 2: Answer((1,), "at random")})
        LabelledFile(project, output, Origin(), overwrite=False).write()
    splits = read_collection([data, output], ReadOptions()).splits
    assert sorted(splits.train.inputs) == ["second of them", "third of them"]
    assert sorted(splits.unlabelled) == ["first of them", "fourth of them"]


@pytest.mark.parametrize("output", ["labelled.csv", "labelled.parquet", "labelled.xlsx"])
def test_an_answer_keeps_its_row_when_that_leaves_the_file(output, serve, no_encoder, page):
    data = [{"id": i, "text": f"the text {x}", "city": "Bern"} for i, x in enumerate("abcd")]
    give(serve(data, "up,down", no_encoder).project, {1: Answer((1,), "at random")})
    app = serve([{"id": x["id"], "text": x["text"] + "!"} for x in data], None, no_encoder, output)
    page.goto(app.url)
    expect(page.locator("#notices")).to_contain_text("match no row of the file now: 1")
    serve.stop()
    [row] = read_collection(app.output, ReadOptions(), read_classes("up,down")).splits.rows
    assert (int(row.record["id"]), row.record["city"], row.label) == (1, "Bern", "up")


def test_another_input_cannot_join_a_project_but_a_renamed_one_can(serve, save, no_encoder):
    give(serve(save(FILE), None, no_encoder).project, {2: Answer((1,), "at random")})
    with pytest.raises(CatError, match=r"is the project of data\.csv"):
        serve(save(FILE.replace("them", "those"), "other.csv"), None, no_encoder)
    assert len(serve(save(FILE, "renamed.csv"), None, no_encoder).project.labelled()) == 3


def test_a_text_too_long_for_xlsx_is_told_at_the_start(serve, no_encoder):
    with pytest.raises(CatError, match="Row 2 does not fit in xlsx"):
        serve([{"text": "a text"}, {"text": "long " * 7000}], "up,down", no_encoder, "out.xlsx")


def test_labels_that_say_a_class_was_split_reopen_its_answers(save, tmp_path):
    data, store = save("text\nfirst of them\nsecond of them\n"), tmp_path / "store"
    with opened(data, store, "up,down") as project:
        give(project, {0: Answer((1,), "at random"), 1: Answer((2,), "by the model")})
    labels = {"rising": {"replaces": "up"}} | {x: {"split_from": "down"} for x in ("slow", "fast")}
    with opened(data, store, labels) as project:
        assert labels_of(project) == [["first of them", "rising", "at random"]]
        assert project.reopened == {1: "by the model"}


def test_train_reads_older_files_in_the_pages_classes(save, tmp_path):
    old = "text,label\na first,bill\na second,ship\na third,misc\na fourth,junk\na fifth,other\n"
    data, output = save(old), tmp_path / "labelled.csv"
    with opened(data, tmp_path / "store") as project:
        number = {one.name: i for i, one in project.classes.items()}
        project.save_class("billing", "", number["bill"])
        project.merge(number["misc"], number["ship"])
        project.delete_class(number["junk"])
        LabelledFile(project, output, Origin(), overwrite=False).write()
    rows = read_collection(
        data, ReadOptions(), read_classes(tmp_path / "classes.json")
    ).splits.train
    assert rows.class_counts == {"billing": 1, "ship": 2, "other": 1}


def test_the_pages_classes_keep_all_that_labels_said(save, tmp_path):
    data = save("text,label\na first,0\na second,1\na third,shipping\na fourth,2\na fifth,misc\n")
    labels = [
        {"name": "billing", "code": 0, "examples": ["mine"], "split_from": "misc"},
        {"name": "billing", "labelled_by": "model", "examples": ["a model's"]},
        {"name": "delivery", "code": 1, "replaces": "shipping"},
        {"name": "junk", "code": 2},
    ]
    with opened(data, tmp_path / "store", labels) as project:
        project.delete_class(3)
        LabelledFile(project, tmp_path / "labelled.csv", Origin(), overwrite=False).write()
    classes = read_classes(tmp_path / "classes.json")
    assert (classes[0].examples, classes[0].model_labelled) == (
        ("mine", "a model's"),
        {"a model's"},
    )
    splits = read_collection(data, ReadOptions(), classes).splits
    assert splits.train.class_counts == {"billing": 1, "delivery": 2}
    assert sorted(splits.to_relabel) == ["a fifth", "a fourth"]


def test_the_fingerprint_follows_every_cell_and_a_models_labels(save, tmp_path):
    def fingerprint(first, label):
        lines = f"id,text,labelled_by,label\n{first},a text,model,{label}\n2,another,,up\n"
        with opened(save(lines), tmp_path / "store", "up,down") as project:
            return project.fingerprint()

    assert len({fingerprint(*x) for x in [(1, "up"), (1, "up"), (3, "up"), (1, "down")]}) == 3


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet"])
def test_no_class_is_an_answer_in_every_format(output, serve, no_encoder):
    data = [{"id": i, "text": f"the text {x}"} for i, x in enumerate("abcdefgh")]
    app = serve(data, "up,down", no_encoder, output, task="multi_label")
    give(app.project, {i: Answer((1 + i % 2,) if i else (), "at random") for i in range(8)})
    serve.stop()
    rows = read_collection(app.output, ReadOptions()).splits.train
    assert (rows.task, len(rows), rows.labels[0]) == ("multi_label", 8, [])


def test_a_kept_row_has_the_types_of_its_cells(tmp_path):
    row = {"at": datetime(2026, 1, 2, 3, tzinfo=UTC), "on": date(2026, 1, 2), "raw": [b"\xff"]}
    row |= {"price": Decimal("1.50"), "took": timedelta(minutes=3), "name": "2026-01-02"}
    with closing(Store(tmp_path / "store")) as store:
        store.keep_rows({"a text": [row]})
        assert repr(store.rows()) == repr({"a text": [row]})


def test_a_store_of_format_1_refuses_another_input(serve, save, no_encoder, tmp_path):
    (folder := tmp_path / "labelled.csv.hf-cat").mkdir()
    shutil.copy(STORES / "format-1.sqlite", folder / "answers.sqlite")
    with pytest.raises(CatError, match="has other texts"):
        serve(save(FILE.replace("them", "those")), None, no_encoder)
    assert serve(save(FILE), None, no_encoder).project.labelled()


def test_a_later_file_may_relabel_a_whole_class(serve, save, no_encoder):
    later = save("text,label\nsecond of them,sideways\n", "later.csv")
    project = serve(save(FILE), None, no_encoder, more=[later]).project
    assert [label for _, label, _ in labels_of(project)] == ["up", "sideways"]


def test_what_is_left_after_many_picks_is_never_called_random(serve, no_encoder):
    texts = [f"the text of row {i}" for i in range(200)]
    app = serve([{"text": text} for text in texts], "up,down", no_encoder)
    free = [i for i, text in enumerate(texts) if not is_reserved(text)]
    give(app.project, dict.fromkeys(free[:100], Answer((1,), "in review")))
    while asked := app.picker.next_question():
        assert (asked.picked == "at random") == is_reserved(texts[asked.row])
        give(app.project, {asked.row: Answer((2,), asked.picked)})
    assert len(app.project.labelled()) == 200
