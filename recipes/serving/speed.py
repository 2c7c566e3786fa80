"""Time the models that the accuracy recipe saved. These need an idle machine."""

import asyncio
import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlsplit

import numpy as np

import hf_cat
from recipes.cells import stopwatch
from recipes.commands import cost_of, started
from recipes.serving import files

Measured = dict[str, Any]
CLIENTS, MAX_REQUESTS = 32, 20_000
SERVED_ON = {"teacher": "few", "onnx": "few", "student-onnx": "many"}
TIMED_ON = {
    "teacher": "few",
    "onnx": "few",
    "cascade": "few",
    "int8": "few",
    "student": "some",
    "student-onnx": "many",
}


def _built(data: str, seed: int) -> Path:
    if not (folder := files.folder_of(data, seed)).exists():
        raise hf_cat.CatError(f"{folder} has no models. Run recipes/serving/accuracy.yaml first.")
    return folder


def _rows_a_second(model: Path, file: Path) -> float:
    """From file to file, once the model is loaded."""

    def ready() -> Callable[[], int]:
        loaded = hf_cat.CatClassifier.from_pretrained(model)
        loaded.predict(["The first pass is slower."])
        answers = file.with_name("answers.csv")
        return lambda: hf_cat.predict(loaded, file).save(answers, overwrite=True)

    return files.rows_a_second(ready)


def rates(data: str, seed: int) -> Measured:
    folder = _built(data, seed)
    timed = {x: _rows_a_second(folder / x, folder / f"{y}.csv") for x, y in TIMED_ON.items()}
    return {"rows_a_second": timed}


def start(data: str, seed: int, models: list[str], runs: int) -> Measured:
    def seconds(name: str) -> float:
        return cost_of("predict", _built(data, seed) / name, "--text", "Hello")["seconds"]

    return {"seconds": {name: median(seconds(name) for _ in range(runs)) for name in models}}


def serve(method: str, data: str, seed: int) -> Measured:
    """The clients share the machine with the server, so they are as light as can be."""
    model, file = (_built(data, seed) / x for x in (method, f"{SERVED_ON[method]}.csv"))
    texts = [text for text, _ in files.read(file)][:MAX_REQUESTS]
    replies, waits = {}, []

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
    scores = [row["score"] for row in hf_cat.predict(model, texts)]
    own = np.isclose([replies[text] for text in texts], scores, atol=1e-4)
    return {
        "requests": len(texts),
        "own_answers": int(own.sum()),
        "requests_a_second": len(texts) / times["seconds"],
        "milliseconds": (1000 * np.quantile(waits, [0.5, 0.99])).tolist(),
        "file_rows_a_second": _rows_a_second(model, file),
    }
