"""Measure `discover`, beside its peers."""

import itertools
import random
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

import hf_cat
from recipes.benchmark.peers import embedder
from recipes.cells import stopwatch
from recipes.discovery import peers
from recipes.samples import Row, as_table, columns, encoder_for, pool_and_test

TUNING_ROWS = 4000  # at the start of each set, on which the grouping was designed
GROUPED_ROWS = 3000
ROWS_A_CLASS, NEW_ROWS_A_CLASS = 16, 30

Cell = dict[str, Any]


def groups(data: str, seed: int, encoder: str | None) -> Cell:
    encoder = encoder_for(data, encoder)
    train, test = pool_and_test(data)
    texts, labels = columns(list(dict([*test, *train[TUNING_ROWS:]]).items())[:GROUPED_ROWS])
    count, vectors = len(set(labels)), embedder(encoder)(texts)

    def ours() -> np.ndarray:
        found = hf_cat.discover({"text": texts}, count, encoder=encoder, seed=seed).groups
        group_of = {row: i for i, group in enumerate(found) for row in group.rows}
        return np.array([group_of[row] for row in sorted(group_of)])

    ours()  # which fills the cache, since the peers are given their vectors too
    cell = {}
    for name, find in {"hf_cat": ours, **peers.groupers(texts, vectors, count, seed)}.items():
        with stopwatch() as times:
            table = contingency_matrix(labels, find())
        accuracy = table[linear_sum_assignment(-table)].sum() / len(texts)
        cell[name] = {"accuracy": accuracy, "seconds": times["cpu_seconds"]}
    return {"contenders": cell}


def new_class(data: str, seed: int, known_classes: int, encoder: str | None) -> Cell:
    by_class, rng = defaultdict[str, list[Row]](list), random.Random(seed)
    for row in dict(itertools.chain(*pool_and_test(data))).items():
        by_class[row[1]].append(row)
    large = [x for x in by_class.values() if len(x) >= ROWS_A_CLASS + NEW_ROWS_A_CLASS]
    new, *known = (rng.sample(x, len(x)) for x in rng.sample(large, 1 + known_classes))
    table = as_table([row for rows in known for row in rows[:ROWS_A_CLASS]])
    model = hf_cat.train(
        table, method="frozen", encoder=encoder_for(data, encoder), seed=seed
    ).model
    usual = [text for rows in known for text, _ in rows[ROWS_A_CLASS:][:NEW_ROWS_A_CLASS]]
    added = [text for text, _ in new[: len(usual) // 9]]
    found = hf_cat.discover({"text": added + usual}, model=model, seed=seed).groups
    purity = np.mean(np.array(found[0].rows) <= len(added)) if found else 0
    alarms = hf_cat.discover({"text": usual}, model=model, seed=seed).groups
    return {"found": bool(purity > 0.5), "false_alarm": bool(alarms)}
