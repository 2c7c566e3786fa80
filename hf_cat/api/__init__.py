"""The calls behind the commands. Each returns what its command prints.

Each checks its output and reads its data before it imports torch, so a mistake is told at once.
"""

from hf_cat.api.discovering import discover
from hf_cat.api.from_data import annotate, audit, compare, suggest, train
from hf_cat.api.from_model import count, distill, evaluate, export, predict
from hf_cat.api.reports import report
from hf_cat.api.shards import predict_shards

__all__ = [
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
    "report",
    "suggest",
    "train",
]
