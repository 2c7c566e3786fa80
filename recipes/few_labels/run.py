"""Measure hf_cat's unfinished cells, each on one thread, saving each as it finishes."""

import argparse
import itertools
import random
import resource
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hf_cat.data.class_names import as_words
from hf_cat.estimation.scored import calibration_error
from hf_cat.features.branches import convolve, encode_cached
from hf_cat.features.sequences import Sequences
from hf_cat.inference.tokenization import tokenize
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model import BertWithDomainCNN
from hf_cat.selection.active_learner import ActiveLearner
from hf_cat.training.pipeline import train
from hf_cat.training.settings import Settings
from recipes.benchmark.contenders import ENCODER
from recipes.benchmark.samples import Row
from recipes.cells import RESULTS, Cells, stopwatch
from recipes.few_labels import choosers
from recipes.few_labels.choosers import corpus, guide_accuracy
from recipes.few_labels.rows import DATA_SETS, ROUNDS, Pool, nli_rows, pool_of

Measured = dict[str, Any]


@torch.no_grad()
def cached_outputs(model: BertWithDomainCNN, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities and familiarity. Cells that share an encoder read the test rows once."""
    read = Sequences.of(tokenize(texts, model.tokenizer, model.config), model.config)
    convolved = None if model.cnn is None else convolve(model, read.ids)[read.of_input]
    features = model.join(encode_cached(model, read.ids)[read.of_input], convolved)
    logits, embeddings = model.score(features)
    return logits.softmax(1).numpy(), model.familiarity_of(embeddings).numpy()


def cached_scores(model: BertWithDomainCNN, texts: list[str]) -> np.ndarray:
    return cached_outputs(model, texts)[0]


def auto(pool: Pool, rows: list[Row], settings: Settings, *, with_pool: bool) -> Measured:
    model, _, result = train(corpus(pool, rows, with_pool=with_pool), settings)
    scores = cached_scores(model, pool.test_texts)
    right = np.array(pool.classes)[scores.argmax(1)] == pool.test_labels
    measured = {"accuracy": right.mean(), "ece": calibration_error(scores.max(1), right)}
    if not rows and (count := nli_rows(pool)):
        with stopwatch() as predict:
            torch_predictor(model).scores(pool.test_texts[:count])
        measured["beside_nli"] = {"accuracy": right[:count].mean(), "predict": predict}
    trust = result.fit.findings.get("mixing_weight")
    return measured | {"labels": len(rows), "method": result.method, "trust": trust}


def _learner(pool: Pool, settings: Settings) -> ActiveLearner:
    return ActiveLearner(settings, corpus(pool, [], with_pool=True))


def names(pool: Pool, settings: Settings) -> Measured:
    learner = _learner(pool, settings)
    vectors = learner.features([as_words(name) for name in pool.classes])[:, -1]
    nearest = (learner.features(pool.test_texts)[:, -1] @ vectors.T).argmax(1)
    cosine = np.mean(np.array(pool.classes)[nearest.numpy()] == pool.test_labels)
    return auto(pool, [], settings, with_pool=True) | {"cosine": cosine}


def few(pool: Pool, settings: Settings, count: int) -> Measured:
    rows = pool.of_each_class(count, settings.seed)
    alone, with_pool = (auto(pool, rows, settings, with_pool=x) for x in (False, True))
    return {"alone": alone, "with_pool": with_pool}


def chosen(pool: Pool, settings: Settings) -> Measured:
    *_, rows = choosers.suggested(pool, _learner(pool, settings))
    at_random = pool.shuffled(settings.seed)[: 2 * len(rows)]
    return {
        "chosen": auto(pool, rows, settings, with_pool=True),
        "twice_random": auto(pool, at_random, settings, with_pool=False),
    }


def curve(pool: Pool, settings: Settings) -> Measured:
    """With the frozen head that `suggest` itself fits, which makes many points affordable."""
    learner, seed = _learner(pool, settings), settings.seed
    accuracy = partial(guide_accuracy, pool, learner)
    rounds = [[], *choosers.suggested(pool, learner)]
    steps = (1, 2, 3, ROUNDS, 2 * ROUNDS)
    peer = {name: choosers.by_small_text(pool, learner, seed, name) for name in choosers.STRATEGIES}
    return {
        "suggest": [accuracy(rows, with_pool=True) for rows in rounds],
        "random": {
            n: accuracy(pool.shuffled(seed)[: n * pool.batch], with_pool=False) for n in steps
        },
        "small_text": {name: own for name, (_, own) in peer.items()},
        "small_text_rows": {
            name: accuracy(rows, with_pool=True) for name, (rows, _) in peer.items()
        },
    }


def awkward(pool: Pool, settings: Settings) -> Measured:
    """A pool and test rows where the rarest class is cut to an eighth, and a pool of strangers."""
    learner, rng = _learner(pool, settings), random.Random(settings.seed)
    order = rng.sample(pool.classes, len(pool.classes))
    kept = {label: 8 ** (-place / (len(order) - 1)) for place, label in enumerate(order)}
    rows, test = (
        [row for row in part if rng.random() < kept[row[1]]]
        for part in (pool.rows, zip(pool.test_texts, pool.test_labels, strict=True))
    )
    skewed = Pool(rows, [text for text, _ in test], [label for _, label in test])
    other = pool_of("trec" if pool == pool_of("mr") else "mr")
    strangers = [(text, pool.classes[0]) for text in other.texts[: len(pool.rows) // 2]]
    mixed = replace(pool, rows=pool.rows + strangers)
    cases = {
        "skewed": (skewed, skewed.of_each_class(4, settings.seed)),
        "strangers": (mixed, pool.of_each_class(4, settings.seed)),
    }
    return {
        name: [guide_accuracy(case, learner, labelled, with_pool=x) for x in (False, True)]
        for name, (case, labelled) in cases.items()
    }


def scale(pool: Pool, settings: Settings) -> Measured:
    """Run this alone in its process, whose peak memory it reads. The rows are made distinct."""
    texts = [f"{text} ({copy})" for copy in range(25) for text in pool.texts]
    data = replace(corpus(pool, [], with_pool=False), unlabelled=texts)
    with stopwatch() as fit:
        train(data, replace(settings, cache=False))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return {"rows": len(texts), "fit": fit, "peak_bytes": peak}


EXPERIMENTS: dict[str, Callable[[Pool, Settings], Measured]] = {
    "names": names,
    "four": partial(few, count=4),
    "sixteen": partial(few, count=16),
    "chosen": chosen,
    "curve": curve,
    "awkward": awkward,
    "scale": scale,
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="+", choices=EXPERIMENTS)
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args(arguments)
    torch.set_num_threads(1)
    for seed, name, data in itertools.product(asked.seeds, asked.experiments, asked.data):
        path, cell = asked.results / "few_labels" / f"{name}.jsonl", {"data": data, "seed": seed}
        if cell not in Cells(path):
            with stopwatch() as cost:
                measured = EXPERIMENTS[name](
                    pool_of(data), Settings(encoder=asked.encoder, seed=seed)
                )
            Cells(path).add(cell, **measured, cost=cost)
            print(name, cell, cost["seconds"], measured, flush=True)


if __name__ == "__main__":
    main()
