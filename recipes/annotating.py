"""Measure `annotate` on data sets that hold both a person's label and a language model's answer.

A server on loopback replays the recorded answers, so no language model is needed. Every model is
given the classes' names and the unlabelled rows. Each cell is saved as it finishes.
"""

import argparse
import itertools
import json
import os
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch

import hf_cat
from recipes.benchmark.contenders import ENCODER
from recipes.cells import RESULTS, Cells
from recipes.chat_server import completion, serving
from recipes.tables import Plot, markdown

# The answers that are bought, and the labels that a person adds.
BUDGETS = {
    "banking77_llm": (600, 150),
    "tweet_emotion_llm": (300, 60),
    "tweet_sentiment_llm": (300, 60),
}
CURVE = (100, 300, 900)
ROWS = {
    "llm": "The language model itself",
    "people": "As many random labels by people",
    "random": "As many random answers",
    "picked": "The answers of annotate",
    "few": "A few labels by people alone",
    "both": "The answers of annotate, and those labels",
    "again": "The answers of annotate, and a third of the test rows asked again",
}


@dataclass(frozen=True)
class Trial:
    train_rows: pd.DataFrame
    test_rows: pd.DataFrame
    folder: Path
    asking: dict[str, Any]
    options: dict[str, Any]
    method: str

    def saved(self, name: str, rows: pd.DataFrame) -> Path:
        rows.to_csv(self.folder / f"{name}.csv", index=False)
        return self.folder / f"{name}.csv"

    @property
    def inbox(self) -> Path:
        return self.folder / "inbox.csv"

    def at_random(self, count: int, column: str) -> Path:
        rows = self.train_rows.sample(count, random_state=self.options["seed"])
        rows = rows[rows[column].isin(self.options["labels"])]
        own = pd.DataFrame({"text": rows["text"], "label": rows[column]})
        return self.saved(column, own if column == "label" else own.assign(labelled_by="model"))

    def annotated(self, count: int) -> Path:
        answers = self.folder / "answers.csv"
        hf_cat.annotate(self.inbox, count, answers, **self.asking, **self.options)
        return answers

    def checked(self, answers: Path, count: int) -> Path:
        """The sheet of `suggest --random`, filled in from the data set's own labels."""
        drawn = hf_cat.suggest([self.inbox, answers], count, random=True, **self.options)
        rows = self.train_rows[self.train_rows["text"].isin(x.text for x in drawn.suggestions)]
        return self.saved("checked", rows[["text", "label"]].assign(how_picked="at random"))

    def trained(self, *files: Path) -> Any:
        return hf_cat.train([self.inbox, *files], method=self.method, **self.options).model

    def predicted(self, model: Any, **options: Any) -> pd.DataFrame:
        return pd.DataFrame(hf_cat.predict(model, list(self.test_rows["text"]), **options))

    def accuracy(self, answers: pd.Series) -> float:
        return float(np.mean(answers.to_numpy() == self.test_rows["label"].to_numpy()))

    def score(self, *files: Path) -> float:
        return self.accuracy(self.predicted(self.trained(*files))["prediction"])


@contextmanager
def trial(data: str, method: str, seed: int, encoder: str) -> Iterator[Trial]:
    train, test = (_read(data, split) for split in ("train", "test"))
    test = test[~test["text"].isin(train["text"])]
    recorded = dict(pd.concat([train, test])[["text", "llm_label"]].to_numpy())
    options = {"labels": sorted(set(train["label"])), "seed": seed, "encoder": encoder}
    with (
        serving(lambda asked: completion({"label": recorded[asked.text]})) as server,
        TemporaryDirectory() as folder,
    ):
        # A new name, or it would resume from the cached answers of another trial.
        asking = {"llm": f"recorded-{random.getrandbits(32):x}", "base_url": server.url}
        one = Trial(train, test, Path(folder), asking, options, method)
        one.saved("inbox", train[["text"]])
        yield one


def _read(data: str, split: str) -> pd.DataFrame:
    lines = Path(os.environ["HF_CAT_DATA"], data, f"{split}.jsonl").read_text("utf-8").splitlines()
    rows = pd.DataFrame(map(json.loads, lines))
    return rows.assign(text=rows["text"].str.lstrip("\ufeff").str.strip()).drop_duplicates("text")


def measure_table(one: Trial, count: int, by_people: int) -> dict[str, float]:
    answers = one.annotated(count)
    checked, model = one.checked(answers, by_people), one.trained(answers)
    alone = one.predicted(model)
    third = {"min_confidence": alone["score"].quantile(1 / 3), "count": len(alone) // 3}
    again = one.predicted(model, **third, **one.asking)["prediction"]
    return {
        "llm": one.accuracy(one.test_rows["llm_label"]),
        "people": one.score(one.at_random(count, "label")),
        "random": one.score(one.at_random(count, "llm_label")),
        "picked": one.accuracy(alone["prediction"]),
        "few": one.score(checked),
        "both": one.score(answers, checked),
        "again": one.accuracy(again.fillna(alone["prediction"])),
    }


def measure_point(one: Trial, count: int) -> dict[str, float]:
    return {
        "people": one.score(one.at_random(count, "label")),
        "random": one.score(one.at_random(count, "llm_label")),
        "picked": one.score(one.annotated(count)),
    }


def table(results: Path) -> str:
    cells = defaultdict(list)
    for cell in Cells(results / "annotating/table.jsonl"):
        cells[cell["settings"]["data"]].append(cell)
    rows = []
    for key, name in ROWS.items() if cells else ():
        means = [100 * mean(cell[key] for cell in own) for own in cells.values()]
        rows.append([name, *(f"{x:.1f}" for x in (*means, mean(means)))])
    return markdown(["Accuracy from", *(x.removesuffix("_llm") for x in cells), "Mean"], rows)


def curve(results: Path) -> list[Plot]:
    cells = list(Cells(results / "annotating/curve.jsonl"))
    names = {
        "picked": "Answers that annotate picked",
        "random": "Random answers",
        "people": "Random labels by people",
    }
    lines = {
        name: {
            count: [100 * mean(x[key] for x in cells if x["settings"]["count"] == count)]
            for count in sorted({x["settings"]["count"] for x in cells})
        }
        for key, name in names.items()
    }
    title, x_label = "Accuracy against requests", "Requests, or labels"
    plot = Plot("accuracy-against-requests", title, x_label, "Mean accuracy, %", lines)
    return [plot] if cells else []


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["table", "curve"])
    parser.add_argument("--data", nargs="+", choices=BUDGETS, default=BUDGETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args(arguments)
    torch.set_num_threads(1)
    cells = Cells(asked.results / f"annotating/{asked.part}.jsonl")
    for seed, data in itertools.product(asked.seeds, asked.data):
        method, counts = ("frozen", CURVE) if asked.part == "curve" else ("auto", BUDGETS[data][:1])
        for count in counts:
            settings = {"data": data, "method": method, "seed": seed, "encoder": asked.encoder}
            if settings | {"count": count} in cells:
                continue
            with trial(**settings) as one:
                if asked.part == "curve":
                    scores = measure_point(one, count)
                else:
                    scores = measure_table(one, *BUDGETS[data])
            cells.add(settings | {"count": count}, **scores)
            print(settings, count, scores, flush=True)


if __name__ == "__main__":
    main()
