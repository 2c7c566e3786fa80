"""Old labels, once `--labels` says that their class was renamed, merged or split."""

import pytest

import hf_cat
from hf_cat import CatError
from hf_cat.data.collection import read_collection
from hf_cat.data.named_classes import read_classes
from hf_cat.files.options import ReadOptions
from recipes.tiny import toy_rows

ROWS = toy_rows(120)
TRUTH = dict(zip(ROWS.inputs, ROWS.labels, strict=True))
OUTDOORS = [text for text, label in TRUTH.items() if label != "food"]
SPLIT = {"food": {"replaces": "meals"}} | {
    x: {"split_from": "Outdoors"} for x in ("sport", "weather")
}


@pytest.fixture
def old(save):
    lines = (f"{x},{'outdoors' if x in OUTDOORS else 'meals'}" for x in TRUTH)
    return save("\n".join(["text,label", *lines]), "old.csv")


@pytest.fixture
def answered(save):
    def answered(texts):
        lines = (f"{x},at random,{TRUTH[x]}" for x in texts)
        return save("\n".join(["text,how_picked,label", *lines]), "new.csv")

    return answered


@pytest.fixture
def train(encoder):
    return lambda *files, **options: hf_cat.train(
        files, encoder=encoder, method="frozen", **options
    )


def test_a_renamed_class_keeps_its_rows_and_a_split_one_is_asked_about_first(old, encoder):
    corpus = read_collection(old, ReadOptions(), read_classes(SPLIT)).corpus
    assert (set(corpus.labelled.labels), list(corpus.unlabelled)) == ({"food"}, OUTDOORS)
    asked = hf_cat.suggest(old, len(OUTDOORS) + 5, labels=SPLIT, encoder=encoder).suggestions
    assert [one.text for one in asked] == OUTDOORS


def test_relabelled_rows_score_only_once_all_are_back(old, answered, train):
    estimate = train(old, answered(OUTDOORS[:40]), labels=SPLIT).result.estimate
    assert set(estimate.data.labels) == {"food"}
    assert "only on texts outside 'Outdoors'" in estimate.how
    estimate = train(old, answered(OUTDOORS), labels=SPLIT).result.estimate
    assert len(estimate.data) == len(TRUTH)


def test_a_missing_class_is_never_dropped_in_silence(old, train):
    with pytest.raises(CatError, match="'replaces: meals'"):
        train(old, labels="food,sport,outdoors")
    with pytest.raises(CatError, match="still a class"):
        train(old, labels={"meals": None, "outdoors": None, "sport": {"replaces": "outdoors"}})
    with pytest.raises(CatError, match="write split_from"):
        train(old, labels={x: {"replaces": "outdoors"} for x in ("sport", "weather")})


def test_a_split_class_stays_split_when_all_its_parts_but_one_are_deleted(old):
    classes = read_classes({"meals": None, "sport": {"split_from": "outdoors"}})
    assert set(read_collection(old, ReadOptions(), classes).corpus.labelled.labels) == {"meals"}


def test_a_test_file_with_the_old_label_scores_the_other_classes(old, answered, train):
    model, _, result = train(old, answered(OUTDOORS), labels=SPLIT, test=old)
    for scored in (result.test, hf_cat.evaluate(model, old)):
        assert set(scored.data.labels) == {"food"}
        assert "other classes alone" in " ".join(scored.notes)


def test_two_models_are_compared_on_what_both_can_answer(old, answered, train, write_rows):
    before, test = train(old).model, toy_rows(60, seed=9)
    after = train(old, answered(OUTDOORS), labels=SPLIT).model
    scored = hf_cat.evaluate(after, write_rows(test), against=before)
    assert set(scored.against.new.data.labels) == {"food"}
    assert scored.against.old.metrics["accuracy"] > 0.8
    assert not scored.against.gap.is_real
    assert len(scored.data) == 60
    assert "leaves out 'sport', 'weather'" in " ".join(scored.notes)


def test_a_merged_class_is_credited_with_the_answers_of_its_parts(answered, train, write_rows):
    rows, merged = answered(TRUTH), {"food": None, "outdoors": {"replaces": ["sport", "weather"]}}
    after, before = train(rows, labels=merged).model, train(rows).model
    against = hf_cat.evaluate(after, write_rows(toy_rows(60, seed=9)), against=before).against
    assert len(against.old.data) == 60
    assert against.old.metrics["accuracy"] > 0.8
