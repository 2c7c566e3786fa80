"""Measure the benchmark's unfinished cells for some contenders, saving each as it finishes.

A cell runs on one thread and is timed in CPU seconds, so cells can run side by side.
SetFit and model2vec need the environment in recipes/benchmark/requirements.txt.
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from recipes.benchmark.contenders import CONTENDERS, empty_cache, encoder_for, is_ours, prepare
from recipes.benchmark.peers import Fitted
from recipes.benchmark.samples import DATA_SETS, SIZES, Sample, Training, draw
from recipes.cells import RESULTS, Cells, stopwatch

SEEDS = (1,)  # the defaults were tuned from seed 100, and on no test rows


def measure(method: str, encoder: str, data: str, size: str, seed: int) -> dict[str, Any]:
    sample = draw(data, size, seed)
    prepare(method, encoder)
    with threadpool_limits(1), empty_cache():
        with stopwatch() as fit:
            fitted = CONTENDERS[method](Training(sample.texts, sample.labels, encoder, seed))
        result = tested(fitted, sample, with_ece=is_ours(method))
        if fitted.without_cnn:
            result["without_cnn"] = tested(fitted.without_cnn(), sample)["score"]
    sizes = {"train_rows": len(sample.texts), "test_rows": len(sample.test_texts)}
    return result | sizes | {"fit": fit} | fitted.details


def tested(fitted: Fitted, sample: Sample, with_ece: bool = False) -> dict[str, Any]:
    """The score is accuracy, or micro-F1 for multi-label data."""
    probabilities = np.asarray(fitted.predict_proba(sample.test_texts))
    if isinstance(sample.test_labels[0], list):
        truth = [[name in own for name in fitted.classes] for own in sample.test_labels]
        given = probabilities >= np.array(fitted.thresholds or 0.5)
        return {"score": f1_score(truth, given, average="micro")}
    right = np.array(fitted.classes)[probabilities.argmax(1)] == sample.test_labels
    result = {"score": right.mean()}
    if with_ece:  # hf_cat cannot be imported where SetFit runs
        from hf_cat.estimation.scored import calibration_error

        result["ece"] = calibration_error(probabilities.max(1), right)
    return result


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+", choices=CONTENDERS)
    parser.add_argument("--encoder", help="By default, hf_cat's for the language.")
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args(arguments)

    torch.set_num_threads(1)
    for seed, size, method, data in itertools.product(
        asked.seeds, asked.sizes, asked.methods, asked.data
    ):
        encoder = asked.encoder or encoder_for(data)
        settings = {"method": method, "encoder": encoder, "data": data, "size": size, "seed": seed}
        path = asked.results / "benchmark" / f"{method}.jsonl"
        if settings in Cells(path) or data not in SIZES[size]:
            continue
        result = measure(**settings)
        with FileLock(path.with_suffix(".lock")):  # another run may be saving too
            Cells(path).add(settings, **result)
        print(f"{method} {data} {size} {seed}: {result['score']:.3f}", flush=True)


if __name__ == "__main__":
    main()
