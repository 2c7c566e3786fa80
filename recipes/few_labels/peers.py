"""The peers that need no labels, and small-text, which picks the rows to label."""

import math
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from recipes.benchmark import peers
from recipes.few_labels.rows import ROUNDS, nli_rows, pool_of
from recipes.samples import encoder_for

NLI_MODEL = "facebook/bart-large-mnli"
MAX_SETFIT_STEPS = 200
STRATEGIES = ("BreakingTies", "LeastConfidence", "PredictionEntropy")

Classify = Callable[[list[str]], list[str]]


def nearest_name(names: list[str], encoder: str, seed: int) -> Classify:
    embed = peers.embedder(encoder)
    return lambda texts: [names[i] for i in (embed(texts) @ embed(names).T).argmax(1)]


def setfit(names: list[str], encoder: str, seed: int) -> Classify:
    """SetFit's zero-shot learner: eight templated sentences a name, and at most 200 steps."""
    from setfit import SetFitModel, Trainer, TrainingArguments, get_templated_dataset

    rows = get_templated_dataset(candidate_labels=names, sample_size=8)
    model = SetFitModel.from_pretrained(encoder)
    with TemporaryDirectory() as scratch:
        args = TrainingArguments(scratch, seed=seed, save_strategy="no", report_to="none")
        steps = math.ceil(peers.every_pair(list(rows["label"])) / args.embedding_batch_size)
        args.max_steps = min(steps, MAX_SETFIT_STEPS)
        Trainer(model=model, args=args, train_dataset=rows).train()
    return lambda texts: [names[i] for i in model.predict(texts).tolist()]


def nli(names: list[str], encoder: str, seed: int) -> Classify:
    """The stock zero-shot pipeline, with the same token limit and CPU kernels as hf_cat."""
    from transformers import pipeline

    from hf_cat.features.arithmetic import fast_linear_layers

    model = pipeline("zero-shot-classification", NLI_MODEL, batch_size=2 * len(names))
    model.tokenizer.model_max_length = peers.MAX_LENGTH

    def classify(texts: list[str]) -> list[str]:
        by_length = sorted(texts, key=len)
        with fast_linear_layers(model.device):
            answers = dict(zip(by_length, model(by_length, names), strict=True))
        return [answers[text]["labels"][0] for text in texts]

    return classify


PEERS = {"nearest-name": nearest_name, "setfit": setfit, "nli": nli}


def zero_shot(method: str, data: str, seed: int, encoder: str | None) -> dict[str, Any]:
    pool = pool_of(data)
    class_of = {name.replace("_", " "): name for name in pool.classes}
    texts = pool.test_texts[: nli_rows(pool) if method == "nli" else None]
    classify = PEERS[method](list(class_of), encoder_for(data, encoder), seed)
    answers = [class_of[name] for name in classify(texts)]
    return {"accuracy": pool.accuracy(answers), "test_rows": len(texts)}


def by_small_text(data: str, seed: int, encoder: str | None) -> dict[str, Any]:
    """Each strategy's accuracy, with a logistic regression on the frozen encoder."""
    import small_text

    pool, embed = pool_of(data), peers.embedder(encoder_for(data, encoder))
    scaler, classes = StandardScaler(), pool.classes
    x, test = scaler.fit_transform(embed(pool.texts)), scaler.transform(embed(pool.test_texts))
    y, accuracies = np.array([classes.index(label) for _, label in pool.rows]), {}
    for strategy in STRATEGIES:
        np.random.seed(seed)
        head = LogisticRegression(C=0.1, max_iter=1000)
        peer = small_text.PoolBasedActiveLearner(
            small_text.SklearnClassifierFactory(head, len(classes)),
            getattr(small_text, strategy)(),
            small_text.SklearnDataset(x, y, target_labels=np.arange(len(classes))),
        )
        first = _with_every_class(y, pool.batch)
        peer.initialize_data(first, y[first])
        while spare := min(pool.batch, ROUNDS * pool.batch - len(peer.indices_labeled)):
            peer.update(y[peer.query(spare)])
        answers = peer.classifier.model.predict(test)
        accuracies[strategy] = pool.accuracy([classes[i] for i in answers])
    return {"strategies": accuracies}


def _with_every_class(y: np.ndarray, count: int) -> np.ndarray:
    """small-text's classifier needs a row of each, which only the hidden labels can give it."""
    order = np.random.permutation(len(y))
    firsts = order[np.unique(y[order], return_index=True)[1]]
    return np.array(list(dict.fromkeys([*firsts, *order]))[: max(count, len(firsts))])
