"""The command, `hf_cat.train`, the estimators and `CatTrainer` are one pipeline."""

import json
from dataclasses import replace

import datasets
import numpy as np
import pytest

import hf_cat
from hf_cat import (
    BertWithDomainCNN,
    CatClassifier,
    CatError,
    CatRegressor,
    CatTrainer,
    CatTrainingArguments,
)
from hf_cat.data.labelled import as_record
from hf_cat.hub.loading import load_predictor
from hf_cat.training import architecture
from hf_cat.training.settings import CHOICES
from recipes.tiny import toy_rows

pytestmark = pytest.mark.usefixtures("few_steps")


def records(rows):
    return [as_record(x) | {"label": y} for x, y in zip(rows.inputs, rows.labels, strict=True)]


@pytest.mark.parametrize(
    ("method", "task", "pairs", "validates", "options"),
    [
        ("frozen", "classification", False, False, {}),
        ("frozen", "regression", True, False, {}),
        ("joint", "classification", False, True, {"class_weight": "balanced"}),
        ("joint", "multi_label", False, True, {}),
        ("joint", "regression", True, True, {}),
    ],
)
def test_the_same_data_method_and_seed_give_the_same_model(
    cli, encoder, write_rows, tmp_path, monkeypatch, method, task, pairs, validates, options
):
    monkeypatch.setattr(architecture, "MAX_RIDGE_FEATURES", 32)  # so that the layers are thinned
    rows = toy_rows(42, task, pairs=pairs)
    # Some texts repeat with another label, and some pairs come the other way round.
    repeats = [x[::-1] if pairs else x for x in rows.inputs[:3]]
    repeats += [] if pairs else [f"{x}!" for x in rows.inputs[4:7]]  # which share a weight
    labels = rows.labels + rows.labels[1 : 1 + len(repeats)]
    rows = replace(
        rows, inputs=rows.inputs + repeats, labels=labels, rows=[*range(len(labels))], provenance=()
    )
    held = toy_rows(12, task, pairs=pairs, seed=1) if validates else None
    settings = {"encoder": encoder, "method": method, "seed": 7} | options

    flags = [x for name, value in settings.items() for x in (f"--{name.replace('_', '-')}", value)]
    flags += ["--validation", write_rows(held, "held.jsonl")] if held else []
    cli("train", write_rows(rows), "--output", tmp_path / "model", *flags)

    called = hf_cat.train(records(rows), validation=held and records(held), **settings).model
    assert len(called.config.layers) < 3

    estimator = (CatRegressor if task == "regression" else CatClassifier)(**settings)
    estimator.fit(rows.inputs, rows.labels, validation=held and (held.inputs, held.labels))

    kind = {"problem_type": task} if task == "regression" else {}
    model = BertWithDomainCNN.from_encoder(encoder, rows.inputs, labels=rows.labels, seed=7, **kind)
    CatTrainer(
        model,
        CatTrainingArguments(tmp_path / "run", mode=method, seed=7, disable_tqdm=True, **options),
        train_dataset=datasets.Dataset.from_list(records(rows)),
        eval_dataset=held and datasets.Dataset.from_list(records(held)),
    ).train()

    texts, wanted = (
        toy_rows(20, task, pairs=pairs, seed=2).inputs,
        load_predictor(tmp_path / "model"),
    )
    for other in (called, estimator, model):
        found = load_predictor(other)
        np.testing.assert_allclose(found.scores(texts), wanted.scores(texts), atol=1e-5)
        assert found.spec.thresholds == wanted.spec.thresholds
    assert model.config.training_summary["metrics"] == pytest.approx(estimator.metrics_, abs=1e-4)
    for fact in ("method", "settings", "rows", "class_counts", "scored"):
        assert model.config.training_summary[fact] == called.config.training_summary[fact]


@pytest.mark.parametrize("method", [x for x in CHOICES["method"] if x not in ("frozen", "joint")])
def test_the_trainer_gives_the_same_model_by_every_other_method(encoder, tmp_path, method):
    """The other doors all call one `train`, and only the trainer is handed a model to reshape."""
    rows, texts = toy_rows(15), toy_rows(9, seed=2).inputs
    called = hf_cat.train(records(rows), encoder=encoder, method=method, seed=7).model
    model = BertWithDomainCNN.from_encoder(encoder, rows.inputs, labels=rows.labels, seed=7)
    args = CatTrainingArguments(
        tmp_path, mode=method, seed=7, disable_tqdm=True, save_strategy="no"
    )
    CatTrainer(model, args, train_dataset=datasets.Dataset.from_list(records(rows))).train()

    model.save_pretrained(tmp_path)
    found, wanted = (load_predictor(x).scores(texts) for x in (tmp_path, called))
    np.testing.assert_allclose(found, wanted, atol=1e-5)
    found, wanted = (x.config.training_summary for x in (model, called))
    assert found.pop("metrics") == pytest.approx(wanted.pop("metrics"), abs=1e-5)
    assert found == wanted


def test_long_texts_give_the_same_model_through_every_door(cli, encoder, write_rows, tmp_path):
    """Their topic comes after the first window."""
    rows = toy_rows(12)
    rows = replace(rows, inputs=["the " * 90 + text for text in rows.inputs])
    cli("train", write_rows(rows), "-o", tmp_path / "model", "--encoder", encoder)
    estimator = CatClassifier(encoder).fit(rows.inputs, rows.labels)
    model = BertWithDomainCNN.from_encoder(encoder, rows.inputs, labels=rows.labels, seed=0)
    args = CatTrainingArguments(tmp_path / "run", mode="auto", seed=0, disable_tqdm=True)
    CatTrainer(model, args, train_dataset=datasets.Dataset.from_list(records(rows))).train()

    wanted = load_predictor(tmp_path / "model").scores(rows.inputs)
    assert np.ptp(wanted, axis=0).max() > 1e-4
    for other in (estimator, model):
        np.testing.assert_allclose(load_predictor(other).scores(rows.inputs), wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("task", "method"), [("classification", "contrastive"), ("multi_label", "frozen")]
)
def test_auto_builds_the_model_of_the_method_that_it_names(encoder, task, method):
    rows = toy_rows(30, task)
    auto = hf_cat.train(records(rows), encoder=encoder)
    named = hf_cat.train(records(rows), encoder=encoder, method=method)
    assert auto.result.method == method
    found, wanted = (load_predictor(x).scores(rows.inputs) for x in (auto, named))
    np.testing.assert_allclose(found, wanted, atol=1e-6)


def test_each_call_returns_what_its_command_prints(cli, encoder, write_rows, tmp_path):
    rows, test = write_rows(toy_rows(40)), write_rows(toy_rows(12, seed=1), "test.jsonl")
    page = tmp_path / "full.html"
    model, tokenizer, result = hf_cat.train(
        rows, tmp_path / "model", test=test, report=page, encoder=encoder, method="probe"
    )
    assert tokenizer is model.tokenizer
    assert list(result.timings) == ["prepare", "fit", "estimate"]
    assert page.read_text("utf-8") == hf_cat.report(result)

    printed = cli("evaluate", tmp_path / "model", test, "--json").json()
    assert printed["metrics"] == hf_cat.evaluate(model, test).metrics == result.test.metrics
    printed = cli("predict", tmp_path / "model", test, "--top-k", 2).out
    assert list(map(json.loads, printed.splitlines())) == list(hf_cat.predict(model, test, top_k=2))
    printed = cli("audit", rows, "--encoder", encoder, "--json").json()
    assert printed["suspects"] == [x.record for x in hf_cat.audit(rows, encoder=encoder).suspects]
    printed = cli("compare", rows, "--encoder", encoder, "--methods", "bow", "--seeds", 1, "--json")
    compared = hf_cat.compare(rows, ["bow"], seeds=1, encoder=encoder)
    assert printed.json()["results"][0]["scores"] == compared.results[0].scores


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hf_cat.train([], metod="joint"), "no option 'metod'.*method"),
        (lambda: hf_cat.train(["a", "b"], [0, 1]), "is a folder"),
        (lambda: hf_cat.audit([], method="joint"), "no option 'method'"),
        (lambda: hf_cat.compare(records(toy_rows(60)), seeds=0), "at least one seed"),
        (lambda: hf_cat.evaluate(CatClassifier(), []), "trained hf_cat model"),
        (lambda: hf_cat.report("my-model"), "result of train"),
    ],
)
def test_a_mistaken_call_gets_a_clear_error(call, message):
    with pytest.raises(CatError, match=message):
        call()


@pytest.mark.parametrize("name", ["predict", "evaluate", "distill", "audit", "compare"])
def test_a_list_of_files_is_never_read_as_texts(name, save):
    files = [str(save("text,label\ngood soup,food\n", name)) for name in ("a.csv", "b.csv")]
    model = [] if name in ("audit", "compare") else ["a-model"]
    with pytest.raises(CatError, match="one file or table"):
        getattr(hf_cat, name)(*model, files)
