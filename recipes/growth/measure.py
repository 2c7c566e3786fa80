"""The time and peak memory of whole commands, start-up included."""

import itertools
import random
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import hf_cat
from recipes.cells import stopwatch
from recipes.commands import cost_of
from recipes.samples import as_table, encoder_for, pool_and_test, read_records

MODEL_ROWS = 800  # of the model that `count` is given


def command(method: str, data: str, rows: int, seed: int, encoder: str) -> dict[str, Any]:
    """`method` is a command, or `names` for `train` with class names and no label."""
    pool = pool_and_test(data)[0]
    # A number on each copy keeps the texts distinct.
    copies = ((f"{text} {copy}", label) for copy in itertools.count() for text, label in pool)
    many = list(itertools.islice(copies, rows))
    with TemporaryDirectory() as folder:
        file, model = Path(folder, "rows.csv"), Path(folder, "model")
        table = pd.DataFrame(as_table(many))
        (table if method == "train" else table[["text"]]).to_csv(file, index=False)
        if method == "count":
            given = as_table(pool[:MODEL_ROWS])
            hf_cat.train(given, model, method="frozen", encoder=encoder, seed=seed)
        encoding = ["--encoder", encoder, "--seed", seed, "--no-cache"]
        names = ",".join(sorted(set(table["label"])))
        commands: dict[str, list[object]] = {
            "train": ["train", file, "--method", "frozen", "--output", model, *encoding],
            "names": ["train", file, "--labels", names, "--output", model, *encoding],
            "count": ["count", model, file],
            "discover": ["discover", file, *encoding],
        }
        return cost_of(*commands[method])


def pairs(data: str, rows: int, seed: int, encoder: str | None) -> dict[str, Any]:
    """One default fit on a sample of pairs, scored on the test split."""
    columns = ["text", "text_pair", "label"]
    sample = random.Random(seed).sample(read_records(data, "train"), rows)
    train, test = (pd.DataFrame(x)[columns] for x in (sample, read_records(data, "test")))
    options: dict[str, Any] = {"encoder": encoder_for(data, encoder), "seed": seed, "cache": False}
    with stopwatch() as times:
        model = hf_cat.train(train, pair_column="text_pair", **options).model
    scored = hf_cat.evaluate(model, test)
    return times | {"metric": scored.headline, "score": scored.metrics[scored.headline]}
