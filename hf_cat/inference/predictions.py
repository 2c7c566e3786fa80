"""Add a model's answers to a stream of rows, beside the user's own columns."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from hf_cat.compute.launch import is_main_process
from hf_cat.data.labelled import Input, halves
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.table import Record, free_name
from hf_cat.files.write import write_rows
from hf_cat.inference.predictor import CHUNK, Predictor
from hf_cat.inference.scores import confidence, decide
from hf_cat.progress import track


class Predictions:
    """Rows with their answers, which are computed a chunk at a time as they are iterated."""

    def __init__(
        self,
        predictor: Predictor,
        columns: list[str],
        rows: Iterable[tuple[Record, Input]],
        top_k: int = 1,
        min_confidence: float = 0,
    ) -> None:
        self._predictor, self._rows, self._min_confidence = predictor, rows, min_confidence
        self._task, self._labels = predictor.spec.task, predictor.spec.labels
        if top_k < 1 or not 0 <= min_confidence <= 1:
            raise CatError("top_k must be at least 1, and min_confidence from 0 to 1.")
        if self._task == "regression" and (top_k > 1 or min_confidence):
            raise CatError(
                "--top-k and --min-confidence are for classes, and this model predicts a number."
            )
        self._top_k = min(top_k, len(self._labels))
        names = ["prediction", "score"]
        if self._task == "classification":
            # Not `score_2`, which is what `score` becomes beside a user's own.
            for rank in range(2, self._top_k + 1):
                names += [f"choice_{rank}", f"choice_{rank}_score"]
        elif top_k > 1:
            names += ["top_labels", "top_scores"]
        self.added: list[str] = []
        for name in names:
            self.added.append(free_name(name, [*columns, *self.added]))
        self.columns = [*columns, *self.added]
        self.undecided = 0

    def __iter__(self) -> Iterator[Record]:
        self.undecided = 0
        remaining = iter(track(self._rows, "Predicting"))
        while chunk := list(islice(remaining, CHUNK)):
            scores = self._predictor.scores([item for _, item in chunk])
            for (record, item), row in zip(chunk, scores, strict=True):
                has_text = all(text.strip() for text in halves(item))
                answer = self._answer(row) if has_text else [None] * len(self.added)
                self.undecided += answer[0] is None
                yield record | dict(zip(self.added, answer, strict=False))

    def __repr__(self) -> str:
        return f"Predictions(columns={self.columns}): iterate over them, or call .save(output)"

    def save(self, output: str | Path | None, *, overwrite: bool = False) -> int:
        """Write the rows to a file, or with None to stdout as JSON Lines, and count them."""
        if not is_main_process():
            return sum(1 for _ in self)  # this process still does its part of the work
        if output:
            check_output(output, overwrite=overwrite, folder=False)
        return write_rows(Path(output) if output else None, self.columns, self, overwrite)

    def _answer(self, scores: np.ndarray) -> list:
        if self._task == "regression":
            return [float(scores[0])] * 2  # as in the stock pipeline, the score is the value
        best = np.argsort(-scores, kind="stable")[: self._top_k]
        if self._task == "classification":
            answer = [cell for i in best for cell in (self._labels[i], float(scores[i]))]
        else:
            chosen = decide(scores[None], self._task, self._predictor.spec.thresholds)[0]
            answer = [
                [self._labels[i] for i in np.flatnonzero(chosen)],
                float(confidence(scores, chosen)),
            ]
            answer += [[self._labels[i] for i in best], scores[best].tolist()]
        if answer[1] < self._min_confidence:
            answer[0] = None
        return answer
