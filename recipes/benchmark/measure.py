"""One contender's score and training time, on one draw of one data set."""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from hf_cat import CatError
from recipes.benchmark import peers
from recipes.benchmark.contenders import CONTENDERS
from recipes.cells import stopwatch
from recipes.samples import Training, draw, encoder_for


def score_and_time(
    method: str, data: str, size: str | int, seed: int, encoder: str | None
) -> dict[str, Any]:
    if method not in CONTENDERS:
        raise CatError(f"There is no contender {method!r}. Choose from: {', '.join(CONTENDERS)}.")
    sample, encoder = draw(data, size, seed), encoder_for(data, encoder)
    _prepare(method, encoder)
    with stopwatch() as fit:
        fitted = CONTENDERS[method](Training(sample.texts, sample.labels, encoder, seed))
    score = score_of(fitted.predict(sample.test_texts), sample.test_labels)
    sizes = {"train_rows": len(sample.texts), "test_rows": len(sample.test_texts)}
    return {"score": score, **sizes, "fit": fit, **fitted.details}


def score_of(answers: list[Any], labels: list[Any]) -> float:
    """Accuracy, or micro-F1 for multi-label data."""
    if not isinstance(labels[0], list):
        return float(np.mean(np.array(answers) == np.array(labels)))
    marks = MultiLabelBinarizer().fit(answers + labels).transform
    return float(f1_score(marks(labels), marks(answers), average="micro"))


def _prepare(method: str, encoder: str) -> None:
    """Do what is paid once and so is not timed: imports, and model2vec's distillation."""
    if method == "model2vec":
        import_module("model2vec.train")
        peers.distilled(encoder)
    elif method == "setfit":
        import_module("setfit")
    else:
        import_module("transformers.models.bert.modeling_bert")
        import_module("hf_cat").CatTrainer  # noqa: B018, which imports all that trains
