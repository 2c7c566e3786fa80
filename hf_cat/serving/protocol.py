"""Hugging Face's request and reply for text classification."""

import json
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from hf_cat.data.arrays import as_inputs
from hf_cat.data.labelled import Input
from hf_cat.inference.scores import to_scores
from hf_cat.inference.spec import ModelSpec
from hf_cat.tasks import Task

FUNCTIONS: dict[str | None, Task] = {
    "softmax": "classification",
    "sigmoid": "multi_label",
    "none": "regression",
}


class Pair(BaseModel):
    text: str
    text_pair: str | None = None

    @property
    def item(self) -> Input:
        return self.text if self.text_pair is None else (self.text, self.text_pair)


class Parameters(BaseModel):
    top_k: int | None = Field(default=None, ge=1, description="By default, every label.")
    function_to_apply: Literal["softmax", "sigmoid", "none"] | None = None


class Query(BaseModel):
    inputs: str | Pair | list[str | Pair | tuple[str, str]] = Field(
        examples=["My parcel never arrived"]
    )
    parameters: Parameters | None = None

    @property
    def items(self) -> list[Input]:
        given = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        return as_inputs(x.item if isinstance(x, Pair) else x for x in given)


class LabelScore(BaseModel):
    label: str
    score: float


def example(spec: ModelSpec) -> str:
    """A request that this model takes."""
    pair = {"text": "a text", "text_pair": "another text"}
    inputs = pair if spec.pair_encoding else "a text"
    return json.dumps({"inputs": inputs, "parameters": {"top_k": 1}})


def reply(logits: np.ndarray, parameters: Parameters, spec: ModelSpec) -> list[list[dict]]:
    """For each input, its labels with their scores, the likeliest first."""
    scores = to_scores(logits, FUNCTIONS.get(parameters.function_to_apply, spec.task))
    best = np.argsort(-scores, kind="stable")[:, : parameters.top_k]
    return [
        [{"label": str(spec.labels[i]), "score": row[i]} for i in columns]
        for row, columns in zip(scores.tolist(), best.tolist(), strict=True)
    ]
