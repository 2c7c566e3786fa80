"""The tools that hf_cat is measured against. Each imports its own package only when it runs."""

import math
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

SETFIT_MOST_STEPS = 200
MAX_LENGTH = 256


@dataclass
class Fitted:
    classes: list[str]
    predict_proba: Callable[[list[str]], Any]
    details: dict[str, Any] = field(default_factory=dict)


def setfit(texts: list[str], labels: list[str], encoder: str, seed: int) -> Fitted:
    """SetFit with its defaults, stopped at 200 steps."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    with tempfile.TemporaryDirectory() as scratch:
        args = TrainingArguments(
            output_dir=scratch, seed=seed, save_strategy="no", report_to="none"
        )
        default_steps = _setfit_default_steps(labels, args.embedding_batch_size)
        if default_steps > SETFIT_MOST_STEPS:
            args.max_steps = SETFIT_MOST_STEPS
        model = SetFitModel.from_pretrained(encoder)
        rows = Dataset.from_dict({"text": texts, "label": labels})
        trainer = Trainer(model=model, args=args, train_dataset=rows)
        trainer.train()
    return Fitted(
        list(model.model_head.classes_),
        lambda new: model.predict_proba(new, as_numpy=True),
        {"steps": trainer.st_trainer.state.global_step, "default_steps": default_steps},
    )


def _setfit_default_steps(labels: list[str], batch_size: int) -> int:
    """One epoch over every pair of rows, with the rarer kind of pair oversampled."""
    alike = sum(count * (count + 1) // 2 for count in Counter(labels).values())
    unlike = len(labels) * (len(labels) + 1) // 2 - alike
    return math.ceil(2 * max(alike, unlike) / batch_size)


def model2vec(texts: list[str], labels: list[str], encoder: str, seed: int) -> Fitted:
    """model2vec's classifier with its defaults, on vectors distilled from the same encoder."""
    from model2vec.train import StaticModelForClassification

    model = StaticModelForClassification.from_static_model(model=distilled(encoder))
    model.fit(texts, labels, random_seed=seed)
    return Fitted(list(model.classes), model.predict_proba)


@cache
def distilled(encoder: str) -> Any:
    from model2vec.distill import distill

    return distill(encoder)
