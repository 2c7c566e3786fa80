"""Every system of the ablations, under the name that a recipe's `methods` gives it."""

from dataclasses import dataclass
from typing import Any

FROZEN = {"method": "frozen", "dropout": 0.1, "head_learning_rate": 1e-3}
TUNED = {
    "method": "finetune",
    "dropout": 0.3,
    "learning_rate": 1e-5,
    "head_learning_rate": 1e-5,
    "schedule": "constant",
}
ALONE = {"use_cnn": False, "pair_features": ("difference",)}
LINEAR, BILSTM, CONV = (ALONE | {"pooling": name} for name in ("first", "bilstm", "conv"))
CONCATENATION = LINEAR | {"pair_features": ("concatenation",)}
RANK = 64  # the report gives none


@dataclass(frozen=True)
class System:
    settings: dict[str, Any]  # fields of `Settings`
    hidden_sizes: tuple[int, ...] = ()  # of further linear layers, each followed by a ReLU
    clusters: str | None = None
    rank: int | None = None  # of the approximation that is clustered and classified
    extra_data: bool = False
    stripped: bool = False
    shared: bool = False  # one encoder for the three tasks


SYSTEMS = {
    "concatenation-slow": System(FROZEN | CONCATENATION | {"head_learning_rate": 1e-5}),
    "concatenation": System(FROZEN | CONCATENATION),
    "k-means": System(FROZEN | LINEAR, clusters="k-means"),
    "k-means-low-rank": System(FROZEN | LINEAR, clusters="k-means", rank=RANK),
    "spectral-low-rank": System(FROZEN | LINEAR, clusters="spectral", rank=RANK),
    "linear": System(FROZEN | LINEAR),
    "extra-data": System(FROZEN | LINEAR, extra_data=True),
    "cosine": System(FROZEN | LINEAR | {"pair_features": ("cosine", "difference")}),
    "bilstm": System(FROZEN | BILSTM),
    "bilstm-deep": System(FROZEN | BILSTM, hidden_sizes=(256, 64)),
    "conv": System(FROZEN | CONV),
    "conv-stripped": System(FROZEN | CONV, stripped=True),
    "conv-tuned": System(TUNED | CONV),
    "conv-tuned-stripped": System(TUNED | CONV, stripped=True),
    "conv-gradual": System(TUNED | CONV | {"gradual_unfreezing": True}),
    "bilstm-tuned": System(TUNED | BILSTM),
    "linear-tuned": System(TUNED | LINEAR),
    "linear-tuned-shared": System(TUNED | LINEAR, shared=True),
}
