"""Make each form of a model, score it, and save it for the recipes that time it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import hf_cat
from recipes.few_labels.rows import pool_of
from recipes.samples import as_table, encoder_for, read_split
from recipes.serving import files

Measured = dict[str, Any]
FALSE_ALARMS = 0.05


def _predicted(model: Any, texts: list[str]) -> pd.DataFrame:
    return pd.DataFrame(hf_cat.predict(model, texts, min_familiarity=0))


def accuracy(data: str, labels: int, seed: int, encoder: str | None) -> Measured:
    pool, folder = pool_of(data), files.folder_of(data, seed)
    rows = pool.shuffled(seed)[:labels]
    others, texts = pool.others(rows), {"text": pool.texts}
    saving: dict[str, Any] = {"overwrite": True}
    options: dict[str, Any] = {
        "labels": pool.classes,
        "encoder": encoder_for(data, encoder),
        "seed": seed,
    }
    teacher = folder / "teacher"
    hf_cat.train(as_table(rows, others), teacher, method="frozen", **options, **saving)
    hf_cat.distill(teacher, texts, folder / "student", seed=seed, **saving)
    cascade = hf_cat.distill(teacher, texts, folder / "cascade", cascade=True, seed=seed, **saving)
    hf_cat.export(folder / "student", folder / "student-onnx", **saving)
    hf_cat.export(teacher, folder / "onnx", **saving)
    hf_cat.export(teacher, folder / "int8", int8=True, **saving)

    taught = zip(others, _predicted(teacher, others)["prediction"], strict=True)
    files.write(folder / "labels.csv", rows)
    files.write(folder / "taught.csv", [*rows, *taught])
    files.write(folder / "test.csv", zip(pool.test_texts, pool.test_labels, strict=True))
    files.write_timed_files(folder, pool.texts)

    forms = ("teacher", "int8", "cascade", "student")
    found = {name: _predicted(folder / name, pool.test_texts) for name in forms}
    answers = {name: table["prediction"] for name, table in found.items()}
    return {
        "accuracy": {name: pool.accuracy(list(own)) for name, own in answers.items()},
        "encoder_share": cascade.encoder_share,
        "unchanged": np.mean(answers["int8"] == answers["teacher"]),
        "false_alarms": {"student": np.mean(found["student"]["familiarity"] < FALSE_ALARMS)},
    }


def scope(data: str, labels: int, seed: int, encoder: str | None) -> Measured:
    """Tell test rows from those of a quarter of the classes, left out, and from `oos` queries."""
    pool, measured = pool_of(data), {}
    test = list(zip(pool.test_texts, pool.test_labels, strict=True))
    kept = set(pool.classes) - set(pool.classes[::4])
    cases = {"left out": (kept, [text for text, label in test if label not in kept])}
    if off_topic := [text for text, _ in read_split(data, "oos")]:
        cases["oos"] = (set(pool.classes), off_topic)
    options: dict[str, Any] = {
        "method": "frozen",
        "encoder": encoder_for(data, encoder),
        "seed": seed,
    }
    for name, (known, unknown) in cases.items():
        rows = [row for row in pool.shuffled(seed) if row[1] in known][:labels]
        ordinary = [text for text, label in test if label in known]
        found = _predicted(hf_cat.train(as_table(rows), **options), ordinary + unknown)
        familiarity, is_ordinary = found["familiarity"], found.index < len(ordinary)
        measured[name] = {
            "auroc": roc_auc_score(is_ordinary, familiarity),
            "auroc_of_score": roc_auc_score(is_ordinary, found["score"]),
            "false_alarms": np.mean(familiarity[is_ordinary] < FALSE_ALARMS),
            "caught": np.mean(familiarity[~is_ordinary] < FALSE_ALARMS),
        }
    return {"cases": measured}
