"""Zip files, and JSON with several lists of rows."""

import json

import pytest

from hf_cat.data.read import read_labelled
from hf_cat.errors import CatError

ROWS = [{"text": "My card was charged twice", "label": "a"}, {"text": "No box came", "label": "b"}]
CLASSES = [{"id": number, "name": name} for number, name in enumerate("abc")]
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("document", "path"),
    [
        ({"classes": CLASSES, "examples": ROWS}, "examples"),
        ({"classes": CLASSES, "result": {"page": {"rows": ROWS}}}, "result.page.rows"),
        ({"app": {"classes": CLASSES, "rows": ROWS}}, "app.rows"),
        ({"classes": CLASSES, "texts": [{"text": row["text"]} for row in ROWS]}, "texts"),
    ],
)
@pytest.mark.parametrize("is_zipped", [False, True])
def test_the_likeliest_list_is_offered_as_a_flag(table, zipped, document, path, is_zipped):
    content = zipped({"a.json": json.dumps(document)}) if is_zipped else json.dumps(document)
    with pytest.raises(CatError, match=f"first: '{path}'.*--sheet {path}$"):
        table(content, "a.json")
    assert table(content, "a.json", ["text"], sheet=path)[0] == [(row["text"],) for row in ROWS]
    with pytest.raises(CatError, match=f"no table 'other'.*'{path}'"):
        table(content, "a.json", sheet="other")


@pytest.mark.parametrize(("name", "content"), [("a.jsonl", JSONL), ("a.csv", "text\nTea\n")])
def test_a_file_with_one_table_takes_no_sheet(table, name, content):
    with pytest.raises(CatError, match="leave out --sheet"):
        table(content, name, sheet="1")


def test_a_zip_of_one_file_is_that_file(read, zipped):
    content = zipped({"all.jsonl": JSONL, "__MACOSX/._all.jsonl": "x", "README.txt": "Hello"})
    assert read(content, "export.zip").labels == ["a", "b"]


def test_a_zip_with_a_file_for_each_annotator(read, zipped):
    content = zipped({"admin.jsonl": "", "ann.jsonl": JSONL})
    with pytest.raises(CatError, match=r"--sheet ann\.jsonl"):
        read(content, "export.zip")
    assert read(content, "export.zip", sheet="ann.jsonl").labels == ["a", "b"]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"word/document.xml": "<a/>"}, "a Word document, not a table"),
        ({"mimetype": "application/vnd.oasis.opendocument.text"}, "OpenDocument"),
        ({"photo.png": ""}, "zip of 'photo.png'. Unpack it"),
        ({"intents/a_usersays_en.json": "[]"}, "Dialogflow"),
    ],
)
def test_other_zips_are_named(read, zipped, members, message):
    with pytest.raises(CatError, match=message):
        read(zipped(members), "a.zip")


def test_folders_without_texts_list_their_files(save, tmp_path):
    save("{}", "export/meta/a.json")
    save(JSONL, "export/rows/b.jsonl")
    with pytest.raises(CatError, match=r"first: 'rows/b\.jsonl', 'meta/a\.json'"):
        read_labelled(tmp_path / "export")


def test_intents_whose_examples_are_objects(table):
    intents = [{"intent": name, "examples": [{"text": f"About {name}"}]} for name in "ab"]
    assert table(json.dumps({"intents": intents}), "a.json")[0] == [
        ("About a", "a"),
        ("About b", "b"),
    ]


def test_an_object_from_texts_to_labels_is_not_one_row(table):
    with pytest.raises(CatError, match="seem to be texts"):
        table(json.dumps({f"Soup number {i}": "ab"[i % 2] for i in range(4)}), "a.json")
