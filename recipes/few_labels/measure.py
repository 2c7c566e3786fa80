"""What hf_cat scores from the classes' names, a pool of texts, and a few labels."""

from typing import Any

import pandas as pd

import hf_cat
from recipes.few_labels.rows import ROUNDS, Pool, nli_rows, pool_of
from recipes.samples import as_table, encoder_for

Measured = dict[str, Any]


def answers(model: Any, texts: list[str]) -> list[str]:
    return [row["prediction"] for row in hf_cat.predict(model, texts)]


def _options(pool: Pool, data: str, seed: int, encoder: str | None) -> dict[str, Any]:
    return {"labels": pool.classes, "encoder": encoder_for(data, encoder), "seed": seed}


def _accuracy(pool: Pool, rows: Any, **options: Any) -> float:
    return pool.accuracy(answers(hf_cat.train(rows, **options).model, pool.test_texts))


def from_names(data: str, seed: int, encoder: str | None) -> Measured:
    pool = pool_of(data)
    model = hf_cat.train({"text": pool.texts}, **_options(pool, data, seed, encoder)).model
    given = answers(model, pool.test_texts)
    beside_nli = {"accuracy": pool.accuracy(given[: nli_rows(pool) or None])}
    return {"accuracy": pool.accuracy(given), "beside_nli": beside_nli}


def with_the_pool(data: str, rows_a_class: int, seed: int, encoder: str | None) -> Measured:
    pool = pool_of(data)
    rows, options = pool.of_each_class(rows_a_class, seed), _options(pool, data, seed, encoder)
    return {
        "alone": _accuracy(pool, as_table(rows), **options),
        "with_pool": _accuracy(pool, as_table(rows, pool.others(rows)), **options),
    }


def chosen(data: str, seed: int, encoder: str | None) -> Measured:
    """Rounds of `suggest`, whose sheets are filled in from the data set's own labels."""
    pool = pool_of(data)
    options, label_of = _options(pool, data, seed, encoder), dict(pool.rows)
    sources = [pd.DataFrame({"text": pool.texts})]
    for _ in range(ROUNDS):
        picks = hf_cat.suggest(sources, pool.batch, **options).suggestions
        sheet = as_table([(str(x.text), label_of[str(x.text)]) for x in picks])
        sources.append(pd.DataFrame(sheet | {"how_picked": [x.picked for x in picks]}))
    at_random = pool.shuffled(seed)[: 2 * ROUNDS * pool.batch]
    return {
        "suggest": _accuracy(pool, sources, **options),
        "suggest_frozen": _accuracy(pool, sources, method="frozen", **options),
        "twice_random": _accuracy(pool, as_table(at_random), **options),
    }
