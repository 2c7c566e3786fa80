"""Measure whether what `train` prints comes true, over many draws of the labelled rows.

A draw shuffles a set's training rows. The first are the user's file, and the others are the new
rows, so both are alike. The quick model is that of `suggest` and the labelling page. It has no
public call, and is what makes hundreds of draws affordable.
"""

import random
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from hf_cat.data.arrays import from_python
from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input, LabelledTexts
from hf_cat.data.named_classes import read_classes
from hf_cat.data.provenance import Provenance, Selection
from hf_cat.estimation.scored import Scored
from hf_cat.estimation.thresholds import abstention_for
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.selection.active_learner import ActiveLearner
from hf_cat.selection.choosing import choose_rows, for_guiding
from hf_cat.training.pipeline import train
from hf_cat.training.settings import Settings
from recipes.few_labels.rows import ROUNDS, Pool, pool_of
from recipes.samples import Row, columns, encoder_for

FILE_ROWS, MAX_NEW_ROWS_TO_ENCODE = 1500, 800
TARGET_PRECISION = 0.9

Cell = dict[str, Any]


@cache
def learner_for(data: str, encoder: str) -> ActiveLearner:
    """It keeps the set's vectors in memory, so a draw takes seconds."""
    return ActiveLearner(Settings(encoder=encoder), _corpus(pool_of(data), []))


def _corpus(pool: Pool, rows: list[Row]) -> Corpus:
    labelled = from_python(*columns(rows)) if rows else LabelledTexts([], [], "classification", [])
    return Corpus(labelled, unlabelled=pool.others(rows), classes=read_classes(pool.classes))


def _suggested(pool: Pool, learner: ActiveLearner, count: int) -> Corpus:
    """After the rounds of `suggest`. It knows how each of its rows was picked."""
    data, label_of, picks = _corpus(pool, []), dict(pool.rows), dict[Input, Selection]()
    for _ in range(ROUNDS):
        picks |= choose_rows(learner, learner.fit(for_guiding(data)), data, count // ROUNDS)
        data = _corpus(pool, [(str(x), label_of[str(x)]) for x in picks])
        provenance = [Provenance(selection=how) for how in picks.values()]
        data = replace(data, labelled=replace(data.labelled, provenance=provenance))
    return data


def one_draw(method: str, labels: int | str, data: str, seed: int, encoder: str | None) -> Cell:
    encoder = encoder_for(data, encoder)
    rows, learner = list(pool_of(data).rows), learner_for(data, encoder)
    random.Random(seed).shuffle(rows)
    cut = min(FILE_ROWS, 2 * len(rows) // 3)
    file, new = Pool(rows[:cut], [], []), rows[cut:]
    learner.settings = replace(learner.settings, seed=seed)
    if labels == "suggest":
        given = _suggested(file, learner, 100)
    else:
        given = Corpus(from_python(*columns(file.rows[: int(labels)])))
    if method == "quick":
        fitted = learner.fit(given)
        assert fitted is not None
        scores = learner.scores(fitted, [text for text, _ in new])
    else:
        fitted, new = (
            train(given, Settings(encoder=encoder, seed=seed)),
            new[:MAX_NEW_ROWS_TO_ENCODE],
        )
        scores = torch_predictor(fitted.model).scores([text for text, _ in new])
    truth = Scored(from_python(*columns(new)), scores, fitted.model.config.labels)
    cell: Cell = {name: truth.metrics[name] for name in ("accuracy", "ece")}
    if estimate := fitted.result.estimate:
        cell |= {
            "estimate": estimate.metrics["accuracy"],
            "interval": estimate.interval("accuracy"),
        }
        cell |= {"is_floor": estimate.is_floor, **abstaining(estimate, truth)}
    return cell | {"new_rows": len(new), "method": fitted.result.method}


def abstaining(estimate: Scored, truth: Scored) -> Cell:
    """The promised threshold on the new rows, beside the best one in hindsight."""
    right = truth.right[np.argsort(-truth.confidence)]
    reaching = np.flatnonzero(right.cumsum() >= TARGET_PRECISION * np.arange(1, len(right) + 1))
    cell = {"hindsight": float(reaching.max(initial=-1) + 1) / len(right), "answered": 0.0}
    found = abstention_for(estimate, TARGET_PRECISION)
    if found and (answered := truth.confidence >= found.min_confidence).any():
        cell |= {"answered": answered.mean(), "precision": truth.right[answered].mean()}
    return cell
