"""Measure `annotate` on data sets that hold both a person's label and a language model's answer.

A server on loopback replays the recorded answers, so no language model is needed. Every model is
given the classes' names and the unlabelled rows.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import hf_cat
from recipes.annotating.chat_server import completion, serving
from recipes.samples import encoder_for, read_records

# The answers that are bought, and the labels that a person adds.
BUDGETS = {
    "banking77_llm": (600, 150),
    "tweet_emotion_llm": (300, 60),
    "tweet_sentiment_llm": (300, 60),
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
    rows = pd.DataFrame(read_records(data, split))
    return rows.assign(text=rows["text"].str.lstrip("\ufeff").str.strip()).drop_duplicates("text")


def _every_way(one: Trial, count: int, by_people: int) -> dict[str, float]:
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


def _three_ways(one: Trial, count: int) -> dict[str, float]:
    return {
        "people": one.score(one.at_random(count, "label")),
        "random": one.score(one.at_random(count, "llm_label")),
        "picked": one.score(one.annotated(count)),
    }


def table(data: str, seed: int, encoder: str | None) -> dict[str, float]:
    with trial(data, "auto", seed, encoder_for(data, encoder)) as one:
        return _every_way(one, *(min(x, len(one.train_rows) // 3) for x in BUDGETS[data]))


def point(data: str, count: int, seed: int, encoder: str | None) -> dict[str, float]:
    with trial(data, "frozen", seed, encoder_for(data, encoder)) as one:
        return _three_ways(one, count)
