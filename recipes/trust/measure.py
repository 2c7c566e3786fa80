import random
from collections.abc import Iterable
from typing import Any

import numpy as np

import hf_cat
from recipes.samples import Row, as_table, columns, encoder_for, pool_and_test

FLIPPED_SHARE = 0.05
TEST_TEXTS, DELETED_WORDS = 200, 3


def audit(data: str, seed: int, encoder: str | None) -> dict[str, Any]:
    train, test = pool_and_test(data)
    return check_audit(train + test, encoder=encoder_for(data, encoder), seed=seed)


def explanations(data: str, seed: int, encoder: str | None) -> dict[str, Any]:
    train, test = pool_and_test(data)
    model = hf_cat.CatClassifier(encoder_for(data, encoder), seed=seed).fit(*columns(train))
    return check_explanations(model, columns(test)[0][:TEST_TEXTS], seed)


def check_audit(rows: list[Row], encoder: str, seed: int) -> dict[str, Any]:
    """Give some rows another label, and count them among as many of the top suspects."""
    rng, table = random.Random(seed), as_table(rows)
    labels, classes = table["label"], sorted(set(table["label"]))
    flipped = rng.sample(range(len(rows)), round(FLIPPED_SHARE * len(rows)))
    for index in flipped:
        labels[index] = rng.choice([other for other in classes if other != labels[index]])
    suspects = [x.row - 1 for x in hf_cat.audit(table, encoder=encoder, seed=seed).suspects]
    return {
        "flipped": len(flipped),
        "flipped_in_top": len(set(flipped).intersection(suspects[: len(flipped)])),
        "suspects": len(suspects),
        "flipped_in_suspects": len(set(flipped).intersection(suspects)),
    }


def check_explanations(model: Any, texts: list[str], seed: int) -> dict[str, Any]:
    """The mean fall in the predicted label's probability, without its top words or random ones."""
    rng, classes, falls = random.Random(seed), list(model.classes_), []
    for text in texts:
        explanation = model.explain(text)
        # Deleting punctuation changes little, so drawing it at random would flatter the ratio.
        words = [word for word in explanation.words if word.word[0].isalnum()]
        top = sorted(words, key=lambda word: -word.weight)[:DELETED_WORDS]
        shorter = [_without(text, top), _without(text, rng.sample(words, len(top)))]
        scores = model.predict_proba(shorter)[:, classes.index(explanation.label)]
        falls.append(explanation.score - scores)
    top_fall, random_fall = np.mean(falls, axis=0).round(4).tolist()
    return {"texts": len(falls), "top_fall": top_fall, "random_fall": random_fall}


def _without(text: str, words: Iterable[Any]) -> str:
    for word in sorted(words, key=lambda word: -word.start):
        text = text[: word.start] + text[word.end :]
    return " ".join(text.split())
