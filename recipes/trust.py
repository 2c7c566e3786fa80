"""Check that the audit finds wrong labels, and that explanations name the words that matter.

Run it as `python -m recipes.trust`. Finished cells are kept, so it resumes.
"""

import random
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label, LabelledTexts
from hf_cat.data.public import load_public
from hf_cat.data.splitting import hold_out
from hf_cat.evaluation.audit import audit_labels
from hf_cat.inference.explanation import Word, delete, explain
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.pipeline import train
from hf_cat.training.settings import ENGLISH_ENCODER, Settings
from recipes.cells import RESULTS, Cells
from recipes.tables import markdown

FLIPPED_SHARE = 0.05
TEST_TEXTS, DELETED_WORDS = 200, 3


def check_audit(data: LabelledTexts, settings: Settings) -> dict[str, Any]:
    """Give some rows another label, and count them among as many of the top suspects."""
    rng, labels, classes = random.Random(settings.seed), list(data.labels), list(data.class_counts)
    flipped = rng.sample(range(len(data)), round(FLIPPED_SHARE * len(data)))
    for index in flipped:
        labels[index] = rng.choice([other for other in classes if other != labels[index]])
    suspects = [
        suspect.row for suspect in audit_labels(replace(data, labels=labels), settings).suspects
    ]
    rows = {data.rows[index] for index in flipped}
    return {
        "flipped": len(rows),
        "flipped_in_top": len(rows.intersection(suspects[: len(rows)])),
        "suspects": len(suspects),
        "flipped_in_suspects": len(rows.intersection(suspects)),
    }


def check_explanations(data: LabelledTexts, settings: Settings) -> dict[str, Any]:
    """The mean fall in the predicted label's probability, without its top words or random ones."""
    rest, test = hold_out(data, 0.2, settings.seed)
    predictor, rng = (
        torch_predictor(train(Corpus(rest), settings).model),
        random.Random(settings.seed),
    )
    falls = []
    for text in test.texts[:TEST_TEXTS]:
        explanation = explain(predictor, text)
        # Deleting punctuation changes little, so drawing it at random would flatter the ratio.
        words = [word for word in explanation.words if word.word[0].isalnum()]
        top = sorted(words, key=lambda word: -word.weight)[:DELETED_WORDS]
        scores = predictor.scores(
            [_without(text, top), _without(text, rng.sample(words, len(top)))]
        )
        falls.append(
            explanation.score
            - scores[:, predictor.spec.labels.index(cast(Label, explanation.label))]
        )
    top_fall, random_fall = np.mean(falls, axis=0).round(4).tolist()
    return {"texts": len(falls), "top_fall": top_fall, "random_fall": random_fall}


def _without(text: str, words: Iterable[Word]) -> str:
    for word in sorted(words, key=lambda word: -word.start):
        text = delete(text, word.start, word.end)
    return text


def table(results: Path) -> str:
    rows = []
    for cell in Cells(results / "trust.jsonl"):
        if "flipped" in cell:
            check, found = "Audit", f"{cell['flipped_in_top']} of the top 50 are flipped rows"
        else:
            top, chance = cell["top_fall"], cell["random_fall"]
            check, found = (
                "Explanations",
                f"{top:.3f} against {chance:.3f}: {top / chance:.1f} times",
            )
        rows.append([check, cell["settings"]["seed"], found])
    return markdown(["Check", "Seed", "Result"], rows)


def main() -> None:
    cells, yelp = Cells(RESULTS / "trust.jsonl"), load_public("yelp").train
    for check, seeds in ((check_audit, 5), (check_explanations, 2)):
        for seed in range(seeds):
            cell = {
                "check": check.__name__,
                "data": "yelp",
                "encoder": ENGLISH_ENCODER,
                "seed": seed,
            }
            if cell not in cells:
                measured = check(yelp, Settings(encoder=ENGLISH_ENCODER, seed=seed))
                cells.add(cell, **measured)
                print(cell, measured, flush=True)


if __name__ == "__main__":
    main()
