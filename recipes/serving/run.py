"""`build` the models and score them. Then, on an idle machine: `rates`, `start` and `serve`."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from sklearn.metrics import roc_auc_score

import hf_cat
from hf_cat.hub.checkpoint import save_checkpoint
from hf_cat.hub.loading import load_predictor
from hf_cat.inference.predictor import Predictor
from hf_cat.training.pipeline import train
from hf_cat.training.settings import Settings
from recipes.benchmark.contenders import ENCODER
from recipes.benchmark.samples import read_split
from recipes.cells import Cells, stopwatch
from recipes.commands import started
from recipes.few_labels.choosers import corpus
from recipes.few_labels.rows import Pool, pool_of
from recipes.few_labels.run import cached_outputs, cached_scores
from recipes.serving import files
from recipes.serving.files import LABELS, SEED

Measured = dict[str, Any]
FALSE_ALARMS = 0.05
CLIENTS, MAX_REQUESTS = 32, 20_000
SERVED_ON = {"teacher": "few", "student-onnx": "many"}
TIMED_ON = {
    "teacher": "few",
    "cascade": "few",
    "int8": "few",
    "student": "some",
    "student-onnx": "many",
}


def build(data: str, folder: Path) -> Measured:
    pool = pool_of(data)
    rows = pool.shuffled(SEED)[:LABELS]
    teacher = train(
        corpus(pool, rows, with_pool=True), Settings("frozen", ENCODER, seed=SEED)
    ).model
    made = hf_cat.distill(teacher, pool.texts, cascade=True, seed=SEED)
    student: Any = made.model.cascade  # the very model that `distill` gives without the flag
    for name, model in {"teacher": teacher, "cascade": made.model, "student": student}.items():
        save_checkpoint(model, folder / name)
    hf_cat.export(student, folder / "student-onnx", overwrite=True)

    classes, others = np.array(pool.classes), pool.others(rows)
    files.write(folder / "labels.csv", rows)
    taught = zip(others, classes[cached_scores(teacher, others).argmax(1)], strict=True)
    files.write(folder / "taught.csv", [*rows, *taught])
    files.write(folder / "test.csv", zip(pool.test_texts, pool.test_labels, strict=True))
    files.write_timed_files(folder, pool.texts)

    full, familiarity = cached_outputs(teacher, pool.test_texts)
    [outputs] = load_predictor(student).outputs(pool.test_texts)
    quick = load_predictor(student).scores(pool.test_texts)
    is_sure = quick.max(1) >= made.model.config.cascade_threshold
    scores = {"teacher": full, "student": quick, "cascade": np.where(is_sure[:, None], quick, full)}
    return {
        "accuracy": {
            x: np.mean(classes[y.argmax(1)] == pool.test_labels) for x, y in scores.items()
        },
        "encoder_share": 1 - is_sure.mean(),
        "false_alarms": {
            "teacher": np.mean(familiarity < FALSE_ALARMS),
            "student": np.mean(np.asarray(outputs.familiarity) < FALSE_ALARMS),
        },
    }


def scope(data: str, folder: Path) -> Measured:
    """Tell test rows from those of a quarter of the classes, left out, and from `oos` queries."""
    pool, cases = pool_of(data), {}
    test = list(zip(pool.test_texts, pool.test_labels, strict=True))
    if len(pool.classes) > 3:
        known = set(pool.classes) - set(pool.classes[::4])
        cases["left out"] = (known, [text for text, label in test if label not in known])
    if strangers := [text for text, _ in read_split(data, "oos")]:
        cases["oos"] = (set(pool.classes), strangers)
    measured = {}
    for name, (known, strangers) in cases.items():
        part = Pool([row for row in pool.rows if row[1] in known], [], [])
        rows = corpus(part, part.shuffled(SEED)[:LABELS], with_pool=False)
        # The CNN has no part in familiarity.
        model = train(rows, Settings("frozen", ENCODER, seed=SEED, use_cnn=False)).model
        ordinary = [text for text, label in test if label in known]
        scores, familiarity = cached_outputs(model, ordinary + strangers)
        is_ordinary = np.arange(len(scores)) < len(ordinary)
        measured[name] = {
            "auroc": roc_auc_score(is_ordinary, familiarity),
            "auroc_of_score": roc_auc_score(is_ordinary, scores.max(1)),
            "false_alarms": np.mean(familiarity[is_ordinary] < FALSE_ALARMS),
            "caught": np.mean(familiarity[~is_ordinary] < FALSE_ALARMS),
        }
    return {"cases": measured}


def int8(data: str, folder: Path) -> Measured:
    hf_cat.export(folder / "teacher", folder / "int8", int8=True, overwrite=True)
    pool, teacher = pool_of(data), hf_cat.CatClassifier.from_pretrained(folder / "teacher").model_
    answers = load_predictor(folder / "int8").scores(pool.test_texts).argmax(1)
    return {
        "accuracy": np.mean(np.array(pool.classes)[answers] == pool.test_labels),
        "unchanged": np.mean(answers == cached_scores(teacher, pool.test_texts).argmax(1)),
    }


def _rows_a_second(predictor: Predictor, file: Path) -> float:
    predictor.scores(["The first pass is slower."])
    with stopwatch() as times:
        rows = hf_cat.predict(predictor, file).save(file.with_name("answers.csv"), overwrite=True)
    return rows / times["seconds"]


def rates(data: str, folder: Path) -> Measured:
    """From file to file, once the model is loaded."""
    timed = {
        x: _rows_a_second(load_predictor(folder / x), folder / f"{y}.csv")
        for x, y in TIMED_ON.items()
    }
    return {"rows_a_second": timed}


def start(data: str, folder: Path) -> Measured:
    def seconds(name: str) -> float:
        command = [sys.executable, "-m", "hf_cat", "predict", str(folder / name), "--text", "Hello"]
        with stopwatch() as times:
            subprocess.run(command, check=True, capture_output=True)
        return times["seconds"]

    return {
        "seconds": {
            x: median(seconds(x) for _ in range(3)) for x in ("teacher", "int8", "student-onnx")
        }
    }


def serve(data: str, folder: Path) -> Measured:
    return {
        "models": {
            name: _served(folder / name, folder / f"{x}.csv") for name, x in SERVED_ON.items()
        }
    }


def _served(model: Path, file: Path) -> Measured:
    """The clients share the machine with the server, so they are as light as can be."""
    texts = [text for text, _ in files.read(file)][:MAX_REQUESTS]
    predictor, replies, waits = load_predictor(model), {}, []

    async def client(port: int | None, own: list[str]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for text in own:
            body = json.dumps({"inputs": text, "parameters": {"top_k": 1}}).encode()
            head = "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            sent = time.perf_counter()
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            size = (await reader.readuntil(b"\r\n\r\n")).split(b"content-length: ")[1].split()[0]
            replies[text] = json.loads(await reader.readexactly(int(size)))[0][0]["score"]
            waits.append(time.perf_counter() - sent)
        writer.close()

    async def clients(port: int | None) -> None:
        await asyncio.gather(*(client(port, texts[i::CLIENTS]) for i in range(CLIENTS)))

    with started("serve", model, "--port", 0) as (_, url), stopwatch() as times:
        asyncio.run(clients(urlsplit(url).port))
    own = np.isclose([replies[text] for text in texts], predictor.scores(texts).max(1), atol=1e-4)
    return {
        "requests": len(texts),
        "own_answers": int(own.sum()),
        "requests_a_second": len(texts) / times["seconds"],
        "milliseconds": (1000 * np.quantile(waits, [0.5, 0.99])).tolist(),
        "file_rows_a_second": _rows_a_second(predictor, file),
    }


STEPS: dict[str, Callable[[str, Path], Measured]] = {
    step.__name__: step for step in (build, scope, int8, rates, start, serve)
}


def main() -> None:
    asked = files.arguments(__doc__, STEPS)
    for step in asked.steps:
        for data in asked.data:
            path = asked.results / "serving" / f"{step}.jsonl"
            if {"data": data} not in Cells(path):
                measured = STEPS[step](data, asked.work / data)
                Cells(path).add({"data": data}, **measured)
                print(step, data, measured, flush=True)


if __name__ == "__main__":
    main()
