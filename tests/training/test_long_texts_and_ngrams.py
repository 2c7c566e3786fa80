import random

import numpy as np
import pytest
import torch
from datasets import Dataset
from scipy import sparse
from sklearn.linear_model import Ridge
from transformers import pipeline

import hf_cat
from hf_cat import BertWithDomainCNN, CatClassifier, CatError, CatTrainer, CatTrainingArguments
from hf_cat.training.cnn.ngrams import PENALTY, _ridge
from recipes.tiny import toy_rows

FILLER = "the " * 150  # more than two of the tiny encoder's windows


@pytest.fixture(scope="module")
def rows():
    toy = toy_rows(160)
    return [FILLER + text for text in toy.inputs], toy.labels


@pytest.mark.parametrize(("max_length", "learns"), [(None, True), (60, False)])
def test_the_encoder_finds_a_topic_that_comes_after_the_first_window(
    encoder, rows, max_length, learns
):
    texts = [f"{i % 7} {text}" for i, text in enumerate(rows[0])]
    model = CatClassifier(method="frozen", encoder=encoder, use_cnn=False, max_length=max_length)
    accuracy = model.fit(texts[:120], rows[1][:120]).score(texts[120:], rows[1][120:])
    assert (accuracy > 0.65) == learns


def test_the_pipeline_and_the_export_read_windows_and_ngrams_alike(encoder, rows, tmp_path):
    model = CatClassifier(encoder=encoder).fit(*rows)
    assert model.model_.config.ngram_buckets and not model.model_.config.filter_sizes
    model.save_pretrained(tmp_path / "model")
    hf_cat.export(tmp_path / "model", tmp_path / "onnx")
    texts = ["soup", rows[0][0], "goal " * 70, "rain " * 900]
    wanted = model.predict_proba(texts)
    exported = CatClassifier.from_pretrained(tmp_path / "onnx").predict_proba(texts)
    np.testing.assert_allclose(exported, wanted, atol=1e-4)
    stock = pipeline("text-classification", str(tmp_path / "model"))
    for options in ({}, {"truncation": True}):
        scores = [answer["score"] for answer in stock(texts, batch_size=4, **options)]
        np.testing.assert_allclose(scores, wanted.max(1), atol=1e-5)


def test_too_many_windows_are_refused(encoder, rows):
    with pytest.raises(CatError, match="maximum length must be between"):
        CatClassifier(encoder=encoder, max_length=10**6).fit(*rows)


def test_token_pairs_tell_apart_texts_of_the_same_words(encoder):
    def text(label, seed):
        words = random.Random(seed).choices(["the", "was", "very", "pizza", "goal", "a"], k=12)
        words.insert(seed % 12, label)
        return " ".join(words)

    labels = ["rain soup", "soup rain"] * 150
    texts, codes = [text(label, i) for i, label in enumerate(labels)], [0, 1] * 150
    scores = [
        CatClassifier(encoder=encoder, use_cnn=use_cnn)
        .fit(texts[:200], codes[:200])
        .score(texts[200:], codes[200:])
        for use_cnn in (True, False)
    ]
    assert scores[0] > 0.95 and scores[1] < 0.8


def test_conjugate_gradients_agree_with_scikit_learn():
    torch.manual_seed(0)
    x = torch.nn.functional.normalize(torch.rand(40, 90) * (torch.rand(40, 90) < 0.1)).numpy()
    targets, weights = torch.randn(40, 3).numpy(), (torch.rand(40) + 0.5).numpy()
    weight, bias = _ridge(sparse.csr_array(x), targets, weights)
    wanted = Ridge(PENALTY, fit_intercept=False).fit(x, targets - bias, weights).coef_.T
    np.testing.assert_allclose(weight, wanted, atol=1e-3)


def test_an_opened_model_is_fitted_again_in_the_same_shape(encoder, tmp_path):
    toy = toy_rows(30)
    CatClassifier(encoder=encoder).fit(toy.inputs, toy.labels).save_pretrained(tmp_path)
    opened = CatClassifier.from_pretrained(tmp_path).set_params(encoder=encoder)
    assert opened.fit(toy.inputs, toy.labels).model_.config.filter_sizes == []


@pytest.mark.parametrize("mode", ["frozen", "auto"])
def test_cat_trainer_adds_ngrams_and_keeps_what_its_user_built(encoder, tmp_path, mode):
    toy = toy_rows(30)
    model = BertWithDomainCNN.from_encoder(encoder, toy.inputs, labels=toy.labels, filter_sizes=[2])
    extra = model.extra = torch.nn.Linear(1, 1)
    filters, rows = model.cnn.filters, Dataset.from_dict({"text": toy.inputs, "label": toy.labels})
    CatTrainer(model, CatTrainingArguments(tmp_path, mode=mode), train_dataset=rows).train()
    assert (model.extra, model.cnn.filters) == (extra, filters)
    assert model.cnn.ngrams.weight.any()
    assert (model.config.window, model.config.max_tokens) == (64, 256)
