from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from hf_cat import CatClassifier, CatError
from hf_cat.inference.explanation import delete, explain
from hf_cat.inference.torch_backend import torch_predictor
from recipes.tiny import toy_rows
from recipes.trust.measure import check_explanations


def strongest(explanation):
    return max(explanation.words, key=lambda word: word.weight).word


@pytest.fixture
def predictor(trained):
    return torch_predictor(trained().model)


@pytest.mark.parametrize("options", [{}, {"method": "cnn"}, {"method": "probe"}])
def test_the_topic_word_weighs_most_in_either_branch(trained, options):
    explanation = explain(torch_predictor(trained(**options).model), "some pizza today")
    assert (explanation.label, strongest(explanation)) == ("food", "pizza")


def test_a_weight_is_the_fall_in_log_odds_with_and_without_the_strongest_word(predictor):
    explanation = explain(predictor, "rain and pizza", "weather")
    scores = predictor.scores(["rain and pizza", "and pizza", "rain and", "and"])[:, 2]
    whole, no_rain, no_pizza, neither = logit(scores)
    rain, _, pizza = (word.weight for word in explanation.words)
    assert explanation.score == pytest.approx(scores[0], rel=1e-3)
    assert rain == pytest.approx(whole - no_rain, abs=1e-3)
    assert pizza == pytest.approx((whole - no_pizza + no_rain - neither) / 2, abs=1e-3)
    assert pizza < 0 < rain


def test_each_of_several_labels_has_its_own_words(trained):
    predictor = torch_predictor(trained("multi_label").model)
    assert strongest(explain(predictor, "the soup and a storm", "food")) == "soup"
    assert strongest(explain(predictor, "the soup and a storm", "weather")) == "storm"


def test_a_pair_is_weighted_in_the_labels_units(trained):
    predictor, pair = (
        torch_predictor(trained("regression", pairs=True).model),
        ("a soup", "the bread"),
    )
    explanation = explain(predictor, pair)
    assert [(word.side, word.word) for word in explanation.words] == [
        (0, "a"),
        (0, "soup"),
        (1, "the"),
        (1, "bread"),
    ]
    whole, *left = predictor.scores(
        [pair, ("soup", "the bread"), ("a", "the bread"), ("a soup", "bread"), ("a soup", "the")]
    )[:, 0]
    top = np.argmin(left)
    assert explanation.label is None
    assert explanation.words[top].weight == pytest.approx(whole - left[top], abs=1e-3)
    with pytest.raises(CatError, match="no label to choose"):
        explain(predictor, pair, "food")
    with pytest.raises(CatError, match="takes pairs"):
        explain(predictor, "a soup")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't  re-do it :(", ["Don't", "re-do", "it", ":("]),
        ("很好吃，pizza好", ["很", "好", "吃", "，", "pizza", "好"]),
        ("बहुत अच्छा 👍🏽", ["बहुत", "अच्छा", "👍🏽"]),
        ("  ", []),
    ],
)
def test_words_in_any_script(predictor, text, words):
    found = explain(predictor, text).words
    assert [word.word for word in found] == [text[word.start : word.end] for word in found] == words


@pytest.mark.parametrize(
    ("text", "word", "left"),
    [
        ("a b c", "a", "b c"),
        ("a b c", "b", "a c"),
        ("a b c", "c", "a b"),
        ("a b.", "b", "a."),
        ("a,b", ",", "a b"),
        ("很好吃", "好", "很吃"),
    ],
)
def test_deleting_leaves_natural_text(text, word, left):
    assert delete(text, text.index(word), text.index(word) + 1) == left


def test_a_long_text_costs_few_passes_and_still_finds_its_word(trained, monkeypatch):
    model, passes = trained(method="cnn").model, []
    monkeypatch.setattr(model.config, "max_tokens", 256)
    plain = torch_predictor(model)
    predictor = replace(plain, backend=lambda rows: passes.extend(rows) or plain.backend(rows))
    explanation = explain(predictor, "the " * 130 + "pizza " + "the " * 5000 + "rain", "food")
    assert strongest(explanation) == "pizza"
    assert len(explanation.words) == 254
    assert len(passes) < 100


def test_the_estimator_and_the_command_agree(cli, trained, tmp_path, monkeypatch):
    trained().model.save_pretrained(tmp_path)
    text = "[bold]the tennis\x1b coach"
    expected = CatClassifier.from_pretrained(tmp_path).explain(text, "sport")
    found = cli("explain", tmp_path, "--text", text, "--label", "sport", "--json").json()
    assert (found["text"], found["label"]) == (text, "sport")
    weights = [word["weight"] for word in found["words"]]
    np.testing.assert_allclose(weights, [word.weight for word in expected.words], atol=1e-4)

    plain = cli("explain", tmp_path, "--text", text).out
    assert "[bold]the tennis" in plain and "\x1b" not in plain
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "mpizza\x1b[0m" in cli("explain", tmp_path, "--text", "the pizza").out
    refusal = cli("explain", tmp_path, "--text", text, "--label", "news", code=2).err
    assert "food, sport, weather" in refusal


def test_the_top_words_matter_more_than_random_ones(encoder):
    rows = toy_rows(100)
    model = CatClassifier(encoder, method="frozen").fit(rows.inputs[:80], rows.labels[:80])
    found = check_explanations(model, rows.inputs[80:], seed=0)
    assert found["top_fall"] > 2 * found["random_fall"] > 0


def test_texts_that_share_a_limit_list_only_the_words_that_were_read(trained):
    model = trained(pairs=True, pair_encoding="together", max_length=13).model
    words = explain(torch_predictor(model), ("soup " * 20, "rain " * 20)).words
    assert [word.word for word in words] == ["soup"] * 5 + ["rain"] * 5
