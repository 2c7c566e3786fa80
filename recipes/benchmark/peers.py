"""The tools that hf_cat is measured against. Each imports its own package only when it runs."""

import math
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_union
from sklearn.preprocessing import StandardScaler

SETFIT_MOST_STEPS = 200
MAX_LENGTH = 256


@dataclass
class Fitted:
    classes: list[str]
    predict_proba: Callable[[list[str]], Any]
    details: dict[str, Any] = field(default_factory=dict)
    model: Any = None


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


def tfidf(texts: list[str], labels: list[str], encoder: str, seed: int) -> Fitted:
    """Words, word pairs and character n-grams under a tuned logistic regression."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    vectorizer = make_union(words, characters)
    head = _tuned_logistic(vectorizer.fit_transform(texts), labels, seed, [1, 10, 100])
    return Fitted(list(head.classes_), lambda new: head.predict_proba(vectorizer.transform(new)))


def probe(texts: list[str], labels: list[str], encoder: str, seed: int) -> Fitted:
    """The last layer's mean, standardised, under a tuned logistic regression."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder)

    def mean_state(batch: Any) -> Any:
        mask = batch["attention_mask"][..., None]
        return torch.nn.functional.normalize((model(**batch)[0] * mask).sum(1))

    scaler = StandardScaler()
    vectors = scaler.fit_transform(_by_length(texts, tokenizer, mean_state))
    head = _tuned_logistic(vectors, labels, seed, [0.001, 0.01, 0.1, 1, 10])
    return Fitted(
        list(head.classes_),
        lambda new: head.predict_proba(scaler.transform(_by_length(new, tokenizer, mean_state))),
    )


def finetune(texts: list[str], labels: list[str], encoder: str, seed: int) -> Fitted:
    """Plain transformers: three length-grouped epochs, or as many as make 60 steps."""
    import transformers

    transformers.set_seed(seed)
    classes = sorted(set(labels))
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    auto_class = transformers.AutoModelForSequenceClassification
    model = auto_class.from_pretrained(encoder, num_labels=len(classes))
    rows = [
        {**tokenizer(text, truncation=True, max_length=MAX_LENGTH), "labels": classes.index(label)}
        for text, label in zip(texts, labels, strict=True)
    ]
    epochs = max(3, math.ceil(60 / math.ceil(len(rows) / 16)))
    with tempfile.TemporaryDirectory() as scratch:
        args = transformers.TrainingArguments(
            scratch,
            num_train_epochs=epochs,
            per_device_train_batch_size=16,
            learning_rate=5e-5,
            warmup_steps=0.1,
            train_sampling_strategy="group_by_length",
            seed=seed,
            save_strategy="no",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(model, args, train_dataset=rows, processing_class=tokenizer)
        seconds = trainer.train().metrics["train_runtime"]
    model.eval().cpu()
    return Fitted(
        classes,
        lambda new: _by_length(new, tokenizer, lambda batch: model(**batch).logits.softmax(1)),
        {"epochs": epochs, "epoch_seconds": round(seconds / epochs, 3)},
    )


def _tuned_logistic(features: Any, labels: list[str], seed: int, grid: list[float]) -> Any:
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": grid}, cv=folds)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
        return search.fit(features, labels)


def _by_length(texts: list[str], tokenizer: Any, run: Callable[[Any], Any]) -> np.ndarray:
    import torch

    order = np.argsort([len(ids) for ids in tokenizer(texts)["input_ids"]], kind="stable")
    options = {
        "padding": True,
        "truncation": True,
        "max_length": MAX_LENGTH,
        "return_tensors": "pt",
    }
    with torch.no_grad():
        batches = np.array_split(order, math.ceil(len(order) / 32))
        outputs = [run(tokenizer([texts[i] for i in batch], **options)) for batch in batches]
    return torch.cat(outputs).numpy()[order.argsort()]
