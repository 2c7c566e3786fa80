"""Wall time and peak memory, each cell in a new process that has the whole machine.

Run it when nothing else does: `python -m recipes.benchmark.cost rows pairs stream`.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from recipes.benchmark.contenders import ENCODER, ours, prepare
from recipes.benchmark.samples import Training
from recipes.cells import RESULTS, Cells, stopwatch


def rows(count: int, data: str, encoder: str) -> dict[str, Any]:
    """One default fit. The rows are a public set's, or made up for a tiny encoder."""
    from hf_cat.data.public import load_public

    prepare("auto", encoder)
    with tempfile.TemporaryDirectory() as scratch:
        if encoder == "tiny":
            encoder, labelled = _tiny(Path(scratch), count)
        else:
            everything = load_public(data).train
            labelled = everything.select(random.Random(1).sample(range(len(everything)), count))
        with stopwatch() as times:
            ours(Training(labelled.inputs, labelled.labels, encoder, 1), cache=False)
    return times


def pairs(data: str, count: int, encoder: str) -> dict[str, Any]:
    """One default fit on a sample of pairs, scored on the whole validation split."""
    from hf_cat.data.public import load_public
    from hf_cat.estimation.scored import score
    from hf_cat.inference.torch_backend import torch_predictor

    splits = load_public(data)
    assert splits.validation is not None
    sample = splits.train.select(random.Random(1).sample(range(len(splits.train)), count))
    inputs: Any = sample.inputs
    prepare("auto", encoder)
    with stopwatch() as times:
        model = ours(Training(inputs, sample.labels, encoder, 1), cache=False).model
    scored = score(torch_predictor(model), splits.validation)
    return times | {"metric": scored.headline, "score": scored.metrics[scored.headline]}


def stream(count: int, encoder: str) -> dict[str, Any]:
    """`hf-cat predict` from JSON Lines to CSV, with a tiny encoder."""
    from hf_cat.cli.main import app
    from hf_cat.hub.checkpoint import save_checkpoint
    from recipes.tiny import toy_rows

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        encoder, labelled = _tiny(folder, 500)
        model = ours(Training(labelled.inputs, labelled.labels, encoder, 1), cache=False).model
        save_checkpoint(model, folder / "model")
        with (folder / "rows.jsonl").open("w") as file:
            for seed in range(count // 1000):
                file.writelines(
                    json.dumps({"text": x}) + "\n" for x in toy_rows(1000, seed=seed).inputs
                )
        paths = [str(folder / name) for name in ("model", "rows.jsonl", "out.csv")]
        with stopwatch() as times:
            app(["predict", *paths[:2], "--output", paths[2]], standalone_mode=False)
    return times


EXPERIMENTS: dict[str, tuple[Callable[..., dict[str, Any]], list[dict[str, Any]]]] = {
    "rows": (
        rows,
        [{"count": n, "data": "banking77", "encoder": ENCODER} for n in (1000, 10_000)]
        + [{"count": n, "data": "made up", "encoder": "tiny"} for n in (1000, 10_000, 100_000)],
    ),
    "pairs": (pairs, [{"data": d, "count": 2000, "encoder": ENCODER} for d in ("stsb", "quora")]),
    "stream": (stream, [{"count": n, "encoder": "tiny"} for n in (10_000, 1_000_000)]),
}


def _tiny(folder: Path, count: int) -> tuple[str, Any]:
    from recipes.tiny import tiny_encoder, toy_rows

    return tiny_encoder(folder / "encoder"), toy_rows(count)


def _with_peak_memory(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    result = EXPERIMENTS[name][0](**settings)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result | {"peak_bytes": peak * (1 if sys.platform == "darwin" else 1024)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="+", choices=EXPERIMENTS)
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args()
    for name in asked.experiments:
        cells = Cells(asked.results / "cost" / f"{name}.jsonl")
        for settings in EXPERIMENTS[name][1]:
            if settings not in cells:
                with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                    result = process.submit(_with_peak_memory, name, settings).result()
                cells.add(settings, **result)
                print(name, settings, result, flush=True)


if __name__ == "__main__":
    main()
