"""Measure whether what `train` prints comes true, over many draws of the labelled rows.

A draw shuffles a set's training rows. The first are the user's file, and the others are the new
rows, so both are alike. Each cell runs on one thread, and is saved as it finishes.
"""

import argparse
import itertools
import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from hf_cat.data.arrays import from_python
from hf_cat.data.corpus import Corpus
from hf_cat.estimation.scored import Scored
from hf_cat.estimation.thresholds import abstention_for
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.selection.active_learner import ActiveLearner
from hf_cat.training.pipeline import train
from hf_cat.training.settings import Settings
from recipes.benchmark.contenders import ENCODER
from recipes.benchmark.samples import columns
from recipes.cells import RESULTS, Cells
from recipes.few_labels.choosers import corpus, rounds_of_suggest
from recipes.few_labels.rows import ROUNDS, Pool, pool_of
from recipes.tables import markdown

DATA_SETS = ("mr", "trec", "tweet_emotion", "banking77", "clinc150", "github_issues")
LABELS = {"100": "100 at random", "800": "800 at random", "suggest": "100 from suggest"}
MODELS = {"quick": "Frozen", "auto": "auto"}
FILE_ROWS, MAX_NEW_ROWS_TO_ENCODE = 1500, 800
TARGET_PRECISION = 0.9

Cell = dict[str, Any]


@cache
def learner_for(data: str, encoder: str) -> ActiveLearner:
    """It keeps the set's vectors in memory, so a draw takes seconds."""
    return ActiveLearner(Settings(encoder=encoder), corpus(pool_of(data), [], with_pool=True))


def measure(model: str, labels: str, data: str, seed: int, encoder: str) -> Cell:
    rows, learner = list(pool_of(data).rows), learner_for(data, encoder)
    random.Random(seed).shuffle(rows)
    cut = min(FILE_ROWS, 2 * len(rows) // 3)
    file, new = Pool(rows[:cut], [], []), rows[cut:]
    learner.settings = replace(learner.settings, seed=seed)
    if labels == "suggest":
        *_, given = rounds_of_suggest(file, learner, 100 // ROUNDS)
    else:
        given = Corpus(from_python(*columns(file.rows[: int(labels)])))
    if model == "quick":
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


def _grouped(results: Path) -> dict[tuple[str, str], dict[str, list[Cell]]]:
    """By model and labels, and then by data set."""
    groups: dict[tuple[str, str], dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in Cells(results / "estimates.jsonl"):
        settings = cell["settings"]
        groups[settings["model"], settings["labels"]][settings["data"]].append(cell)
    return {key: groups[key] for key in itertools.product(MODELS, LABELS) if key in groups}


def _share(flags: Iterable[bool]) -> str:
    every = list(flags)
    return f"{sum(every)} of {len(every)}"


def estimates(results: Path) -> str:
    rows = []
    for (model, labels), by_set in _grouped(results).items():
        cells = [cell for own in by_set.values() for cell in own if "estimate" in cell]
        if not cells:
            continue
        bias = {
            data: 100 * mean(errors)
            for data, own in by_set.items()
            if (errors := [x["estimate"] - x["accuracy"] for x in own if "estimate" in x])
        }
        ece = {data: mean(x["ece"] for x in own) for data, own in by_set.items()}
        furthest, worst = max(bias, key=lambda x: abs(bias[x])), max(ece, key=ece.__getitem__)
        rows.append(
            [
                MODELS[model],
                LABELS[labels],
                len(by_set),
                f"{mean(bias.values()):+z.1f}",
                f"{bias[furthest]:+z.1f} ({furthest})",
                _share(x["interval"][0] <= x["accuracy"] <= x["interval"][1] for x in cells),
                f"{mean(ece.values()):.3f}",
                f"{ece[worst]:.3f} ({worst})",
            ]
        )
    header = ["Model", "Labels", "Sets", "Mean bias", "Largest", "The interval covers"]
    return markdown([*header, "Calibration error", "Largest"], rows)


def precision(results: Path) -> str:
    rows = []
    for (model, labels), by_set in _grouped(results).items():
        if cells := [cell for own in by_set.values() for cell in own if "answered" in cell]:
            promised = [cell["precision"] for cell in cells if "precision" in cell]
            rows.append(
                [
                    MODELS[model],
                    LABELS[labels],
                    _share("precision" in cell for cell in cells),
                    _share(value >= TARGET_PRECISION for value in promised),
                    *(f"{mean(x[name] for x in cells):.0%}" for name in ("answered", "hindsight")),
                ]
            )
    header = ["Model", "Labels", "A threshold is saved", "It holds", "Rows answered"]
    return markdown([*header, "At best, in hindsight"], rows)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--labels", nargs="+", choices=LABELS, default=LABELS)
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args(arguments)
    torch.set_num_threads(1)
    path, seeds = (
        asked.results / "estimates.jsonl",
        range(asked.first_seed, asked.first_seed + asked.draws),
    )
    for seed, labels, data in itertools.product(seeds, asked.labels, asked.data):
        settings = {"model": asked.model, "labels": labels, "data": data, "seed": seed}
        settings["encoder"] = asked.encoder
        if settings not in Cells(path):
            cell = measure(**settings)
            with FileLock(path.with_suffix(".lock")):  # another run may be saving too
                Cells(path).add(settings, **cell)
            print(settings, cell, flush=True)


if __name__ == "__main__":
    main()
