"""Only a fair sample scores a model, and what it promises comes true in simulation."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit

import hf_cat
from hf_cat.data.arrays import from_python
from hf_cat.data.provenance import LabelSource, Provenance, Selection
from hf_cat.data.random_rows import is_reserved, random_rows_due
from hf_cat.estimation.classes import remarks_on
from hf_cat.estimation.scored import Scored
from hf_cat.estimation.thresholds import abstention_for
from hf_cat.estimation.wording import FLOOR, figure
from hf_cat.training.estimating import estimate_of
from hf_cat.training.heads.out_of_fold import fit_head_out_of_fold
from hf_cat.training.results import HeldOut
from hf_cat.training.settings import Settings
from recipes.tiny import TOPICS, toy_rows
from tests.helpers import train, untrained

POOL = toy_rows(300, seed=1)
PICKED = Provenance(selection=Selection.BY_MODEL)


def with_unfair(rows, count, label=PICKED):
    return replace(rows, provenance=[label] * count + [Provenance()] * (len(rows) - count))


def sheet(rows, how, labels=None):
    pairs = zip(rows.inputs, labels or rows.labels, strict=True)
    return [{"text": x, "how_picked": how, "label": y} for x, y in pairs]


@pytest.mark.parametrize(
    "label",
    [PICKED, Provenance(selection=Selection.IN_REVIEW), Provenance(LabelSource.MODEL)],
)
def test_there_is_no_figure_until_enough_rows_are_fair(encoder, label):
    settings = Settings("frozen", encoder, use_cnn=False, target_precision=0.5)
    model, _, result = train(with_unfair(toy_rows(90), 70, label), settings)
    assert result.estimate is None and not model.config.min_confidence
    assert "metrics" not in model.config.training_summary
    assert "suggest DATA --random --count 10 " in " ".join(result.notes)
    result = train(with_unfair(toy_rows(90), 60, label), settings).result
    assert result.estimate.data.inputs == toy_rows(90).inputs[60:]


def test_the_command_the_report_and_the_card_show_one_estimate(cli, encoder, save, tmp_path):
    rows = sheet(toy_rows(40), "by the model") + sheet(toy_rows(35, seed=2), "at random")
    file, folder = save("\n".join(map(json.dumps, rows)), "rows.jsonl"), tmp_path / "model"
    printed = cli("train", file, "--encoder", encoder, "-o", folder, "--json").json()
    assert printed["rows"] == sum(x["rows"] for x in printed["classes"].values()) == 35
    card, page = ((folder / name).read_text() for name in ("README.md", "report.html"))
    for value in (printed["metrics"]["accuracy"], *printed["interval"]["accuracy"]):
        assert f"{value:.4f}" in card and figure(value) in page


def test_picked_rows_never_test_a_model(trained, encoder):
    model, picked = trained().model, sheet(toy_rows(40, seed=5), "by the model")
    mixed = picked + sheet(toy_rows(35, seed=2), "at random")
    options = {"encoder": encoder, "use_cnn": False}
    calls = [
        lambda rows: len(hf_cat.evaluate(model, rows).data),
        lambda rows: len(
            hf_cat.train(
                sheet(toy_rows(9), ""), test=rows, method="probe", **options
            ).result.test.data
        ),
        lambda rows: hf_cat.compare(rows, "probe", seeds=1, **options).test_rows,
    ]
    assert [call(mixed) for call in calls] == [35, 35, 30]
    for call in calls:
        with pytest.raises(hf_cat.CatError, match=r"40 rows were picked on purpose.*--count 25"):
            call(mixed[:45])


def test_fine_tuning_validates_on_the_random_rows(encoder, few_steps):
    settings = Settings("finetune", encoder, epochs=1)
    result = train(with_unfair(toy_rows(90), 70), settings).result
    assert result.estimate is None and "--count 10 " in " ".join(result.notes)
    estimate = train(with_unfair(toy_rows(90), 60), settings).result.estimate
    assert sorted(estimate.data.inputs) == sorted(toy_rows(90).inputs[60:])


def test_rows_that_all_have_the_same_labels_give_no_figure(encoder):
    rows = replace(toy_rows(12, "multi_label"), labels=[["a", "b"]] * 12)
    result = train(rows, Settings("probe", encoder)).result
    assert result.estimate is None and "has the same label" in " ".join(result.notes)


def test_two_near_duplicates_with_different_codes_train(encoder):
    text = " ".join(toy_rows(4).inputs)
    rows = from_python([f"{text} goal", f"{text} bank"], [0, 1])
    assert train(rows, Settings("frozen", encoder)).result.estimate is None


def test_the_labels_of_random_rows_do_not_guide_the_picker(encoder):
    def picked(labels):
        rows = sheet(toy_rows(12, seed=3), "by the model") + sheet(drawn, "at random", labels)
        rows += [{"text": text} for text in POOL.inputs]
        found = hf_cat.suggest(rows, 10, labels=list(TOPICS), encoder=encoder).suggestions
        return [(x.text, x.score) for x in found if x.picked == "by the model"]

    drawn = toy_rows(30, seed=4)
    assert picked(drawn.labels) == picked(drawn.labels[1:] + drawn.labels[:1])
    assert not any(is_reserved(text) for text, _ in picked(drawn.labels))


def test_random_rows_need_no_encoder_and_continue_one_sample(cli, save, tmp_path):
    file, first = save("\n".join(["text", *POOL.inputs])), tmp_path / "first.csv"
    flags = ["--random", "--labels", ",".join(TOPICS), "--encoder", "absent", "--json"]
    whole = cli("suggest", file, "--count", 20, *flags).json()["suggestions"]
    assert {(x["picked"], x["prediction"], x["score"]) for x in whole} == {
        ("at random", None, None)
    }
    cli("suggest", file, "--count", 8, "-o", first, *flags)
    rows = [row | {"label": next(iter(TOPICS))} for row in csv.DictReader(first.open())]
    filled = save("\n".join(map(json.dumps, rows)), "filled.jsonl")
    assert cli("suggest", file, filled, "--count", 12, *flags).json()["suggestions"] == whole[8:]


@pytest.mark.parametrize("count", [1, 10, 20, 50, 100])
def test_a_hundred_labels_hold_enough_random_rows(count):
    asked, shares = [], {}
    while len(asked) < 400:
        due = random_rows_due(asked, count)
        asked += [Selection.AT_RANDOM] * due + [Selection.BY_MODEL] * (count - due)
        shares[len(asked)] = asked.count(Selection.AT_RANDOM)
    assert (shares[100], shares[400]) == (30, 80)


def test_three_rows_a_class_give_a_floor(cli, encoder, write_rows, tmp_path):
    flags = ["--encoder", encoder, "--method", "frozen", "-o", tmp_path / "model"]
    assert "or better" in cli("train", write_rows(toy_rows(9)), *flags).out
    for name in ("README.md", "report.html"):
        assert FLOOR in (tmp_path / "model" / name).read_text()
    assert "or better" not in cli("train", write_rows(toy_rows(30)), *flags, "--overwrite").out


@pytest.mark.parametrize("is_named", [False, True])
def test_a_name_predicts_the_only_row_of_its_class_only_if_the_user_gave_it(encoder, is_named):
    rows = [*sheet(toy_rows(30), ""), {"text": "zebra zebra zebra", "label": "zebra"}]
    labels = [*TOPICS, "zebra"] if is_named else None
    estimate = hf_cat.train(rows, labels=labels, encoder=encoder, method="frozen").result.estimate
    assert (estimate.scores[-1, estimate.classes.index("zebra")] > 0) == is_named


def test_many_lone_rows_make_the_model_less_sure_unless_the_classes_are_named(encoder):
    rows = toy_rows(60)
    labels = [*rows.labels[:24], *(f"q{i}" for i in range(36))]
    records = sheet(rows, "", labels)
    options = {"encoder": encoder, "method": "probe"}
    trained = hf_cat.train(records, **options)
    estimate = trained.result.estimate
    assert not estimate.right[24:].any() and "60% of the rows" in " ".join(trained.result.notes)
    named = hf_cat.train(records, labels=trained.model.config.labels, **options)
    sure, surer = (
        np.mean([x["score"] for x in hf_cat.predict(one, POOL.inputs)]) for one in (trained, named)
    )
    assert sure < surer


def test_a_class_that_is_never_predicted_is_named():
    rows = from_python([*"abcdefghij"], [*"xxxxyyyzzz"])
    scored = Scored(rows, np.eye(3)[[0] * 4 + [1] * 6], [*"xyz"])
    assert "The model never predicts 'z' for the scored rows." in remarks_on(scored)


def test_thresholds_are_not_scored_on_the_rows_that_chose_them(encoder):
    job = untrained(toy_rows(90, "multi_label"), Settings("probe", encoder))
    logits = torch.randn(job.train.targets.shape, generator=torch.Generator().manual_seed(0))
    held_out, fold = HeldOut.of(job.train, logits, ""), job.train.folds(0) == 0
    flipped = replace(
        job.train, targets=job.train.targets.where(~fold[:, None], (logits > 1) * 1.0)
    )
    vars(flipped)["splitter"] = job.train.splitter
    other = HeldOut.of(flipped, logits * 1, "")
    np.testing.assert_array_equal(other.fold_thresholds[fold], held_out.fold_thresholds[fold])
    assert not np.array_equal(other.fold_thresholds, held_out.fold_thresholds)
    assert estimate_of(job, held_out).thresholds.shape == (90, 3)


def test_the_interval_covers_the_accuracy_of_the_fitted_head(encoder):
    """Each draw has new features for the same rows, about three centres that overlap."""
    job, generator = untrained(toy_rows(99), Settings("probe", encoder)), torch.Generator()
    examples, errors, covered = job.train, [], []

    def features(targets):
        return (torch.randn(len(targets), 12, generator=generator) + 1.5 * targets @ centres)[
            :, None
        ]

    centres, new = torch.eye(3, 12), torch.eye(3).repeat(1000, 1)
    for seed in range(40):
        generator.manual_seed(seed)
        head, _ = fit_head_out_of_fold(
            features(examples.targets), None, examples, job.model.config, 0
        )
        x = (features(new)[:, 0] - head.weights["mean"]) * head.weights["scale"]
        logits = x @ head.weights["linear.weight"].T + head.weights["linear.bias"]
        truth = float((logits.argmax(1) == new.argmax(1)).float().mean())
        estimate = estimate_of(job, head.held_out)
        errors.append(estimate.metrics["accuracy"] - truth)
        covered.append(estimate.interval()[0] <= truth <= estimate.interval()[1])
    assert abs(np.mean(errors)) < 0.03 and np.mean(covered) >= 0.9


@pytest.mark.parametrize("spread", [2, 3])
def test_a_target_precision_holds_nine_times_in_ten(spread):
    rng, rows = np.random.default_rng(0), from_python(list(map(str, range(800))), ["a"] * 800)
    population = np.sort(expit(np.abs(rng.normal(0, spread, 100_000))))[::-1]
    precision = population.cumsum() / np.arange(1, len(population) + 1)
    held, answered = [], []
    for _ in range(200):
        sure = rng.choice(population, 800)
        own = np.where(rng.random(800) < sure, sure, 1 - sure)
        scored = Scored(rows, np.stack([own, 1 - own], 1), ["a", "b"], groups=np.arange(800))
        found = abstention_for(scored, 0.9)
        answered.append((population >= found.min_confidence).sum() if found else 0)
        held.append(not found or precision[answered[-1] - 1] >= 0.9)
    assert np.mean(held) >= 0.9
    assert np.mean(answered) >= (precision >= 0.9).sum() / 2
