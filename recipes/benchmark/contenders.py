"""Everything that the benchmark can fit, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from recipes.benchmark import peers
from recipes.benchmark.peers import Fitted

ENCODER = "intfloat/e5-small-v2"


def ours(texts: list[str], labels: list[str], encoder: str, seed: int, **settings: Any) -> Fitted:
    from hf_cat.data.arrays import from_python
    from hf_cat.data.training_data import TrainingData
    from hf_cat.inference.torch_backend import torch_predictor
    from hf_cat.metrics.scored import HEADLINE
    from hf_cat.training.pipeline import train
    from hf_cat.training.settings import Settings

    chosen = Settings(encoder=encoder, seed=seed, cache=False, **settings)
    model, _, result = train(TrainingData(from_python(texts, labels)), chosen)
    assert result.estimate is not None
    metric = HEADLINE[result.estimate.task]
    details = {
        "estimate": result.estimate.metrics[metric],
        "interval": replace(result.estimate, before_tuning=False).interval(metric),  # see `tables`
        "stages": result.method,
        **result.fit.findings,
    }
    return Fitted(model.config.labels, torch_predictor(model).scores, details, model)


CONTENDERS: dict[str, Callable[[list[str], list[str], str, int], Fitted]] = {
    "auto": ours,
    "auto-cross-validated": partial(ours, cross_validate=True),
    "frozen": partial(ours, method="frozen"),
    "frozen-no-cnn": partial(ours, method="frozen", use_cnn=False),
    "joint": partial(ours, method="joint"),
    "setfit": peers.setfit,
    "model2vec": peers.model2vec,
    "tfidf": peers.tfidf,
    "probe": peers.probe,
    "finetune": peers.finetune,
}


def is_ours(method: str) -> bool:
    return not hasattr(peers, method)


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
