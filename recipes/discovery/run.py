"""Measure `discover` and `count`, on one thread. Each cell is saved as it finishes.

The peers need `pip install bertopic quapy ppi-python`.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

import hf_cat
from hf_cat.estimation.label_shift import Correction
from hf_cat.estimation.shares import Sample, Shares, prediction_powered
from hf_cat.hub.loading import load_predictor
from recipes.benchmark.contenders import ENCODER
from recipes.benchmark.samples import Row, columns, pool_and_test
from recipes.cells import RESULTS, Cells, stopwatch
from recipes.discovery import peers

TUNING_ROWS = 4000  # at the start of each set, on which the grouping was designed
GROUPED_ROWS = 3000
KNOWN_CLASSES, ROWS_A_CLASS, NEW_ROWS_A_CLASS = 12, 16, 30
LABELS, SCORED_ROWS, FILES, FILE_ROWS, SAMPLE_ROWS = 300, 2000, 20, 1000, 100
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

Cell = dict[str, Any]


def groups(data: str, seed: int) -> Cell:
    train, test = pool_and_test(data)
    texts, labels = columns(list(dict([*test, *train[TUNING_ROWS:]]).items())[:GROUPED_ROWS])
    count, vectors = len(set(labels)), peers.vectors_of(texts)  # which fills the cache too

    def ours() -> np.ndarray:
        found = hf_cat.discover({"text": texts}, count, encoder=ENCODER, seed=seed).groups
        group_of = {row: i for i, group in enumerate(found) for row in group.rows}
        return np.array([group_of[row] for row in sorted(group_of)])

    cell = {}
    for name, find in {"hf_cat": ours, **peers.groupers(texts, vectors, count, seed)}.items():
        with stopwatch() as times:
            table = contingency_matrix(labels, find())
        accuracy = table[linear_sum_assignment(-table)].sum() / len(texts)
        cell[name] = {"accuracy": accuracy, "seconds": times["cpu_seconds"]}
    return {"contenders": cell}


def new_class(data: str, seed: int) -> Cell:
    by_class, rng = defaultdict[str, list[Row]](list), random.Random(seed)
    for row in dict(itertools.chain(*pool_and_test(data))).items():
        by_class[row[1]].append(row)
    large = [x for x in by_class.values() if len(x) >= ROWS_A_CLASS + NEW_ROWS_A_CLASS]
    new, *known = (rng.sample(x, len(x)) for x in rng.sample(large, 1 + KNOWN_CLASSES))
    model = _trained([row for rows in known for row in rows[:ROWS_A_CLASS]], seed)
    usual = [text for rows in known for text, _ in rows[ROWS_A_CLASS:][:NEW_ROWS_A_CLASS]]
    added = [text for text, _ in new[: len(usual) // 9]]
    found = hf_cat.discover({"text": added + usual}, model=model, seed=seed).groups
    purity = np.mean(np.array(found[0].rows) <= len(added)) if found else 0
    alarms = hf_cat.discover({"text": usual}, model=model, seed=seed).groups
    return {"found": bool(purity > 0.5), "false_alarm": bool(alarms)}


def shares(data: str, seed: int) -> Cell:
    """Files are drawn from rows that the model has not seen, with shares from a flat Dirichlet."""
    rng, rows = np.random.default_rng(seed), pool_and_test(data)[0]
    random.Random(seed).shuffle(rows)
    predictor = load_predictor(_trained(rows[:LABELS], seed))
    classes, correction = predictor.spec.labels, Correction.of(predictor.spec.corrections[0])
    texts, labels = columns([row for row in rows[LABELS:] if row[1] in classes][:SCORED_ROWS])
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
        found["quapy"].append(_error(peers.by_quapy(own, rows[:LABELS], classes), truth))
        found["ppi_python"].append(_error(peers.by_ppi(own, sample), truth))
        for name, estimate in {"corrected": corrected, "powered": powered}.items():
            found[name].append(_error(estimate.best, truth))
            found[f"{name}_covers"].append(_covers(estimate, truth))
    return {name: float(np.mean(values)) for name, values in found.items()}


def scale(data: str, seed: int) -> Cell:
    rows, cell = pool_and_test(data)[0], {}
    with TemporaryDirectory() as folder:
        model, inbox = Path(folder, "model"), Path(folder, "inbox.csv")
        table = dict(zip(("text", "label"), columns(rows[:800]), strict=True))
        hf_cat.train(table, model, method="frozen", encoder=SMALL_ENCODER, seed=seed)
        commands = {
            "discover": ["discover", inbox, "--encoder", SMALL_ENCODER, "--no-cache"],
            "count": ["count", model, inbox],
        }
        for count in (25_000, 100_000):
            texts = [f"{rows[i % len(rows)][0]} {i // len(rows)}" for i in range(count)]
            pd.DataFrame({"id": range(count), "text": texts}).to_csv(inbox, index=False)
            for name, arguments in commands.items():
                command = [sys.executable, "-m", "hf_cat", *map(str, arguments)]
                run = subprocess.Popen(command, stdout=subprocess.DEVNULL)
                _, status, used = os.wait4(run.pid, 0)
                assert status == 0
                seconds = used.ru_utime + used.ru_stime
                cell[f"{name} {count}"] = {"seconds": seconds, "megabytes": used.ru_maxrss / 1024}
    return {"runs": cell}


def _trained(rows: list[Row], seed: int) -> Any:
    table = dict(zip(("text", "label"), columns(rows), strict=True))
    return hf_cat.train(table, method="frozen", encoder=ENCODER, seed=seed).model


def _error(found: np.ndarray, truth: np.ndarray) -> float:
    """The share of the rows that would have to change class."""
    return float(np.abs(found - truth.mean(0)).sum() / 2)


def _covers(found: Shares, truth: np.ndarray) -> float:
    low, high = found.intervals.T
    return float(np.mean((low <= truth.mean(0)) & (truth.mean(0) <= high)))


EXPERIMENTS = {
    "groups": (groups, ("banking77", "clinc150", "ag_news"), 2),
    "new-class": (new_class, ("banking77", "clinc150"), 10),
    "shares": (shares, ("mr", "subj", "ag_news", "tweet_emotion", "trec", "banking77"), 1),
    "scale": (scale, ("banking77",), 1),
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="+", choices=EXPERIMENTS)
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args(arguments)
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    for name in asked.experiments:
        measure, data_sets, seeds = EXPERIMENTS[name]
        cells = Cells(asked.results / f"discovery/{name}.jsonl")
        for seed, data in itertools.product(range(1, seeds + 1), data_sets):
            if (settings := {"data": data, "seed": seed}) not in cells:
                cells.add(settings, **(cell := measure(data, seed)))
                print(name, settings, cell, flush=True)


if __name__ == "__main__":
    main()
