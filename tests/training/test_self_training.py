"""Class names and unlabelled texts. A tiny random encoder knows only words that it has met."""

import json
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from datasets import Dataset
from transformers import pipeline

import hf_cat
from hf_cat import BertWithDomainCNN, CatClassifier, CatError, CatTrainer, CatTrainingArguments
from hf_cat.data.corpus import MAX_POOL, Corpus
from hf_cat.data.labelled import LabelledTexts, to_truth
from hf_cat.data.named_classes import read_classes
from hf_cat.training.pipeline import train
from hf_cat.training.preparing import TokenizedTexts, job_for
from hf_cat.training.self_training.checks import notes_on_self_training
from hf_cat.training.settings import Settings
from recipes.tiny import FILLER, TOPICS, toy_rows


def clustered_rows(count, seed):
    """With three of a topic's five words, so that its texts are each other's neighbours."""
    rng, rows = random.Random(seed), toy_rows(count)
    words = (rng.sample(TOPICS[x], 3) + rng.sample(FILLER, 3) for x in rows.labels)
    return replace(rows, inputs=[" ".join(rng.sample(x, 6)) for x in words])


POOL, TEST = clustered_rows(240, seed=1), clustered_rows(150, seed=2)
DESCRIBED = {name: " ".join(words[:3]) for name, words in TOPICS.items()}


def accuracy(model):
    return hf_cat.evaluate(model, {"text": TEST.inputs, "label": TEST.labels}).metrics["accuracy"]


def test_names_alone_give_a_checkpoint_that_claims_no_score(cli, encoder, save, tmp_path):
    texts, labels = save("text\n" + "\n".join(POOL.inputs)), save(json.dumps(DESCRIBED), "a.json")
    model = tmp_path / "model"
    result = cli("train", texts, "--labels", labels, "--encoder", encoder, "-o", model, "--json")
    printed = result.json()
    assert (printed["estimate"], printed["metrics"], printed["unlabelled_rows"]) == (None, {}, 240)
    caught = printed["self_training"]["model_labelled"]
    assert sum(one["share"] for one in caught.values()) == pytest.approx(1)
    for name, one in caught.items():
        assert set(one["typical"][0].split()) & set(TOPICS[name])
        assert one["typical"][0] not in (model / "report.html").read_text()
    card = (model / "README.md").read_text()
    assert "model-labelled" in card and "accuracy is unknown" in card and "model-index" not in card
    assert accuracy(model) > 0.7
    answers = pipeline("text-classification", str(model))(TEST.inputs[:9])
    assert [x["label"] for x in answers] == [
        x["prediction"] for x in hf_cat.predict(model, TEST.inputs[:9])
    ]


@pytest.mark.parametrize("method", ["frozen", "contrastive"])
def test_the_pool_helps_a_few_labels_and_enters_no_score(encoder, method):
    few = clustered_rows(6, seed=3)
    settings = Settings(method, encoder, word_size=16)
    alone = train(Corpus(few), settings)
    taught = train(Corpus(few, unlabelled=POOL.inputs), settings)
    assert accuracy(taught) > accuracy(alone) + 0.03
    assert taught.result.estimate.data.inputs == few.inputs
    assert taught.model.config.num_words > alone.model.config.num_words
    off = train(Corpus(few, unlabelled=POOL.inputs), replace(settings, self_training=False))
    torch.testing.assert_close(off.model.state_dict(), alone.model.state_dict())


def test_random_labels_get_no_flattering_estimate(encoder):
    rows = toy_rows(120, seed=4)
    rows = replace(rows, labels=np.random.default_rng(1).permutation(rows.labels).tolist())
    result = train(Corpus(rows, unlabelled=POOL.inputs), Settings("probe", encoder)).result
    assert "only the auto, frozen and contrastive methods" in " ".join(result.notes)
    settings = Settings("frozen", encoder, use_cnn=False)
    result = train(Corpus(rows, unlabelled=POOL.inputs), settings).result
    assert result.estimate.metrics["accuracy"] < 0.45


def test_self_training_is_dropped_where_classes_cut_across_the_pool(encoder):
    rows = toy_rows(300, seed=3)
    rows = replace(rows, labels=["with" if "today" in x else "without" for x in rows.inputs])
    other = [x for x in toy_rows(900, seed=4).inputs if "today" not in x]
    settings = Settings("frozen", encoder, use_cnn=False)
    result = train(Corpus(rows, unlabelled=other), settings).result
    assert result.fit.self_training.mixing_weight == 0
    assert "did not help out of fold" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("task", "pairs"), [("regression", False), ("multi_label", False), ("classification", True)]
)
def test_other_tasks_say_that_they_skip_it(encoder, task, pairs):
    data = Corpus(toy_rows(20, task, pairs=pairs), unlabelled=toy_rows(60, pairs=pairs).inputs)
    result = train(data, Settings(encoder=encoder, use_cnn=False)).result
    assert "Unlabelled rows not used: 60, as self-training skips" in " ".join(result.notes)


def test_a_new_class_needs_only_its_name(encoder):
    known = [x if i < 60 and x != "weather" else None for i, x in enumerate(POOL.labels)]
    model = CatClassifier(encoder, labels=DESCRIBED, method="frozen", use_cnn=False)
    answers = model.fit(POOL.inputs, known).predict(TEST.inputs)
    assert list(model.classes_) == list(TOPICS)
    assert (answers == TEST.labels)[np.array(TEST.labels) == "weather"].mean() > 0.5
    assert "No row has the label 'weather'" in " ".join(model.notes_)


def test_examples_stand_in_for_names_that_are_codes(encoder):
    labels = {
        i: [" ".join(words[:3]), " ".join(words[2:])] for i, words in enumerate(TOPICS.values())
    }
    model = CatClassifier(encoder, labels=labels).fit(POOL.inputs)
    assert model.metrics_ == {}
    assert model.score(TEST.inputs, [list(TOPICS).index(x) for x in TEST.labels]) > 0.7


def test_a_class_without_texts_and_two_alike_classes_are_named(encoder):
    texts = ["pizza soup " + x for x in toy_rows(60).inputs] + ["goal tennis match"] * 3
    trained = hf_cat.train(texts, labels=DESCRIBED, encoder=encoder)
    found = replace(trained.result.fit.self_training, shares=[0.99, 0.01, 0], alike=[(0, 2)])
    result = trained.result
    notes = " ".join(notes_on_self_training(found, result.data, result.settings, list(TOPICS)))
    assert "Almost no text went to 'sport', 'weather'" in notes
    assert "'food' and 'weather' were given texts so alike" in notes


def test_the_trainer_takes_an_unlabelled_data_set(encoder, tmp_path):
    few = toy_rows(9, seed=3)
    model = BertWithDomainCNN.from_encoder(encoder, labels=few.labels, filter_sizes=[])
    trainer = CatTrainer(
        model,
        CatTrainingArguments(tmp_path, mode="frozen", seed=0),
        train_dataset=Dataset.from_dict({"text": few.inputs, "label": few.labels}),
        unlabelled_dataset=Dataset.from_dict({"text": POOL.inputs}),
    )
    with pytest.warns(UserWarning, match="Self-trained on"):
        trainer.train()
    same = CatClassifier(encoder, method="frozen", use_cnn=False)
    same.fit(few.inputs + POOL.inputs, few.labels + [None] * len(POOL))
    assert accuracy(model) == accuracy(same)


def test_the_sample_is_capped_and_survives_reordering_and_labelling():
    texts = [f"text {i}" for i in range(3 * MAX_POOL)]
    drawn = Corpus(POOL, unlabelled=texts).pool
    again = Corpus(POOL, unlabelled=[x for x in texts[::-1] if x not in drawn[:10]]).pool
    assert len(drawn) == MAX_POOL and again[:-10] == drawn[10:]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "A,B"}, "the names are codes"),
        ({"labels": "food,sport", "method": "lora"}, "Only the default method"),
        ({"labels": "food,sport", "self_training": False}, "nothing to train on"),
        ({"labels": "food,sport", "task": "multi_label"}, "need labelled rows"),
    ],
)
def test_what_names_cannot_do_is_refused_before_the_encoder_loads(options, message):
    with pytest.raises(CatError, match=message):
        hf_cat.train(POOL.inputs, encoder="never/loaded", **options)


@pytest.mark.parametrize("cross_validate", [False, True])
def test_examples_that_repeat_rows_do_not_give_their_labels_away(encoder, cross_validate):
    rows = clustered_rows(45, seed=5)
    labels = np.random.default_rng(1).permutation(rows.labels).tolist()
    examples = {
        x: [f"{text}!" for text, y in zip(rows.inputs, labels, strict=True) if y == x]
        for x in TOPICS
    }
    model = CatClassifier(encoder, labels=examples, method="frozen", use_cnn=False)
    model.set_params(cross_validate=cross_validate)
    assert model.fit(rows.inputs, labels).metrics_["accuracy"] < 0.55


def test_named_labels_that_no_row_has_yet_give_finite_scores(encoder):
    rows = LabelledTexts(POOL.inputs[:3], [[], [], []], "multi_label", [1, 2, 3])
    corpus = Corpus(rows, classes=read_classes(DESCRIBED))
    model = train(corpus, Settings("frozen", encoder, use_cnn=False)).model
    assert model.classifier.linear.weight.isfinite().all()


def test_the_pool_of_tokenized_rows_is_redacted(encoder):
    few, secret = toy_rows(9), "rain to marlena@okonkwo.example"
    model = BertWithDomainCNN.from_encoder(encoder, labels=few.labels, filter_sizes=[])
    ids = model.tokenizer(few.inputs)["input_ids"]
    truth = to_truth(few.labels, few.task, model.config.labels)
    rows = TokenizedTexts(few.inputs, few.labels, few.task, few.rows, token_ids=ids, truth=truth)
    job = job_for(model, Corpus(rows, unlabelled=[secret, *POOL.inputs]), Settings("frozen"))
    assert pickle.loads(pickle.dumps(job.corpus)).redact([secret]) == ["rain to name@example.com"]


def test_named_classes_keep_scikit_learns_order_and_the_types_of_y(encoder):
    model = CatClassifier(encoder, labels="2,0,1", method="frozen", use_cnn=False)
    y = [list(TOPICS).index(x) for x in POOL.labels[:30]]
    assert model.fit(POOL.inputs[:30], y).classes_.tolist() == [0, 1, 2]
