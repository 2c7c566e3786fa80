"""Everything that the benchmark can fit, by name."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch

from recipes.benchmark import peers
from recipes.benchmark.peers import Fitted
from recipes.benchmark.samples import NOT_ENGLISH, Training

ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def encoder_for(data: str) -> str:
    """hf_cat's default, which every peer gets too."""
    return MULTILINGUAL_ENCODER if data in NOT_ENGLISH else ENCODER


def ours(rows: Training, **settings: Any) -> Fitted:
    from hf_cat.data.arrays import from_python
    from hf_cat.data.corpus import Corpus
    from hf_cat.estimation.wording import HEADLINE
    from hf_cat.inference.scores import to_scores
    from hf_cat.inference.torch_backend import torch_predictor
    from hf_cat.training.pipeline import train
    from hf_cat.training.settings import Settings

    data = Corpus(from_python(rows.texts, rows.labels))
    chosen = replace(Settings(encoder=rows.encoder, seed=rows.seed), **settings)
    model, _, result = train(data, chosen)
    assert result.estimate is not None
    config, metric = model.config, HEADLINE[model.config.task]
    details = {
        "estimate": result.estimate.metrics[metric],
        "interval": result.estimate.interval(metric),
        "stages": result.method,
        "encoder": result.encoder,
        **result.fit.findings,
    }
    if result.choice:
        details["trials"] = {name: x.metrics[metric] for name, x in result.choice.trials.items()}

    @cache
    def outputs(*texts: str) -> Any:
        [chunk] = torch_predictor(model).outputs(texts)
        return chunk

    def without_cnn() -> Fitted:
        """Fitted anew. Its features open the whole model's, so no text is read twice."""
        bare = train(data, replace(result.settings, use_cnn=False)).model

        def scores(texts: list[str]) -> Any:
            features = torch.from_numpy(outputs(*texts).embeddings[:, : bare.encoder_width])
            return to_scores(bare.classifier.linear(features).detach(), config.task)

        return Fitted(config.labels, scores, thresholds=bare.config.thresholds)

    return Fitted(
        config.labels,
        lambda texts: to_scores(outputs(*texts).logits, config.task),
        details,
        config.thresholds,
        model,
        without_cnn if result.method == "frozen" and not result.choice else None,
    )


def release(rows: Training) -> Fitted:
    """The defaults of whichever hf_cat is installed, through calls that every release has."""
    from hf_cat import CatClassifier

    model = CatClassifier(encoder=rows.encoder, seed=rows.seed).fit(rows.texts, rows.labels)
    return Fitted(list(model.classes_), model.predict_proba)


def without_names(rows: Training) -> Fitted:
    """Classes that are numbered tell hf_cat nothing."""
    fitted = ours(replace(rows, labels=rows.targets.tolist()))
    classes = [rows.classes[int(index)] for index in fitted.classes]
    return replace(fitted, classes=classes, without_cnn=None)


CONTENDERS: dict[str, Callable[[Training], Fitted]] = {
    "auto": ours,
    "auto-no-names": without_names,
    "best": partial(ours, preset="best", encoder=None),
    "frozen": partial(ours, method="frozen"),
    "joint": partial(ours, method="joint"),
    "release": release,
    "setfit": peers.setfit,
    "model2vec": peers.model2vec,
    "tfidf": peers.tfidf,
    "probe": peers.probe,
    "finetune": peers.finetune,
}


def is_ours(method: str) -> bool:
    return method != "release" and not hasattr(peers, method)


def prepare(method: str, encoder: str) -> None:
    """Do what is paid once and so is not timed: imports, and model2vec's distillation."""
    if method == "model2vec":
        import_module("model2vec.train")
        peers.distilled(encoder)
    elif method != "tfidf":
        import_module("transformers.trainer")
        import_module("transformers.models.bert.modeling_bert")
    if method == "setfit" or is_ours(method):
        import_module("hf_cat.training.pipeline" if is_ours(method) else "setfit")


@contextmanager
def empty_cache() -> Iterator[None]:
    """So that hf_cat is timed as on a first run."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, HF_CAT_CACHE=folder):
        yield
