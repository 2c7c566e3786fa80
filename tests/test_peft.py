"""LoRA with PEFT's defaults, and an adapter that opens again through every door."""

import datasets
import numpy as np
import pytest
import torch
from peft import AutoPeftModelForSequenceClassification, LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForSequenceClassification, Trainer, TrainingArguments, pipeline

from hf_cat import BertWithDomainCNN, CatClassifier, CatError, CatTrainer, CatTrainingArguments
from hf_cat.hub.loading import load_predictor
from hf_cat.inference.scores import to_scores
from recipes.tiny import FAMILIES, WORDS, toy_rows

TEXTS = toy_rows(5, seed=3).inputs
SMALL = {"word_size": 8, "num_filters": 8, "filter_sizes": [3]}
load = AutoModelForSequenceClassification.from_pretrained
load_peft = AutoPeftModelForSequenceClassification.from_pretrained


@pytest.fixture
def base(encoder):
    return BertWithDomainCNN.from_encoder(encoder, WORDS, labels=["a", "b", "c"], **SMALL)


@torch.no_grad()
def changed(model):
    """The model with LoRA, as if it had been trained."""
    wrapped = get_peft_model(model, LoraConfig(task_type="SEQ_CLS"))
    for weight in wrapped.parameters():
        if weight.requires_grad:
            weight.add_(torch.randn_like(weight) * 0.2)
    wrapped.classifier.mean.normal_(std=0.1)
    return wrapped.eval()


@torch.no_grad()
def scores(model, tokenizer):
    logits = model.eval()(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits
    return to_scores(logits, model.config.task)


def assert_opens_as(name, wrapped, tokenizer):
    wanted, config = scores(wrapped, tokenizer), wrapped.config
    close = {"atol": 1e-5, "rtol": 1e-5}
    auto, stock = load_peft(str(name)), pipeline("text-classification", str(name))
    np.testing.assert_allclose(scores(auto, tokenizer), wanted, **close)
    np.testing.assert_allclose([x["score"] for x in stock(TEXTS)], wanted.max(1), **close)
    predictor = load_predictor(name)
    np.testing.assert_allclose(predictor.scores(TEXTS), wanted, **close)
    for found in (auto.config, stock.model.config, predictor.spec):
        assert (found.labels, found.thresholds) == (config.labels, config.thresholds)


@pytest.mark.parametrize("family", FAMILIES)
def test_lora_needs_no_list_of_targets(encoders, family):
    model = BertWithDomainCNN.from_encoder(encoders(family), WORDS, **SMALL)
    targets = get_peft_model(model, LoraConfig(task_type="SEQ_CLS")).targeted_module_names
    assert len(targets) == (2 if family == "modernbert" else 4)


@pytest.mark.parametrize(
    ("task", "is_saved", "options"),
    [
        ("classification", False, {"pooling": "conv", "pooling_size": 8}),
        ("multi_label", True, {}),
        ("regression", False, {"problem_type": "regression"}),
    ],
)
def test_a_trained_adapter_opens_again(encoder, tmp_path, monkeypatch, task, is_saved, options):
    monkeypatch.setattr("hf_cat.training.methods.average_with_start", lambda *_: 1)
    data = toy_rows(40, task)
    rows = datasets.Dataset.from_dict({"text": data.inputs, "label": data.labels})
    model = BertWithDomainCNN.from_encoder(
        encoder, data.inputs, labels=data.labels, **SMALL | options
    )
    tokenizer = model.tokenizer
    if is_saved:
        model.save_pretrained(tmp_path / "base")
        model = load(tmp_path / "base")
    wrapped = get_peft_model(model, LoraConfig(task_type="SEQ_CLS"))
    args = CatTrainingArguments(
        str(tmp_path / "run"), mode="joint", num_train_epochs=1, learning_rate=1e-2
    )
    trainer = CatTrainer(wrapped, args, train_dataset=rows)
    trainer.train()
    trainer.save_model(tmp_path / "adapter")
    assert (task == "multi_label") == bool(wrapped.config.thresholds)
    assert (tmp_path / "adapter/base_model.safetensors").exists() != is_saved
    assert_opens_as(tmp_path / "adapter", wrapped, tokenizer)


def test_the_command_reads_an_adapter_that_has_moved(base, cli, tmp_path):
    wrapped = changed(base)
    wrapped.save_pretrained(tmp_path / "adapter")
    moved, wanted = (
        (tmp_path / "adapter").rename(tmp_path / "moved"),
        scores(wrapped, base.tokenizer),
    )
    answer = cli("predict", moved, "--text", TEXTS[0], "--json").json()
    assert answer["score"] == pytest.approx(wanted[0].max(), abs=1e-4)
    CatClassifier.from_pretrained(moved).save_pretrained(tmp_path / "merged")
    np.testing.assert_allclose(scores(load(tmp_path / "merged"), base.tokenizer), wanted, atol=1e-5)

    (moved / "adapter_config.json").unlink()
    with pytest.raises(CatError, match="is a PEFT adapter"):
        load(moved)


def test_an_opened_adapter_can_be_saved_and_merged(base, tmp_path):
    wrapped = changed(base)
    wrapped.save_pretrained(tmp_path / "first")
    opened = load_peft(tmp_path / "first")
    opened.save_pretrained(tmp_path / "second")
    opened.merge_and_unload().save_pretrained(tmp_path / "merged")
    (tmp_path / "first").rename(tmp_path / "gone")
    assert_opens_as(tmp_path / "second", wrapped, base.tokenizer)
    merged = scores(load(tmp_path / "merged"), base.tokenizer)
    np.testing.assert_allclose(merged, scores(wrapped, base.tokenizer), atol=1e-5)


def test_an_adapter_with_other_labels_than_its_base(base, tmp_path):
    base.save_pretrained(tmp_path / "base")
    wrapped = changed(load(tmp_path / "base", num_labels=5, ignore_mismatched_sizes=True))
    wrapped.save_pretrained(tmp_path / "adapter")
    assert_opens_as(tmp_path / "adapter", wrapped, base.tokenizer)


@pytest.mark.parametrize("origin", ["from_encoder", "folder", "me/base"])
def test_a_pushed_adapter_opens_again(hub, base, tmp_path, origin):
    model = base
    if origin == "folder":
        base.save_pretrained(tmp_path / "base")
        model = load(tmp_path / "base")
    elif origin == "me/base":
        base.push_to_hub(origin)
        model = load(origin)
    wrapped = changed(model)
    wrapped.config.id2label = {0: "x", 1: "y", 2: "z"}
    wrapped.push_to_hub("adapter")
    files = hub.repos["me/adapter"].files
    assert ("base_model.safetensors" in files) == (origin != "me/base")
    assert not any(bytes(tmp_path) in content for content in files.values())
    assert_opens_as("me/adapter", wrapped, base.tokenizer)


def test_the_stock_trainer_resumes_from_an_adapter(base, encoder, tmp_path):
    rows = [base.tokenizer(text) | {"labels": i % 3} for i, text in enumerate(TEXTS)]
    args = TrainingArguments(str(tmp_path), max_steps=2, save_steps=1, learning_rate=1e-2)
    ends = []
    for checkpoint in (None, str(tmp_path / "checkpoint-1")):
        model = BertWithDomainCNN.from_encoder(encoder, WORDS, num_labels=3, **SMALL)
        wrapped = get_peft_model(model, LoraConfig(task_type="SEQ_CLS"))
        Trainer(wrapped, args, train_dataset=rows, processing_class=base.tokenizer).train(
            checkpoint
        )
        ends.append(scores(wrapped, base.tokenizer))
    np.testing.assert_allclose(*ends, atol=1e-5)


def test_an_adapter_that_was_saved_without_the_cnn_still_loads(base, encoder, tmp_path):
    named = ["classifier", "score"]
    config = LoraConfig(task_type="SEQ_CLS", modules_to_save=named, init_lora_weights=False)
    wrapped = get_peft_model(base, config)
    wrapped.save_pretrained(tmp_path)
    (tmp_path / "fitted_config.json").unlink()
    same = BertWithDomainCNN.from_encoder(encoder, WORDS, labels=["a", "b", "c"], **SMALL)
    opened = PeftModel.from_pretrained(same, tmp_path)
    assert "cnn" not in opened.modules_to_save
    np.testing.assert_allclose(*(scores(x, base.tokenizer) for x in (opened, wrapped)), atol=1e-6)
