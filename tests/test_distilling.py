"""Distilled models and cascades, through every way of running them."""

import multiprocessing
import pickle
from itertools import pairwise
from types import SimpleNamespace

import datasets
import numpy as np
import pytest
import torch
from scipy.special import expit
from transformers import pipeline

import hf_cat
from hf_cat import CatClassifier, CatError
from hf_cat.data.near_duplicates import near_duplicate_groups
from hf_cat.hub.loading import load_predictor
from hf_cat.inference.scores import confidence_of
from hf_cat.training.distillation import distill as distillation
from recipes.tiny import toy_rows


def pool(task="classification", pairs=False):
    inputs = toy_rows(400, task, pairs=pairs, seed=1).inputs
    return [dict(zip(("text", "text_pair"), x, strict=True)) for x in inputs] if pairs else inputs


def stock_scores(folder, texts, **options):
    answers = pipeline("text-classification", str(folder), top_k=None)(texts, **options)
    return [[one["score"] for one in sorted(row, key=lambda x: x["label"])] for row in answers]


@pytest.mark.parametrize(
    ("task", "pairs", "least"),
    [("multi_label", False, 0.7), ("regression", False, 0.8), ("multi_label", True, 0.5)],
)
def test_a_student_follows_its_teacher(trained, task, pairs, least):
    made = hf_cat.distill(trained(task, pairs=pairs), pool(task, pairs))
    assert made.model.encoder is None and made.agreement > least
    assert made.rows + made.held_back <= 400


def test_a_distilled_model_is_an_ordinary_one(cli, trained, save, tmp_path):
    teacher, student, test = tmp_path / "teacher", tmp_path / "student", toy_rows(60, seed=2)
    trained().model.save_pretrained(teacher)
    texts = save("text\n" + "\n".join(pool()))
    printed = cli("distill", teacher, texts, "-o", student, "--json").json()
    assert printed["agreement"] > 0.85 and printed["speedup"] > 0
    card = (student / "README.md").read_text()
    assert "That is not accuracy" in card and "model-index" not in card
    assert CatClassifier.from_pretrained(student).score(test.inputs, test.labels) > 0.85
    hf_cat.export(student, tmp_path / "served")
    wanted = stock_scores(student, test.inputs)
    served = pickle.loads(pickle.dumps(CatClassifier.from_pretrained(tmp_path / "served")))
    np.testing.assert_allclose(served.predict_proba(test.inputs), wanted, atol=1e-4)
    with pytest.raises(CatError, match="only answers"):
        served.save_pretrained(tmp_path / "again")
    assert (
        "a CNN or a cascade already"
        in cli("distill", student, texts, "-o", tmp_path / "x", code=2).err
    )
    assert "is an input" in cli("distill", teacher, texts, "-o", teacher, "--overwrite", code=2).err


@pytest.mark.parametrize("task", ["classification", "multi_label"])
def test_a_cascade_answers_alike_everywhere(trained, tmp_path, monkeypatch, task):
    def midway(wanted, found, *_):
        sure = confidence_of(found, task, teacher.model.config.thresholds)
        return float(np.median(sure)), sure < np.median(sure)

    monkeypatch.setattr(distillation, "_threshold", midway)
    teacher, folder, texts = trained(task), tmp_path / "cascade", toy_rows(80, task, seed=2).inputs
    mixed = [f"{one} {other}" for one, other in pairwise(pool(task))]  # which leaves room for doubt
    texts += mixed[:20]
    model = hf_cat.distill(teacher, pool(task)[:200] + mixed[200:], folder, cascade=True).model
    assert teacher.model.cascade is None
    scores = load_predictor(folder).scores(texts)
    by_cnn, by_teacher = (
        np.isclose(scores, load_predictor(one).scores(texts), atol=1e-5).all(1)
        for one in (model.cascade, teacher)
    )
    assert (by_cnn | by_teacher).all() and by_cnn.any() and not by_cnn.all()
    for batch_size in (1, 7):
        np.testing.assert_allclose(
            stock_scores(folder, texts, batch_size=batch_size), scores, atol=1e-5
        )
    hf_cat.export(folder, tmp_path / "served")
    np.testing.assert_allclose(load_predictor(tmp_path / "served").scores(texts), scores, atol=1e-4)
    rows = [
        list(hf_cat.predict(x, texts, min_familiarity=0)) for x in (folder, tmp_path / "served")
    ]
    np.testing.assert_allclose(*([row["familiarity"] for row in part] for part in rows), atol=1e-3)


@pytest.mark.parametrize("is_calibrated", [True, False])
def test_a_cascade_keeps_to_its_loss_nine_times_in_ten(is_calibrated):
    """An uncalibrated teacher here is always right, though it never claims to be."""
    rng, summary = np.random.default_rng(0), {"metrics": {"ece": 0.01}} if is_calibrated else {}
    teacher = SimpleNamespace(
        config=SimpleNamespace(task="classification", thresholds=None, training_summary=summary)
    )

    def answers(count):
        logits = rng.normal(0, 2, count)
        own = expit([logits * (1 if is_calibrated else 0.1), logits + rng.normal(0, 1, count)])
        return np.stack([own, 1 - own], 2)

    wanted, found = answers(50_000)
    chances = wanted if is_calibrated else wanted.round()
    losses = chances.max(1) - chances[np.arange(len(found)), found.argmax(1)]
    thresholds = [distillation._threshold(*answers(600), 0.02, teacher)[0] for _ in range(100)]
    is_answered = found.max(1) >= np.array(thresholds)[:, None]
    assert np.mean((is_answered * losses).mean(1) <= 0.02) >= 0.9
    assert is_answered.mean() > 0.4


def test_refusals(trained):
    with pytest.raises(CatError, match="at least 50 different texts"):
        hf_cat.distill(trained(), pool()[:20])
    with pytest.raises(CatError, match="needs a confidence"):
        hf_cat.distill(trained("regression"), pool(), cascade=True)


def test_a_common_template_is_learnt_and_not_held_back():
    texts = [f"Where is my order number {i}?" for i in range(300)] + pool()
    is_held = distillation._held_back(near_duplicate_groups(texts), seed=0)
    assert not is_held[:300].any() and 50 < is_held.sum() <= 70


@pytest.mark.parametrize("mode", ["auto", "cnn"])
def test_a_student_trains_for_other_classes(mode, trained, tmp_path):
    hf_cat.distill(trained(), pool(), tmp_path / "student")
    named = {"id2label": {0: "other", 1: "food"}, "ignore_mismatched_sizes": True}
    model = hf_cat.BertWithDomainCNN.from_pretrained(tmp_path / "student", **named)
    rows = toy_rows(90, seed=3)
    labels = ["food" if x == "food" else "other" for x in rows.labels]
    data = [{"text": x, "label": y} for x, y in zip(rows.inputs, labels, strict=True)]
    arguments = hf_cat.CatTrainingArguments(tmp_path / "run", mode=mode)
    hf_cat.CatTrainer(model, arguments, train_dataset=datasets.Dataset.from_list(data[:60])).train()
    answers = [row["prediction"] for row in hf_cat.predict(model, rows.inputs[60:])]
    assert np.mean(np.array(answers) == labels[60:]) > 0.85


def test_a_student_ignores_padding_whatever_its_checkpoint_has_there(trained, tmp_path):
    student = hf_cat.distill(trained(), pool()).model
    texts = [*toy_rows(8, seed=2).inputs, "soup"]
    wanted = load_predictor(student).scores(texts)
    student.cnn.piece_vectors[student.config.pad_token_id] = 100
    student.save_pretrained(tmp_path)
    for batch_size in (1, len(texts)):
        found = stock_scores(tmp_path, texts, batch_size=batch_size)
        np.testing.assert_allclose(np.sort(found), np.sort(wanted), atol=1e-5)

    student.cnn.piece_vectors.fill_(127)
    assert student.half()(torch.full((1, 1000), 9)).logits.isfinite().all()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_export_answers_in_a_process_that_was_forked_after_use(trained, tmp_path):
    hf_cat.export(hf_cat.distill(trained(), pool()).model, tmp_path / "served")
    predictor, texts = load_predictor(tmp_path / "served"), toy_rows(2000).inputs
    predictor.scores(texts)
    child = multiprocessing.get_context("fork").Process(target=predictor.scores, args=[texts])
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
