"""Measure the estimators behind `count`, beside QuaPy's and ppi-python's on the same scores."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

import hf_cat
from hf_cat.data.labelled import Label
from hf_cat.estimation.label_shift import Correction
from hf_cat.estimation.shares import Sample, Shares, prediction_powered
from hf_cat.hub.loading import load_predictor
from recipes.samples import Row, as_table, columns, encoder_for, pool_and_test

SCORED_ROWS, FILES, FILE_ROWS, SAMPLE_ROWS = 2000, 20, 1000, 100


def errors(data: str, labelled: int, seed: int, encoder: str | None) -> dict[str, float]:
    """Files are drawn from rows that the model has not seen, with shares from a flat Dirichlet."""
    rng, rows = np.random.default_rng(seed), pool_and_test(data)[0]
    random.Random(seed).shuffle(rows)
    options: dict[str, Any] = {
        "method": "frozen",
        "encoder": encoder_for(data, encoder),
        "seed": seed,
    }
    predictor = load_predictor(hf_cat.train(as_table(rows[:labelled]), **options))
    classes, correction = predictor.spec.labels, Correction.of(predictor.spec.corrections[0])
    texts, labels = columns([row for row in rows[labelled:] if row[1] in classes][:SCORED_ROWS])
    scores, marks = predictor.scores(texts), np.array(labels)[:, None] == np.array(classes)
    found = defaultdict(list)
    for _ in range(FILES):
        chances = marks @ (rng.dirichlet(np.ones(len(classes))) / marks.sum(0).clip(min=1))
        file = rng.choice(len(texts), FILE_ROWS, p=chances / chances.sum())
        own, truth = scores[file], marks[file].astype(float)
        sample = Sample.first_rows(truth[:SAMPLE_ROWS])
        plain = np.bincount(own.argmax(1), minlength=len(classes)) / FILE_ROWS
        corrected = correction.shares(own, rng)
        powered = prediction_powered(own, sample, "classification", rng)
        found["plain"].append(_error(plain, truth))
        found["quapy"].append(_error(_by_quapy(own, rows[:labelled], classes), truth))
        found["ppi_python"].append(_error(_by_ppi(own, sample), truth))
        for name, estimate in {"corrected": corrected, "powered": powered}.items():
            found[name].append(_error(estimate.best, truth))
            found[f"{name}_covers"].append(_covers(estimate, truth))
    return {name: float(np.mean(values)) for name, values in found.items()}


def _error(found: np.ndarray, truth: np.ndarray) -> float:
    """The share of the rows that would have to change class."""
    return float(np.abs(found - truth.mean(0)).sum() / 2)


def _covers(found: Shares, truth: np.ndarray) -> float:
    low, high = found.intervals.T
    return float(np.mean((low <= truth.mean(0)) & (truth.mean(0) <= high)))


def _by_quapy(scores: np.ndarray, training: list[Row], classes: Sequence[Label]) -> np.ndarray:
    from quapy.method.aggregative import EMQ

    counts = Counter(label for _, label in training)
    return EMQ.EM(np.array([counts[str(x)] / len(training) for x in classes]), scores)[0]


def _by_ppi(scores: np.ndarray, sample: Sample) -> np.ndarray:
    from ppi_py import ppi_mean_pointestimate

    return ppi_mean_pointestimate(
        sample.truth, scores[sample.rows], np.delete(scores, sample.rows, 0)
    )
