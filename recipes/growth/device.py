"""A short timing that needs no data set, for the first run on new hardware."""

from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import hf_cat
from recipes.cells import stopwatch
from recipes.samples import ENGLISH_ENCODER
from recipes.tiny import tiny_encoder

COPIES = 5  # of the sample, to predict on


def timed(method: str, size: str, seed: int) -> dict[str, Any]:
    rows = hf_cat.read_dataset(str(files("hf_cat") / "data/demo.jsonl"))
    with TemporaryDirectory() as scratch:
        encoder = tiny_encoder(Path(scratch, "tiny")) if size == "tiny" else ENGLISH_ENCODER
        with stopwatch() as training:
            model = hf_cat.train(rows, method=method, encoder=encoder, seed=seed, cache=False).model
    texts = [f"{text} {copy}" for copy in range(COPIES) for text in rows["text"]]
    with stopwatch() as predicting:
        answered = sum(1 for _ in hf_cat.predict(model, texts))
    return {
        "device": str(model.device),
        "seconds_to_train": training["seconds"],
        "texts_a_second": round(answered / predicting["seconds"]),
    }
