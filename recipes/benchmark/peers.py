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
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_union
from sklearn.preprocessing import StandardScaler

from recipes.samples import Training

MAX_LENGTH = 256
SETFIT_PAIRS_A_ROW = 40  # the paper's 20 iterations
SETFIT_PAIR_LENGTH = 128
PROMPTS = {"intfloat/e5-small-v2": "query: "}  # which its card asks for before every text
# Its defaults stop after very few steps on this little data.
MODEL2VEC_FIT = {"batch_size": 64, "learning_rate": 3e-3, "min_epochs": 8, "max_epochs": 20}


@dataclass
class Fitted:
    predict: Callable[[list[str]], list[Any]]  # a label, or a list of them, for each text
    details: dict[str, Any] = field(default_factory=dict)


def _by_scores(
    rows: Training, scores_of: Callable[[list[str]], np.ndarray], **details: Any
) -> Fitted:
    def predict(texts: list[str]) -> list[Any]:
        classes, scores = np.array(rows.classes), scores_of(texts)
        if rows.is_multi_label:
            return [classes[row >= 0.5].tolist() for row in scores]
        return classes[scores.argmax(1)].tolist()

    return Fitted(predict, details)


def setfit(rows: Training) -> Fitted:
    """Its defaults, with the names as its docs add them, and its head's penalty tuned."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments, get_templated_dataset

    given = Dataset.from_dict({"text": rows.texts, "label": rows.targets.tolist()})
    named = get_templated_dataset(given, rows.names)
    texts, labels = list(named["text"]), list(named["label"])
    model = SetFitModel.from_pretrained(rows.encoder)
    body = in_bf16(model.model_body)
    longest, body.max_seq_length = body.max_seq_length, SETFIT_PAIR_LENGTH
    with tempfile.TemporaryDirectory() as scratch:
        args = TrainingArguments(scratch, seed=rows.seed, save_strategy="no", report_to="none")
        pairs = min(every_pair(labels), SETFIT_PAIRS_A_ROW * len(labels))
        args.max_steps = math.ceil(pairs / args.embedding_batch_size)
        Trainer(model=model, args=args, train_dataset=named).train_embeddings(texts, labels)
    body.max_seq_length = longest
    grid = [1.0, 10, 100, 1000]  # its default of 1 underfits many classes
    head = _tuned_logistic(model.encode(texts), np.array(labels), rows.seed, grid)
    return _by_scores(rows, lambda new: head.predict_proba(model.encode(new)), steps=args.max_steps)


def every_pair(labels: list[int]) -> int:
    """SetFit's default epoch: every pair of rows, with the rarer kind of pair oversampled."""
    alike = sum(count * (count + 1) // 2 for count in Counter(labels).values())
    return 2 * max(alike, len(labels) * (len(labels) + 1) // 2 - alike)


def model2vec(rows: Training) -> Fitted:
    """Its classifier, on vectors distilled from the same encoder, for 400 steps or more."""
    from model2vec.train import StaticModelForClassification

    texts, labels = rows.with_names()
    epochs = math.ceil(400 / math.ceil(len(texts) / 32))
    model = StaticModelForClassification.from_static_model(model=distilled(rows.encoder))
    # So few rows spare none to stop on.
    options = MODEL2VEC_FIT | {"batch_size": 32, "min_epochs": epochs, "max_epochs": 2 * epochs}
    model.fit(texts, labels, X_val=texts, y_val=labels, random_seed=rows.seed, **options)
    return Fitted(lambda new: model.predict(new).tolist())


@cache
def distilled(encoder: str) -> Any:
    from model2vec.distill import distill

    return distill(encoder)


def tfidf(rows: Training) -> Fitted:
    """Words, word pairs and character n-grams under a tuned logistic regression."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    vectorizer, (texts, labels) = make_union(words, characters), rows.with_names()
    features = vectorizer.fit_transform(texts)
    head = _tuned_logistic(features, rows.encoded(labels), rows.seed, [1, 10, 100, 1000])
    return _by_scores(rows, lambda new: head.predict_proba(vectorizer.transform(new)))


def probe(rows: Training) -> Fitted:
    """The last layer's mean, standardised, under a tuned logistic regression."""
    embed, scaler, (texts, labels) = embedder(rows.encoder), StandardScaler(), rows.with_names()
    vectors = scaler.fit_transform(embed(texts))
    head = _tuned_logistic(vectors, rows.encoded(labels), rows.seed, [0.001, 0.01, 0.1, 1, 10])
    return _by_scores(rows, lambda new: head.predict_proba(scaler.transform(embed(new))))


def embedder(encoder: str) -> Callable[[list[str]], np.ndarray]:
    """It gives the unit mean of each text's last layer."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, prompt = AutoTokenizer.from_pretrained(encoder), PROMPTS.get(encoder, "")
    model = in_bf16(AutoModel.from_pretrained(encoder))

    def mean_state(batch: Any) -> Any:
        mask = batch["attention_mask"][..., None]
        return torch.nn.functional.normalize((model(**batch)[0] * mask).sum(1))

    return lambda texts: _by_length([prompt + text for text in texts], tokenizer, mean_state)


def finetune(rows: Training) -> Fitted:
    """Plain transformers, for more epochs the more classes there are, with a faster head."""
    import transformers

    transformers.set_seed(rows.seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(rows.encoder)
    auto_class = transformers.AutoModelForSequenceClassification
    model = in_bf16(auto_class.from_pretrained(rows.encoder, num_labels=len(rows.classes)))
    examples = [
        {**tokenizer(text, truncation=True, max_length=MAX_LENGTH), "labels": target}
        for text, target in zip(rows.texts, rows.targets.tolist(), strict=True)
    ]
    epochs = max(4, round(1.2 * len(rows.classes) ** 0.5)) * (2 if rows.is_multi_label else 1)
    if rows.is_multi_label:  # or its first epochs go on learning that most labels are absent
        model.classifier.bias.data = torch.tensor(rows.targets.mean(0)).float().logit(eps=1e-4)
    body = list(model.base_model.parameters())
    head = [p for p in model.parameters() if not any(p is other for other in body)]
    groups = [{"params": body, "lr": 1e-4}, {"params": head, "lr": 5e-3}]
    with tempfile.TemporaryDirectory() as scratch:
        args = transformers.TrainingArguments(
            scratch,
            num_train_epochs=epochs,
            per_device_train_batch_size=16,
            warmup_steps=0.1,
            train_sampling_strategy="group_by_length",
            seed=rows.seed,
            save_strategy="no",
            logging_strategy="epoch",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(
            model,
            args,
            train_dataset=examples,
            processing_class=tokenizer,
            optimizers=(torch.optim.AdamW(groups, fused=True), None),
        )
        seconds = trainer.train().metrics["train_runtime"]
    model.eval().cpu()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]

    def probabilities(batch: Any) -> Any:
        logits = model(**batch).logits.float()
        return logits.sigmoid() if rows.is_multi_label else logits.softmax(1)

    details = {"epoch_seconds": round(seconds / epochs, 3), "training_losses": losses}
    return _by_scores(rows, lambda new: _by_length(new, tokenizer, probabilities), **details)


def in_bf16(model: Any) -> Any:
    """Where the CPU has it, as hf_cat does."""
    has_bf16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
    model.forward = torch.autocast("cpu", torch.bfloat16, enabled=has_bf16)(model.forward)
    return model


def _tuned_logistic(features: Any, targets: np.ndarray, seed: int, grid: list[float]) -> Any:
    model = LogisticRegression(max_iter=1000)
    if targets.ndim == 2:
        folds, model = KFold(5, shuffle=True, random_state=seed), OneVsRestClassifier(model)
        search = GridSearchCV(model, {"estimator__C": grid}, cv=folds, scoring="f1_micro")
    else:
        folds = StratifiedKFold(min(5, np.bincount(targets).max()), shuffle=True, random_state=seed)
        search = GridSearchCV(model, {"C": grid}, cv=folds)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
        return search.fit(features, targets)


def _by_length(texts: list[str], tokenizer: Any, run: Callable[[Any], Any]) -> np.ndarray:
    cut = {"truncation": True, "max_length": MAX_LENGTH}
    lengths = np.array([len(ids) for ids in tokenizer(texts, **cut)["input_ids"]])
    order = lengths.argsort(kind="stable")
    with torch.no_grad():
        outputs = [
            run(tokenizer([texts[i] for i in batch], padding=True, return_tensors="pt", **cut))
            for batch in np.array_split(order, math.ceil(lengths.sum() / 1024))
        ]
    return torch.cat(outputs).numpy()[order.argsort()]
