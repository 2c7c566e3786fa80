import ast
import html
import re
from copy import deepcopy

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from hf_cat import BertWithDomainCNN, BertWithDomainCNNConfig, CatClassifier
from hf_cat.hub import card
from hf_cat.hub.checkpoint import load_checkpoint, save_checkpoint
from hf_cat.inference.torch_backend import torch_predictor
from recipes.publish import HubConfig
from recipes.tables import REPOSITORY

HOSTILE = [
    "<script>alert(1)</script>",
    "a | b \\| c",
    "[link](https://example.org) ![x](y)",
    "**bold** _leaning_ `code` ~~gone~~ snake_case",
    "x\n---\nlicense: mit\n---\n# Title",
    "```python\nraise SystemExit\n```",
    "{{ 7 * 7 }} &amp; <!-- \\",
]


def test_the_card_states_the_facts_of_training(trained):
    run = trained()
    config = deepcopy(run.model.config)
    config.encoder_name = "someone/encoder"
    written = ModelCard(card.render_card(config, "me/topics"))

    assert written.data.base_model == "someone/encoder"
    results = {result.metric_type: result.metric_value for result in written.data.eval_results}
    assert results == pytest.approx(run.result.estimate.metrics, abs=1e-4)
    for fact in (
        "| food | 30 |",
        "| method | frozen |",
        "| word size | 16 |",
        run.result.estimate.how,
    ):
        assert fact in written.text
    assert f"{run.result.estimate.interval()[0]:.4f} to" in written.text
    assert not any(text in written.content for text in run.result.data.labelled.texts)


@pytest.mark.parametrize(
    "stored", [{"intervals": {"accuracy": [0.7, 0.9]}}, {"interval": [0.7, 0.9]}], ids=str
)
def test_the_interval_is_shown_as_any_release_stored_it(stored):
    scores = {"metrics": {"accuracy": 0.8}, "scored": "on a test file", "scored_rows": 50}
    config = BertWithDomainCNNConfig(training_summary=scores | stored)
    assert "| Accuracy | 0.8000 | 0.7000 to 0.9000 |" in card.render_card(config)


@pytest.mark.parametrize(
    ("task", "pairs"), [("classification", False), ("multi_label", False), ("regression", True)]
)
def test_the_snippet_runs_in_the_folder(
    trained, task, pairs, snippet, tmp_path, monkeypatch, capsys
):
    model = trained(task, pairs=pairs).model
    model.save_pretrained(tmp_path)
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()
    exec(snippet((tmp_path / "README.md").read_text()), {})

    answer = ast.literal_eval(capsys.readouterr().out)
    scores = [one["score"] for one in (answer if isinstance(answer, list) else [answer])]
    text = ("One text.", "Another text.") if pairs else "Your text here."
    assert sorted(scores) == pytest.approx(
        sorted(torch_predictor(model).scores([text])[0]), abs=1e-5
    )


def test_labels_stay_text():
    def rendered(labels):
        written = ModelCard(
            card.render_card(BertWithDomainCNNConfig(classes=labels, text_columns=labels))
        )
        return written.data.to_dict(), MarkdownIt("js-default", {"html": True}).render(written.text)

    plain_data, plain_page = rendered(list("abcdefg"))
    data, page = rendered(HOSTILE)
    assert data == plain_data
    assert re.findall("<[^>]*>", page) == re.findall("<[^>]*>", plain_page)
    cells = map(html.unescape, re.findall("<td>(.*?)</td>", page, re.DOTALL))
    assert set(HOSTILE) <= set(cells)


def test_an_untrained_model_claims_no_score(encoder, tmp_path):
    BertWithDomainCNN.from_encoder(encoder, ["soup"], labels=[0, 1]).save_pretrained(tmp_path)
    written = ModelCard.load(tmp_path / "README.md")
    assert not written.data.eval_results
    assert "No score" in written.text
    assert encoder not in written.content


def test_a_failing_card_does_not_cost_the_weights(trained, tmp_path):
    model = deepcopy(trained().model)
    model.config.training_summary["metrics"] = {"accuracy": "high"}
    with pytest.warns(UserWarning, match="without a card"):
        save_checkpoint(model, tmp_path)
    assert not (tmp_path / "README.md").exists()
    assert load_checkpoint(tmp_path).config.labels == model.config.labels


@pytest.mark.parametrize("save", [save_checkpoint, BertWithDomainCNN.save_pretrained])
def test_a_save_renews_its_own_card_and_keeps_the_users(trained, save, tmp_path):
    path = tmp_path / "README.md"
    save(trained().model, tmp_path)
    save(trained("multi_label").model, tmp_path)
    assert "Threshold" in path.read_text()

    edited = path.read_text().replace(card.MARK, "My own words.")
    path.write_text(edited)
    save(trained().model, tmp_path)
    assert path.read_text() == edited


def card_of(trained_config, **changes):
    config = deepcopy(trained_config)
    config.update(changes)
    return ModelCard(card.render_card(config))


def test_the_opening_says_what_the_model_does(trained):
    opening = card_of(trained().model.config).text.partition("## Use")[0]
    assert 'labels a text as "food", "sport" or "weather".' in opening
    assert "90 labelled rows" in opening
    assert "any, or none, of the labels" in card_of(trained("multi_label").model.config).text


@pytest.mark.parametrize(
    ("columns", "pair_encoding", "sentence"),
    [
        (["body"], None, 'reads the column "body".'),
        (["subject", "body"], None, 'reads the joined columns "subject" and "body".'),
        (["q1", "q2"], "separate", 'reads the column "q1", paired with "q2".'),
    ],
)
def test_the_card_names_the_columns(columns, pair_encoding, sentence, trained):
    config = trained().model.config
    assert sentence in card_of(config, text_columns=columns, pair_encoding=pair_encoding).text
    assert "column" not in card_of(config).text


@pytest.mark.parametrize(("counts", "first"), [([2, 90, 8], "Macro-F1"), ([9, 9, 9], "Accuracy")])
def test_macro_f1_comes_first_where_one_class_dominates(counts, first, trained):
    config = trained().model.config
    written = card_of(config, training_summary=config.training_summary | {"class_counts": counts})
    assert written.data.eval_results[0].metric_name == first
    assert f"|---|\n| {first} |" in written.text
    assert ('always answering "sport" is right for 90.0%' in written.text) == (first == "Macro-F1")


def test_one_row_a_class_gives_no_estimate(encoder):
    model = CatClassifier(encoder, method="probe").fit(["soup", "goal"], ["food", "sport"]).model_
    assert "No estimate is possible: each class has one row" in card_of(model.config).text


def test_the_card_shows_the_encoders_commit_if_it_is_known(trained):
    config = trained().model.config
    assert "| encoder commit | 0a1b2c |" in card_of(config, encoder_revision="0a1b2c").text
    assert "commit" not in card_of(config, encoder_revision=None).text


def test_the_limits_are_this_models_own(trained):
    config = trained().model.config
    assert "its encoder" not in card_of(config, encoder_config=None).text
    assert "CNN" not in card_of(config, filter_sizes=[]).text
    assert "training rows" not in card_of(config, training_summary={}).text
    assert "fits none" not in card_of(config, pair_encoding="separate").text


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("hub_configs/*")), ids=lambda x: x.stem)
def test_a_committed_card_is_what_the_template_makes_of_its_figures(path):
    published = HubConfig.read(path)
    committed = ModelCard.load(REPOSITORY / "model_cards" / f"{published.name}.md")

    def find(pattern):
        return re.findall(pattern, re.sub(r"(?<=\d),(?=\d)", "", committed.text))

    counts = dict(find(r"\| (.*) \| (\d+) \|\n(?=[^#]*## Results)"))
    ((how, scored_rows),) = find(r"Measured (.*) \((\d+) rows")
    headline = committed.data.eval_results[0].metric_type
    summary = {
        "method": str(*find(r"\| method \| (\w+)")),
        "rows": int(*find(r"learned from (\d+)")),
        "class_counts": list(map(int, counts.values())),
        "metrics": {one.metric_type: one.metric_value for one in committed.data.eval_results},
        "intervals": {headline: list(map(float, *find(r"([\d.]+) to ([\d.]+) \|")))},
        "scored": how,
        "scored_rows": int(scored_rows),
    }
    pairs = "text_pair" in committed.text
    config = BertWithDomainCNNConfig(
        encoder_config={"model_type": "bert"},
        encoder_name=committed.data.base_model,
        encoder_revision=str(*find(r"encoder commit \| (\w+)")),
        filter_sizes=[3] if "CNN" in committed.text else [],
        ngram_buckets=1,
        familiarity={} if pairs else {"centres": 1},
        max_tokens=int(*find(r"first (\d+) tokens")),
        encoder_license={"license": "mit"},
        pair_encoding="separate" if pairs else None,
        text_columns=["text", "text_pair"][: 1 + pairs],
        label_columns=["label"],
        training_summary=summary | published.card_facts(),
        **{"classes": list(counts)} if counts else {"num_labels": 1},
    )
    assert card.render_card(config) == committed.content
