"""Learn from a few labelled texts, and get an ordinary Hugging Face checkpoint."""

from importlib import import_module
from typing import TYPE_CHECKING

from wrapt import register_post_import_hook

from hf_cat.errors import CatError

if TYPE_CHECKING:
    from hf_cat.api import (
        annotate,
        audit,
        compare,
        count,
        discover,
        distill,
        evaluate,
        export,
        predict,
        predict_shards,
        report,
        suggest,
        train,
    )
    from hf_cat.data.read import read_dataset
    from hf_cat.estimator import CatClassifier, CatRegressor
    from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
    from hf_cat.trainer.cat_trainer import CatTrainer
    from hf_cat.training.encoder.arguments import CatTrainingArguments

__all__ = [
    "BertWithDomainCNN",
    "BertWithDomainCNNConfig",
    "CatClassifier",
    "CatError",
    "CatRegressor",
    "CatTrainer",
    "CatTrainingArguments",
    "annotate",
    "audit",
    "compare",
    "count",
    "discover",
    "distill",
    "evaluate",
    "export",
    "predict",
    "predict_shards",
    "read_dataset",
    "report",
    "suggest",
    "train",
]

# torch takes seconds to import, which `hf-cat --help` and `hf-cat inspect` should not wait for.
# So names load on first use, and the Auto classes learn of the model when transformers loads.
_HOMES = {  # the others are in `api`
    "BertWithDomainCNN": "model",
    "BertWithDomainCNNConfig": "model",
    "CatClassifier": "estimator",
    "CatRegressor": "estimator",
    "CatTrainer": "trainer.cat_trainer",
    "CatTrainingArguments": "training.encoder.arguments",
    "read_dataset": "data.read",
}
register_post_import_hook(lambda _: import_module("hf_cat.model"), "transformers")
register_post_import_hook(lambda _: import_module("hf_cat.hub.publisher"), "hf_cat.model")
register_post_import_hook(lambda _: import_module("hf_cat.hub.peft_model"), "peft")


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'hf_cat' has no attribute {name!r}")
    return getattr(import_module(f"hf_cat.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
