"""A model's labels train, a person's overrule them, and only a person's give a score."""

import csv
import random

import pytest

import hf_cat
from hf_cat.data.collection import read_collection
from hf_cat.data.provenance import MIN_FAIR_ROWS
from hf_cat.files.options import ReadOptions
from recipes.annotating.chat_server import completion
from recipes.tiny import TOPICS, toy_rows


def rows_in(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture
def by_person(texts, truth, save):
    return save("\n".join(["text,label", *(f"{x},{truth(x)}" for x in texts[:40])]), "mine.csv")


@pytest.fixture
def train(cli, encoder, tmp_path):
    flags = "--encoder", encoder, "--method", "frozen", "--output", tmp_path / "model", "--json"
    return lambda *arguments: cli("train", *arguments, *flags, "--overwrite").json()


def test_answers_alone_train_a_model_that_claims_no_accuracy(
    cli, asking, inbox, encoder, train, truth, tmp_path
):
    answers = tmp_path / "answers.csv"
    flags = "--labels", "food,sport,weather", "--count", 60, "--encoder", encoder, "--json"
    done = cli("annotate", inbox, *asking, *flags, "--output", answers).json()
    assert [done[key] for key in ("answered", "failed", "requests", "tokens")] == [60, 0, 60, 3300]
    for row in rows_in(answers):
        assert (row["label"], row["labelled_by"]) == (truth(row["text"]), "model: tiny-chat")
        assert row["sender"] == f"customer{row['id']}@example.com"

    trained = train(inbox, answers)
    assert trained["metrics"] == {}
    assert trained["model_labelled"] == [
        {"name": "tiny-chat", "rows": 60, "weight": 1, "metrics": {}}
    ]
    assert any("suggest DATA --random --count 30" in note for note in trained["notes"])
    for name in ("README.md", "report.html"):
        assert "model-labelled, by tiny-chat" in (tmp_path / "model" / name).read_text()


def test_a_person_s_rows_score_both_models(server, annotate, inbox, by_person, texts, truth, train):
    wrong = {text: "food" if truth(text) != "food" else "sport" for text in texts[:10]}
    wrong |= dict.fromkeys(texts[:5], "none of these")
    server.respond = lambda asked: completion(wrong.get(asked.text) or truth(asked.text))
    answers = inbox.with_name("answers.csv")
    annotate([inbox, by_person], 120, answers)
    for files in ([by_person, answers], [answers, by_person]):
        trained = train(inbox, *files)
        [labeller] = trained["model_labelled"]
        assert (trained["rows"], labeller["rows"], labeller["scored_rows"]) == (40, 80, 40)
        assert labeller["metrics"] == {"accuracy": 0.75}
        assert labeller["trained_metrics"]["accuracy"] == trained["metrics"]["accuracy"] > 0.8
    assert "its accuracy is 0.7500" in (inbox.parent / "model/README.md").read_text()


def test_the_rows_that_are_drawn_later_have_been_answered(annotate, inbox, encoder, tmp_path):
    found = annotate(inbox, 120, tmp_path / "answers.csv")
    sheet = hf_cat.suggest([inbox, tmp_path / "answers.csv"], MIN_FAIR_ROWS, random=True)
    assert {one.text for one in sheet.suggestions} < set(found.labels)
    assert not any(found.provenance[one.text].can_guide for one in sheet.suggestions)


def test_a_row_that_a_person_picked_and_labelled_is_never_sent(
    server, annotate, inbox, texts, save
):
    lines = (f"{text},by the model,food" for text in texts[:50])
    annotate([inbox, save("\n".join(["text,how_picked,label", *lines]))])
    assert {asked.text for asked in server.requests} == set(texts[50:])


@pytest.mark.parametrize("is_sound", [True, False])
def test_the_person_s_rows_decide_how_much_a_machine_s_labels_count(
    is_sound, by_person, texts, truth, save, train
):
    shifted = dict(zip(TOPICS, [*TOPICS][1:] + [*TOPICS][:1], strict=True))
    lines = (f"{x},{truth(x) if is_sound else shifted[truth(x)]}" for x in texts[40:])
    rules = save("\n".join(["text,label", *lines]), "rules.csv")
    trained = train(by_person, "--model-labelled", rules)
    [labeller] = trained["model_labelled"]
    assert (labeller["name"], labeller["weight"]) == ("rules.csv", 1 if is_sound else 0.01)
    assert trained["rows"] == 40
    assert trained["metrics"]["accuracy"] > 0.8


def test_a_machine_s_answer_for_a_test_row_does_not_train(annotate, inbox, by_person, texts, train):
    annotate(inbox, output=inbox.with_name("answers.csv"))
    trained = train(inbox.with_name("answers.csv"), "--test", by_person)
    assert (trained["train_rows"], trained["test_overlap"]) == (len(texts) - 40, 0)
    assert trained["model_labelled"][0]["metrics"] == {"accuracy": 1}


def test_a_sheet_does_not_carry_a_machine_s_mark_over_to_a_person(texts, save, tmp_path):
    rules = save("\n".join(["text,label,labelled_by", *(f"{x},food,model: rules" for x in texts)]))
    hf_cat.suggest(rules, 30, tmp_path / "sheet.csv", random=True)
    assert "labelled_by" not in rows_in(tmp_path / "sheet.csv")[0]


def test_a_data_set_keeps_who_labelled_it(annotate, inbox, encoder, tmp_path):
    annotate(inbox, output=tmp_path / "answers.csv")
    with pytest.warns(UserWarning, match="model-labelled cannot score"):
        rows = hf_cat.read_dataset(tmp_path / "answers.csv")
    assert hf_cat.train(rows, encoder=encoder, method="frozen").result.estimate is None


def test_none_of_these_is_an_answer_and_no_label(server, annotate, tmp_path):
    server.respond = lambda _: completion({"label": "none of these"})
    found = annotate(["soup today"], output=tmp_path / "answers.csv")
    assert (found.tally.answered, found.tally.none_of_these) == (1, 1)
    assert rows_in(tmp_path / "answers.csv")[0]["label"] == ""


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_several_labels_or_none_come_back_from_the_file(
    suffix, server, annotate, encoder, tmp_path
):
    rows = toy_rows(80, "multi_label")
    labels, answers = dict(zip(rows.inputs, rows.labels, strict=True)), tmp_path / f"a{suffix}"
    server.respond = lambda asked: completion({"labels": labels[asked.text]})
    found = annotate(list(labels), 40, answers, task="multi_label")
    read = hf_cat.train(answers, encoder=encoder).result.data.labelled
    assert dict(zip(read.inputs, read.labels, strict=True)) == found.labels
    assert found.labels.items() < labels.items()
    assert [] in read.labels


class TestAskingAgain:
    @pytest.fixture
    def new(self, save):
        texts = random.Random(0).sample(sorted(set(toy_rows(60, seed=5).inputs)), 40)
        return save("\n".join(["id,text", *(f"{i},{x}" for i, x in enumerate(texts)), "40,"]))

    @pytest.fixture
    def predict(self, trained, server, new):
        plain = list(hf_cat.predict(trained().model, new))
        middle = sorted(row["score"] for row in plain[:40])[20]
        asking = {"llm": "tiny-chat", "base_url": server.url, "min_confidence": middle}
        return lambda **options: hf_cat.predict(trained().model, new, **asking | options)

    def test_only_the_undecided_rows_are_sent(self, predict, server, truth):
        rows = list(predict())
        theirs = [row for row in rows if row["answered_by"] == "model: tiny-chat"]
        assert sorted(row["text"] for row in theirs) == sorted(x.text for x in server.requests)
        assert [(x["prediction"], x["score"]) for x in theirs] == [
            (truth(x["text"]), None) for x in theirs
        ]
        assert [row["answered_by"] for row in rows].count("hf_cat") == len(theirs) == 20
        assert rows[-1]["answered_by"] is rows[-1]["prediction"] is None

    def test_rows_past_the_count_or_with_a_failure_stay_undecided(self, predict, server):
        usual = server.respond
        server.respond = lambda x: usual(x) if len(server.requests) > 1 else completion("Hm")
        rows = predict(count=5)
        assert sum(row["prediction"] is None for row in rows) == rows.undecided == 1 + 16
        assert len(server.requests) == 5

    def test_its_output_trains_the_next_model(self, predict, by_person, train, tmp_path):
        predict().save(tmp_path / "answered.csv")
        trained = train(by_person, tmp_path / "answered.csv")
        assert [(x["name"], x["rows"]) for x in trained["model_labelled"]] == [("tiny-chat", 20)]
        assert (trained["rows"], trained["unlabelled_rows"]) == (40, 20)

    def test_a_later_prediction_is_not_taken_for_its_answer(
        self, predict, server, trained, tmp_path
    ):
        server.respond = lambda _: completion("food")
        predict().save(tmp_path / "once.csv")
        hf_cat.predict(trained().model, tmp_path / "once.csv").save(tmp_path / "twice.csv")
        rows = read_collection(tmp_path / "twice.csv", ReadOptions()).splits.train
        assert rows.class_counts == {"food": 20}

    def test_it_needs_a_threshold(self, predict):
        with pytest.raises(hf_cat.CatError, match="--min-confidence"):
            predict(min_confidence=None)
