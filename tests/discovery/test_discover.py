import json
import random
from collections import Counter

import pytest
import yaml

import hf_cat
from hf_cat import CatError
from hf_cat.data.named_classes import read_classes
from hf_cat.discovery.keywords import keywords_of
from recipes.annotating.chat_server import completion, serving
from recipes.tiny import TOPICS


def texts_about(topics, count, seed=0):
    """Each has only its topic's words, since a tiny encoder knows no meanings."""
    rng = random.Random(seed)
    return {" ".join(rng.choices(TOPICS[x], k=7)): x for x in topics for _ in range(count)}


TRUTH = texts_about(TOPICS, 40)
TEXTS = list(TRUTH)


@pytest.fixture
def inbox(save):
    return save("\n".join(["id,text", *(f"{i},{x}" for i, x in enumerate([*TEXTS, TEXTS[0], ""]))]))


@pytest.fixture
def discover(encoder):
    return lambda *arguments, **options: hf_cat.discover(*arguments, encoder=encoder, **options)


def topics_in(rows):
    return Counter(TRUTH[[*TEXTS, TEXTS[0]][row - 2]] for row in rows)


@pytest.mark.parametrize("pool", [5000, 60])
def test_every_row_is_in_the_group_of_its_topic(pool, cli, inbox, encoder, monkeypatch):
    monkeypatch.setattr("hf_cat.data.corpus.MAX_POOL", pool)
    command = "discover", inbox, "--encoder", encoder, "--count", 3, "--json"
    groups = cli(*command).json()["groups"]
    assert sorted(row for one in groups for row in one["rows"]) == list(range(2, len(TEXTS) + 3))
    for group in groups:
        [(topic, rows)] = topics_in(group["rows"]).items()
        assert rows == group["size"]
        assert set(group["name"].split()) <= set(TOPICS[topic])
    assert cli(*command).json()["groups"] == groups


def test_the_groups_of_several_files_list_texts_and_no_row_numbers(cli, encoder, tmp_path):
    files = tmp_path / "even.txt", tmp_path / "odd.txt"
    for start, path in enumerate(files):
        path.write_text("\n".join(TEXTS[start::2]))
    groups = cli("discover", *files, "--encoder", encoder, "--count", 3, "--json").json()["groups"]
    wanted = {frozenset(x for x in TEXTS if TRUTH[x] == topic) for topic in TOPICS}
    assert {frozenset(group["texts"]) for group in groups} == wanted
    assert [group["rows"] for group in groups] == [None] * 3


def test_the_edited_file_trains_a_model(discover, inbox, encoder, tmp_path):
    path = tmp_path / "classes.yaml"
    assert len(discover(inbox, output=path).groups) == 6
    entries = yaml.safe_load(path.read_text())
    for entry in entries:  # which renames and merges them
        entry["name"] = TRUTH[entry["examples"][0]]
    path.write_text(yaml.safe_dump(entries))
    model, _, result = hf_cat.train(inbox, labels=path, encoder=encoder)
    assert [row["prediction"] for row in hf_cat.predict(model, TEXTS)] == list(TRUTH.values())
    assert result.estimate is None
    assert all(label.is_model_labelled for label in result.data.example_rows().provenance)


def test_a_text_stays_text_in_the_file_and_the_page(discover, tmp_path):
    texts = [f"<script>{x}</script>\n- name: x\u2028# \x00'\"" for x in TEXTS]
    found = discover(texts, 3, tmp_path / "classes.yaml", report=tmp_path / "map.html")
    classes = read_classes(tmp_path / "classes.yaml")
    assert [list(one.examples) for one in classes] == [one.examples for one in found.groups]
    page = (tmp_path / "map.html").read_text()
    assert "<script" not in page
    assert page.count("<circle") == len(texts)


@pytest.mark.parametrize(
    ("texts", "others", "keyword"),
    [
        (["My parcel isn't here", "Where's the parcel?"], ["My card is lost"] * 2, "parcel"),
        (["我的包裹还没到", "包裹在哪里"], ["我的卡丢了", "卡在哪里"], "包裹"),
        (["パスワードを忘れました", "パスワードの変更"], ["荷物が届きません"] * 2, "パスワード"),
        (["ลืมรหัสผ่าน", "เปลี่ยนรหัสผ่านไม่ได้"], ["พัสดุยังไม่มา"] * 2, "รหัสผ่า"),
        (["मेरा पैकेट कहाँ है", "पैकेट नहीं आया"], ["मेरा कार्ड कहाँ है"] * 2, "पैकेट"),
    ],
)
def test_keywords_are_found_in_any_script(texts, others, keyword):
    assert keyword in keywords_of([texts, others])[0][0]


def test_a_language_model_names_the_groups(discover, inbox):
    def respond(asked):
        topic = TRUTH[json.loads(asked.text)["texts"][0]]
        return completion("Hm" if topic == "food" else {"name": "Outdoors", "description": topic})

    with serving(respond) as server:
        found = discover(inbox, 3, llm="tiny-chat", base_url=server.url)
    named = {one.description: one.name for one in found.groups}
    assert {named["sport"], named["weather"]} == {"Outdoors", "Outdoors 2"}
    assert set(named[""].split()) <= set(TOPICS["food"])
    assert "named 2 of the 3" in found.notes[0]


@pytest.fixture(scope="module")
def model(encoder):
    rows = texts_about(["food", "sport"], 60, seed=1)
    data = {"text": list(rows), "label": list(rows.values())}
    return hf_cat.train(data, encoder=encoder, method="frozen").model


class TestGivenAModel:
    def test_it_finds_the_class_that_the_model_lacks(self, model, inbox, tmp_path):
        found = hf_cat.discover(inbox, model=model, output=tmp_path / "classes.yaml")
        assert set(topics_in(row for one in found.groups for row in one.rows)) == {"weather"}
        names = [one.name for one in read_classes(tmp_path / "classes.yaml")]
        assert names == ["food", "sport", *(one.name for one in found.groups)]

    def test_it_finds_a_few_texts_that_recur(self, model):
        [found] = hf_cat.discover(TEXTS[:80] + TEXTS[80:84] * 10, model=model).groups
        assert found.size == 40

    def test_it_says_when_there_is_none(self, model):
        found = hf_cat.discover(TEXTS[:80], model=model)
        assert (found.groups, found.verdict[:12]) == ([], "No new class")
        assert "No new class" in hf_cat.report(found)


def test_one_step_splits_a_class(discover, encoder, save, tmp_path):
    old = (f"{x},{'food' if y == 'food' else 'outdoors'}" for x, y in TRUTH.items())
    labelled, path = save("\n".join(["text,label", *old])), tmp_path / "classes.yaml"
    found = discover(labelled, 2, path, split="Outdoors")
    assert sorted(map(list, (topics_in(x.rows) for x in found.groups))) == [["sport"], ["weather"]]
    data = hf_cat.train(labelled, labels=path, encoder=encoder).result.data
    assert (data.labelled.class_counts, len(data.unlabelled)) == ({"food": 40}, 80)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (TEXTS[:5], {}, "at least 10"),
        (TEXTS, {"count": 1}, "from 2 to 60"),
        (TEXTS, {"output": "classes.csv"}, "in .yaml"),
        (TEXTS, {"split": "food"}, "No row has the label"),
        (TEXTS, {"llm": "tiny-chat"}, "There is no default"),
    ],
)
def test_bad_input_is_refused(data, options, cause, discover):
    with pytest.raises(CatError, match=cause):
        discover(data, **options)
