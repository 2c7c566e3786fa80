"""The estimators of shares, on simulated scores whose truth is known."""

import numpy as np
import pytest
from scipy.special import softmax

from hf_cat.estimation.changes import Change, changes_between
from hf_cat.estimation.label_shift import Correction, corrected_shares, fit_corrections
from hf_cat.estimation.shares import Sample, prediction_powered

TRAINING = [0.6, 0.3, 0.1]


def draw(rng, shares, rows, signal=1.8):
    """The scores of a model that expects the training shares, and is too sure of itself."""
    truth = np.eye(len(shares))[rng.choice(len(shares), rows, p=shares)]
    features = signal * truth + rng.normal(size=truth.shape)
    return softmax(1.3 * (signal * features + np.log(TRAINING)), axis=1), truth


def covers(found, shares):
    low, high = found.intervals.T
    return (low <= shares) & (shares <= high)


def test_the_correction_halves_the_error_and_its_interval_covers():
    rng, plain, corrected, covered = np.random.default_rng(0), [], [], []
    for _ in range(30):
        saved = Correction.fit(*draw(rng, TRAINING, 300)).to_dict()
        shares = rng.dirichlet([1, 1, 1])
        scores, _ = draw(rng, shares, 600)
        found = Correction.of(saved).shares(scores, rng)
        plain.append(np.abs(np.bincount(scores.argmax(1), minlength=3) / 600 - shares))
        corrected.append(np.abs(found.best - shares))
        covered.append(covers(found, shares))
    assert np.mean(corrected) < np.mean(plain) / 2
    assert np.mean(covered) >= 0.9


def test_fewer_held_out_rows_give_a_wider_interval():
    rng = np.random.default_rng(0)
    scores, _ = draw(rng, [0.2, 0.3, 0.5], 8000)
    few, many = (Correction.fit(*draw(rng, TRAINING, n)).shares(scores, rng) for n in (40, 2000))
    assert (np.diff(few.intervals) > 2 * np.diff(many.intervals)).all()


def test_a_model_that_knows_nothing_gives_no_narrow_interval():
    rng = np.random.default_rng(0)
    correction = Correction.fit(*draw(rng, TRAINING, 300, signal=0.05))
    found = correction.shares(draw(rng, [0.1, 0.1, 0.8], 1000, signal=0.05)[0], rng)
    assert (np.diff(found.intervals) > 0.5).all()


def test_each_of_several_labels_is_corrected_by_itself():
    rng = np.random.default_rng(0)

    def both(shares, rows):
        parts = [draw(rng, [x, (1 - x) * 0.75, (1 - x) * 0.25], rows) for x in shares]
        return (np.array([one[i][:, 0] for one in parts]).T for i in (0, 1))

    corrections = fit_corrections(*both([0.6, 0.6], 1000), "multi_label")
    scores, _ = both([0.1, 0.9], 2000)
    found = corrected_shares(scores, corrections, "multi_label", rng)
    assert found.best == pytest.approx([0.1, 0.9], abs=0.05)


@pytest.mark.parametrize("is_sound", [True, False])
def test_a_random_sample_gives_true_intervals_however_wrong_the_model_is(is_sound):
    rng, shares, covered, widths = np.random.default_rng(0), np.array([0.05, 0.35, 0.6]), [], []
    for _ in range(100):
        scores, truth = draw(rng, shares, 3000, signal=3)
        scores = scores if is_sound else np.roll(scores, 1, axis=1)
        sample = Sample.first_rows(truth[:100])
        found = prediction_powered(scores, sample, "classification", rng)
        covered.append(covers(found, shares))
        widths.append(np.diff(found.intervals)[2])
    assert (np.mean(covered, axis=0) >= 0.9).all()
    assert (np.mean(widths) < 0.13) == is_sound  # the labels alone give 0.19


def changes(rng, each):
    correction = Correction.fit(*draw(rng, TRAINING, 300))
    parts = [correction.shares(draw(rng, x, 400)[0], rng) for x in each]
    return changes_between(parts, list(range(len(parts))))


def test_a_class_is_not_said_to_grow_because_one_that_resembles_it_does():
    rng, each = np.random.default_rng(0), [[0.2, x, 0.8 - x] for x in (0.1, 0.3, 0.5, 0.7)]
    found = np.array([changes(rng, each) for _ in range(10)])
    assert (found[:, 1:] == [Change.RISES, Change.FALLS]).all()
    assert (found[:, 0] == Change.NONE).mean() >= 0.9


def test_steady_shares_raise_few_alarms_and_a_spike_is_no_trend():
    rng, steady = np.random.default_rng(0), [0.2, 0.3, 0.5]
    assert sum(set(changes(rng, [steady] * 4)) != {Change.NONE} for _ in range(20)) <= 1
    assert changes(rng, [steady, [0.6, 0.15, 0.25], steady])[0] == Change.VARIES


def test_small_parts_are_not_drawn_towards_equal_shares():
    rng, shares = np.random.default_rng(0), np.array([0.04, 0.06, 0.9])
    correction = Correction.fit(*draw(rng, TRAINING, 3000))
    found = [correction.shares(draw(rng, shares, 20)[0], rng, shares).best for _ in range(60)]
    assert np.mean(found, axis=0) == pytest.approx(shares, abs=0.035)
