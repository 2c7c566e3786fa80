"""Everything that the benchmark can fit, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import hf_cat
from recipes.benchmark import peers
from recipes.benchmark.peers import Fitted
from recipes.samples import Training


def ours(rows: Training, **options: Any) -> Fitted:
    """With nothing cached, so that it is timed as on a first run."""
    table = {"text": rows.texts, "label": rows.labels}
    task = "multi_label" if rows.is_multi_label else "classification"
    defaults = {"task": task, "encoder": rows.encoder, "seed": rows.seed, "cache": False}
    options = {**defaults, **options}
    model, _, result = hf_cat.train(table, **options)
    details = {"stages": result.method, "encoder": result.encoder}
    return Fitted(lambda new: [row["prediction"] for row in hf_cat.predict(model, new)], details)


def without_names(rows: Training) -> Fitted:
    """Classes that are numbered tell hf_cat nothing."""
    fitted = ours(replace(rows, labels=rows.targets.tolist()))
    return replace(fitted, predict=lambda new: [rows.classes[i] for i in fitted.predict(new)])


CONTENDERS: dict[str, Callable[[Training], Fitted]] = {
    "auto": ours,
    "auto-no-names": without_names,
    "best": partial(ours, preset="best", encoder=None),
    "frozen": partial(ours, method="frozen"),
    "frozen-no-cnn": partial(ours, method="frozen", use_cnn=False),
    "setfit": peers.setfit,
    "model2vec": peers.model2vec,
    "tfidf": peers.tfidf,
    "probe": peers.probe,
    "finetune": peers.finetune,
}
