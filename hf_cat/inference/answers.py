"""Add a model's answers to a stream of rows, beside the user's own columns."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from hf_cat.data.labelled import Input
from hf_cat.errors import CatError
from hf_cat.files.table import Record, free_name
from hf_cat.inference.predictor import CHUNK, Predictor
from hf_cat.metrics.scored import decide
from hf_cat.progress import track


class Answers:
    def __init__(
        self, predictor: Predictor, columns: list[str], top_k: int = 1, min_confidence: float = 0
    ) -> None:
        self.predictor, self.min_confidence = predictor, min_confidence
        self.task, self.labels = predictor.config.task, predictor.config.labels
        if self.task == "regression" and (top_k > 1 or min_confidence):
            raise CatError(
                "--top-k and --min-confidence are for classes, and this model predicts a number."
            )
        self.top_k = min(top_k, len(self.labels))
        names = ["prediction", "score"]
        if self.task == "classification":
            # Not `score_2`, which is what `score` becomes beside a user's own.
            for rank in range(2, self.top_k + 1):
                names += [f"choice_{rank}", f"choice_{rank}_score"]
        elif top_k > 1:
            names += ["top_labels", "top_scores"]
        self.added: list[str] = []
        for name in names:
            self.added.append(free_name(name, [*columns, *self.added]))
        self.columns = [*columns, *self.added]
        self.undecided = 0

    def add_to(self, rows: Iterable[tuple[Record, Input]]) -> Iterator[Record]:
        remaining = iter(track(rows, "Predicting"))
        while chunk := list(islice(remaining, CHUNK)):
            scores = self.predictor.scores([item for _, item in chunk])
            for (record, _), row in zip(chunk, scores, strict=True):
                yield record | dict(zip(self.added, self._answer(row), strict=False))

    def _answer(self, scores: np.ndarray) -> list[Any]:
        if self.task == "regression":
            return [float(scores[0])] * 2  # as in the stock pipeline, the score is the value
        best = np.argsort(-scores, kind="stable")[: self.top_k]
        if self.task == "classification":
            answer = [cell for i in best for cell in (self.labels[i], float(scores[i]))]
        else:
            chosen = decide(scores[None], self.task, self.predictor.config.thresholds)[0]
            answer = [
                [self.labels[i] for i in np.flatnonzero(chosen)],
                float(confidence(scores, chosen)),
            ]
            answer += [[self.labels[i] for i in best], scores[best].tolist()]
        if answer[1] < self.min_confidence:
            self.undecided += 1
            answer[0] = None
        return answer


def confidence(scores: np.ndarray, chosen: np.ndarray) -> Any:
    """The chance that a multi-label row's labels are all right, taking them as independent."""
    return np.where(chosen, scores, 1 - scores).prod(-1)
