"""What predicting needs to know of a model, read from its config without transformers."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from hf_cat.data.labelled import Label, TrainedColumns
from hf_cat.tasks import Task

TASKS: dict[str, Task] = {
    "single_label_classification": "classification",
    "multi_label_classification": "multi_label",
    "regression": "regression",
}


@dataclass(frozen=True)
class ModelSpec:
    """Each field means what it does in `BertWithDomainCNNConfig`."""

    task: Task
    labels: list[Label]
    thresholds: list[float] | None
    text_columns: list[str]
    label_columns: list[str]
    label_codes: dict[str, Label]
    max_tokens: int
    prefix_ids: list[int]
    separator_ids: list[int]
    suffix_ids: list[int]
    pad_token_id: int
    pair_encoding: str | None
    min_confidence: float
    cascade_threshold: float
    has_familiarity: bool
    has_encoder: bool
    layers: list[int]
    layer_size: int  # of one layer's vector, if the model has class means
    # From the summary of its training, for counting, scoring and a server's /info.
    corrections: list[dict[str, object]]
    random_row_marks: list[int]
    split_classes: dict[str, list[Label]]
    training_date: str | None
    data_fingerprint: str | None

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """From the contents of `config.json`, or a config's attributes."""
        # transformers does not write its own default of two labels.
        named = config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
        names, classes = [named[key] for key in sorted(named, key=int)], config["classes"]
        summary = config.get("training_summary") or {}
        values = {
            **{"label_columns": [], "min_confidence": 0, "cascade_threshold": 0},  # if it is older
            "label_codes": {},
            **config,
            "has_familiarity": bool((config.get("cascade") or config).get("familiarity")),
            "has_encoder": config.get("encoder_config") is not None,
            "corrections": summary.get("corrections", []),
            "random_row_marks": list(map(int, summary.get("random_row_marks", "").split())),
            "layer_size": config.get("familiarity", {}).get("size", 0),
            "split_classes": summary.get("split_classes", {}),
            "training_date": summary.get("training_date"),
            "data_fingerprint": summary.get("data_fingerprint"),
            "task": TASKS[config["problem_type"]],
            "labels": classes if classes and list(map(str, classes)) == names else names,
        }
        return cls(**{one.name: values[one.name] for one in fields(cls)})

    @property
    def last_layer(self) -> slice:
        """The encoder's part of a sentence embedding that is nearest to meaning, or else all."""
        if not (self.has_encoder and self.layer_size):
            return slice(None)
        return slice((len(self.layers) - 1) * self.layer_size, len(self.layers) * self.layer_size)

    @property
    def columns(self) -> TrainedColumns:
        classes = () if self.task == "regression" else tuple(self.labels)
        names = tuple(self.text_columns), tuple(self.label_columns)
        pairs = self.pair_encoding is not None
        return TrainedColumns(*names, pairs, self.task, classes, codes=self.label_codes)
