"""The report's three tasks, with its extra training data and its stripped texts."""

import random
import unicodedata
from bisect import bisect
from dataclasses import replace

from hf_cat.data.labelled import Input, LabelledTexts, Splits, halves
from hf_cat.data.public import PUBLIC, load_public
from hf_cat.errors import CatError
from recipes.recipe import Recipe
from recipes.tiny import toy_rows

TASKS = ("sst5", "quora", "stsb")
EXTRA = {"sst5": "mosei", "stsb": "sick"}
MIN_ROWS = 50  # enough for a sample to hold every class
SST_GRADES = ("very negative", "negative", "neutral", "positive", "very positive")
GRADE_EDGES = (-1.8, -0.6, 0.6, 1.8)  # equal fifths of MOSEI's scale, as SST-5 cuts its own


def check_recipe(recipe: Recipe) -> None:
    if unknown := sorted(set(recipe.data) - set(TASKS)):
        raise CatError(
            f"{unknown[0]} is not a task of the report. Choose from: {', '.join(TASKS)}."
        )
    rows = recipe.options["rows"]
    if rows is not None and not (isinstance(rows, int) and rows >= MIN_ROWS):
        raise CatError(f"rows must be a whole number from {MIN_ROWS} up, or null, not {rows!r}.")


def task_splits(recipe: Recipe, task: str, *, extra: bool = False) -> Splits:
    """The task's splits, with at most the recipe's `rows` training rows from each source."""
    load, rows = _load_toy if recipe.is_toy else _load, recipe.options["rows"]
    splits = load(task)
    splits = replace(splits, train=sample(splits.train, rows))
    if not extra:
        return splits
    return with_extra(splits, on_task_scale(EXTRA[task], load(EXTRA[task]).train), rows)


def sample(data: LabelledTexts, most: int | None) -> LabelledTexts:
    """The same rows for every seed and system, so that only the systems differ."""
    if most is None or most >= len(data):
        return data
    return data.select(sorted(random.Random(0).sample(range(len(data)), most)))


def on_task_scale(name: str, extra: LabelledTexts) -> LabelledTexts:
    """SICK's 1 to 5 as STS-B's 0 to 5, or MOSEI's -3 to 3 as SST-5's grades."""
    if name == "sick":
        return replace(extra, labels=[(score - 1) * 5 / 4 for score in extra.labels])
    grades = [SST_GRADES[bisect(GRADE_EDGES, score)] for score in extra.labels]
    return replace(extra, labels=grades, task="classification")


def with_extra(splits: Splits, extra: LabelledTexts, most: int | None) -> Splits:
    """Train on up to `most` extra rows too, none sharing even one text with a scored row."""
    parts = [part for part in (splits.validation, splits.test) if part]
    scored = {strip(text) for part in parts for text in part.texts}
    fresh = (i for i, x in enumerate(extra.inputs) if scored.isdisjoint(map(strip, halves(x))))
    own, extra = splits.train, sample(extra.select(fresh), most)
    both = replace(
        own,
        inputs=own.inputs + extra.inputs,
        labels=own.labels + extra.labels,
        rows=own.rows + extra.rows,
        provenance=[*own.provenance, *extra.provenance],
    )
    return replace(splits, train=both)


def stripped(splits: Splits) -> Splits:
    """Every split without punctuation or case, so that the model is scored as it was trained."""

    def plain(item: Input) -> Input:
        return strip(item) if isinstance(item, str) else (strip(item[0]), strip(item[1]))

    parts = {name: part for name, part in vars(splits).items() if part}
    return Splits(**{k: replace(v, inputs=list(map(plain, v.inputs))) for k, v in parts.items()})


def strip(text: str) -> str:
    kept = (char for char in text.lower() if not unicodedata.category(char).startswith("P"))
    return " ".join("".join(kept).split())


def _load(name: str) -> Splits:
    return load_public(name, label="score" if name == "mosei" else "label")


def _load_toy(name: str) -> Splits:
    """Made-up rows with the data set's kind of input and its scale of labels."""

    def part(count: int, seed: int) -> LabelledTexts:
        if name not in ("sst5", "mosei"):
            return toy_rows(count, PUBLIC[name].labels["label"], pairs=True, seed=seed)
        rows = toy_rows(count, seed=seed)
        scores = [{"food": -3.0, "sport": 0.0, "weather": 3.0}[topic] for topic in rows.labels]
        mosei = replace(rows, labels=scores, task="regression")
        return mosei if name == "mosei" else on_task_scale("mosei", mosei)

    first = sum(name.encode())
    return Splits(part(36, first), part(12, first + 1), part(12, first + 2))
