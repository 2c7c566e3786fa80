"""Requests and replies: Hugging Face's for text classification, and text-embeddings-inference's."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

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
Ranking = list[dict[str, str | float]]
TextOrPair = Annotated[list[str], Field(min_length=1, max_length=2)]


class Strict(BaseModel):
    """A misspelt threshold that was ignored would let through what the client meant to stop."""

    model_config = ConfigDict(extra="forbid")


class Thresholds(Strict):
    min_confidence: float | None = Field(
        default=None, ge=0, le=1, description="Abstain below this score. By default, the model's."
    )
    min_familiarity: float | None = Field(
        default=None, ge=0, le=1, description="Abstain on off-topic texts. 0.05 loses 5% of others."
    )


class Parameters(Thresholds):
    top_k: int | None = Field(default=None, ge=1, description="By default, every label.")
    function_to_apply: Literal["softmax", "sigmoid", "none"] | None = Field(
        default=None, description="softmax, sigmoid or none. By default, the model's."
    )


class Pair(Strict):
    text: str
    text_pair: str | None = None

    @property
    def item(self) -> Input:
        return self.text if self.text_pair is None else (self.text, self.text_pair)


class Query(Strict):
    """Hugging Face's protocol. The reply has a list of labels and scores for each input."""

    inputs: str | Pair | list[str | Pair | tuple[str, str]] = Field(
        description="A text, a pair as text and text_pair, or a list of texts or of pairs."
    )
    parameters: Parameters | None = None

    @property
    def items(self) -> list[Input]:
        given = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        return as_inputs(x.item if isinstance(x, Pair) else x for x in given)

    @property
    def options(self) -> Parameters:
        return self.parameters or Parameters()

    def reply(self, rankings: list[Ranking]) -> object:
        return rankings

    @staticmethod
    def example(spec: ModelSpec) -> dict[str, object]:
        pair = {"text": "a text", "text_pair": "another text"}
        return {"inputs": pair if spec.pair_encoding else "a text", "parameters": {"top_k": 1}}


class TeiQuery(Thresholds):
    """text-embeddings-inference's protocol. Only a list of lists gets a list for each input."""

    inputs: str | TextOrPair | list[TextOrPair] = Field(
        description="A text, a list of two texts that is one pair, or a list of such lists."
    )
    raw_scores: bool = Field(default=False, description="Give logits.")
    truncate: bool | None = Field(default=None, description="With false, refuse a long text.")
    truncation_direction: Literal["Right", "right"] = Field(
        default="Right", description="Only Right: the model reads a text's start."
    )

    @property
    def is_batch(self) -> bool:
        return isinstance(self.inputs, list) and all(isinstance(x, list) for x in self.inputs)

    @property
    def items(self) -> list[Input]:
        given = self.inputs if self.is_batch else [self.inputs]
        return as_inputs(x[0] if isinstance(x, list) and len(x) == 1 else x for x in given)

    @property
    def options(self) -> Parameters:
        return Parameters(
            min_confidence=self.min_confidence,
            min_familiarity=self.min_familiarity,
            function_to_apply="none" if self.raw_scores else None,
        )

    def reply(self, rankings: list[Ranking]) -> object:
        return rankings if self.is_batch else rankings[0]

    @staticmethod
    def example(spec: ModelSpec) -> dict[str, object]:
        if spec.pair_encoding:
            return {"inputs": [["a text", "another text"]]}
        return {"inputs": [["a text"], ["another text"]]}


class LabelScore(BaseModel):
    label: str
    score: float


def ranked(
    logits: np.ndarray, undecided: np.ndarray, parameters: Parameters, spec: ModelSpec
) -> list[Ranking]:
    """For each input, its labels with their scores, the likeliest first. None, if it abstains."""
    scores = to_scores(logits, FUNCTIONS.get(parameters.function_to_apply, spec.task))
    best = np.argsort(-scores, kind="stable")[:, : parameters.top_k]
    return [
        [] if abstains else [{"label": str(spec.labels[i]), "score": row[i]} for i in columns]
        for row, columns, abstains in zip(scores.tolist(), best.tolist(), undecided, strict=True)
    ]
