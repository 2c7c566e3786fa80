import ast
import html
import re
from copy import deepcopy

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from hf_cat import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.hub import card
from hf_cat.hub.checkpoint import load_checkpoint, save_checkpoint
from hf_cat.inference.torch_backend import torch_predictor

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
        written = ModelCard(card.render_card(BertWithDomainCNNConfig(classes=labels)))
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
