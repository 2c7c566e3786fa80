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
from threadpoolctl import threadpool_limits

from recipes.benchmark.contenders import CONTENDERS, ENCODER, is_ours, prepare
from recipes.benchmark.peers import Fitted
from recipes.benchmark.samples import DATA_SETS, SIZES, Sample, draw
from recipes.cells import RESULTS, Cells, stopwatch

SEEDS = (1, 2, 3)  # the defaults were tuned on seed 100, and on no test rows
SETFIT_SEEDS = {"few": (1, 2), "800": (1,)}


def measure(method: str, encoder: str, data: str, size: str, seed: int) -> dict[str, Any]:
    sample = draw(data, size, seed)
    prepare(method, encoder)
    with threadpool_limits(1):
        with stopwatch() as fit:
            fitted = CONTENDERS[method](sample.texts, sample.labels, encoder, seed)
        result = _test(fitted, sample, with_ece=is_ours(method))
    sizes = {"train_rows": len(sample.texts), "test_rows": len(sample.test_texts)}
    return result | sizes | {"fit": fit} | fitted.details


def _from_auto(folder: Path, settings: dict[str, Any]) -> dict[str, Any] | None:
    """Where `auto` has chosen this very method, its fit is this cell too."""
    cell = Cells(folder / "auto.jsonl").find(settings | {"method": "auto"})
    if cell is None or cell["stages"] != settings["method"]:
        return None
    return {key: value for key, value in cell.items() if key != "settings"}


def _test(fitted: Fitted, sample: Sample, with_ece: bool) -> dict[str, Any]:
    with stopwatch() as predict:
        probabilities = np.asarray(fitted.predict_proba(sample.test_texts))
    right = np.array(fitted.classes)[probabilities.argmax(1)] == sample.test_labels
    result = {"accuracy": right.mean(), "predict": predict}
    if with_ece:  # hf_cat cannot be imported where SetFit runs
        from hf_cat.metrics.scored import calibration_error

        result["ece"] = calibration_error(probabilities.max(1), right)
    return result


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+", choices=CONTENDERS)
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args(arguments)

    torch.set_num_threads(1)
    for seed, size, method, data in itertools.product(
        asked.seeds, asked.sizes, asked.methods, asked.data
    ):
        settings = {
            "method": method,
            "encoder": asked.encoder,
            "data": data,
            "size": size,
            "seed": seed,
        }
        path = asked.results / "benchmark" / f"{method}.jsonl"
        if settings in Cells(path) or (method == "setfit" and seed not in SETFIT_SEEDS[size]):
            continue
        result = _from_auto(path.parent, settings) or measure(**settings)
        Cells(path).add(settings, **result)
        print(f"{method} {data} {size} {seed}: {result['accuracy']:.3f}", flush=True)


if __name__ == "__main__":
    main()
