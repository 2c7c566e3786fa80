"""Add a model's answers to a stream of rows, beside the user's own columns."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np

from hf_cat.data.labelled import Input
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import check_inputs_survive
from hf_cat.files.names import ANSWERED_BY
from hf_cat.files.table import Cell, Record, free_name
from hf_cat.files.write import NO_ORIGIN, Origin, write_rows
from hf_cat.inference.abstaining import UNFAMILIAR, Abstention, are_unfamiliar, have_text
from hf_cat.inference.predictor import CHUNK, Outputs, Predictor
from hf_cat.inference.scores import Target, confidence_of, to_labels, to_scores
from hf_cat.inference.spec import ModelSpec
from hf_cat.inference.tokenization import Cut
from hf_cat.launch import is_main_process
from hf_cat.progress import track

SMALL_MODEL = "hf_cat"  # as the one who answered
logger = logging.getLogger(__name__)


class Fallback(Protocol):
    """What is asked about the texts that the model leaves undecided."""

    name: str

    @property
    def notes(self) -> list[str]: ...

    @property
    def counts(self) -> dict[str, object]: ...

    def __call__(self, texts: Sequence[str]) -> dict[str, Target | None]:
        """Its answers. None is the answer that no class fits."""


def check_choices(
    spec: ModelSpec, top_k: int, min_confidence: float | None, min_familiarity: float | None
) -> Abstention:
    abstention = Abstention.of(spec, min_confidence, min_familiarity)
    if top_k < 1:
        raise CatError("top_k must be at least 1.")
    if spec.task == "regression" and top_k > 1:
        raise CatError("--top-k is for classes, and this model predicts a number.")
    return abstention


class Predictions:
    """Rows with their answers, which are computed a chunk at a time as they are iterated."""

    def __init__(
        self,
        predictor: Predictor,
        columns: list[str],
        rows: Iterable[tuple[Record, Input]],
        top_k: int = 1,
        min_confidence: float | None = None,
        min_familiarity: float | None = None,
        origin: Origin = NO_ORIGIN,
        fallback: Fallback | None = None,
    ) -> None:
        self.fallback = fallback
        self._predictor, self._rows, spec = predictor, rows, predictor.spec
        self._abstention = check_choices(spec, top_k, min_confidence, min_familiarity)
        self._top_k = min(top_k, len(spec.labels))
        if fallback and not (self._abstention.min_confidence or min_familiarity):
            raise CatError("--llm answers the undecided rows, so give --min-confidence too.")
        names = ["prediction", "score"]
        if spec.task == "classification":
            # Not `score_2`, which is what `score` becomes beside a user's own.
            for rank in range(2, self._top_k + 1):
                names += [f"choice_{rank}", f"choice_{rank}_score"]
        elif top_k > 1:
            names += ["top_labels", "top_scores"]
        self._answer_columns = len(names)
        if min_familiarity is not None:
            names.append("familiarity")
        if fallback:
            names.append(ANSWERED_BY)
        self.added: list[str] = []
        for name in names:
            self.added.append(free_name(name, [*columns, *self.added]))
        self.columns = [*columns, *self.added]
        self.undecided = 0
        typical = {x: _typical_cells(name, spec) for name, x in zip(names, self.added, strict=True)}
        self._origin = origin._replace(typical=typical)

    def __iter__(self) -> Iterator[Record]:
        self.undecided = rows = rows_cut = texts = unfamiliar = 0
        remaining = iter(track(self._rows, "Predicting"))
        while chunk := list(islice(remaining, CHUNK)):
            inputs = [item for _, item in chunk]
            [(outputs, cut)] = self._predictor.outputs_and_cut(inputs)
            rows, rows_cut = rows + len(chunk), rows_cut + cut
            has_text = have_text(inputs)
            if outputs.familiarity is not None:
                texts += int(has_text.sum())
                unfamiliar += int((outputs.familiarity[has_text] < UNFAMILIAR).sum())
            columns = self._answers(outputs, has_text)
            if self.fallback:
                real = {i: str(chunk[i][1]) for i in range(len(chunk)) if has_text[i]}
                columns.append(_ask_again(self.fallback, real, *columns[:2]))
            answered = [record.copy() for record, _ in chunk]
            for name, cells in zip(self.added, columns, strict=True):
                for record, is_real, cell in zip(answered, has_text.tolist(), cells, strict=True):
                    record[name] = cell if is_real else None
            self.undecided += columns[0].count(None)
            yield from answered
        for note in Cut(rows_cut, rows, self._predictor.spec.max_tokens).notes:
            logger.warning("%s", note)
        for note in self.fallback.notes if self.fallback else ():
            logger.warning("%s", note)
        if are_unfamiliar(unfamiliar, texts):
            logger.warning(
                "These texts look unlike the training data: %.0f%% have a familiarity below %s, "
                "where %.0f%% is usual. Label some, and check the model with `hf-cat evaluate`.",
                *(100 * unfamiliar / texts, UNFAMILIAR, 100 * UNFAMILIAR),
            )

    def __repr__(self) -> str:
        return f"Predictions(columns={self.columns}): iterate over them, or call .save(output)"

    def save(self, output: str | Path | None, *, overwrite: bool = False) -> int:
        """Write the rows to a file, or with None to stdout as JSON Lines, and count them."""
        if not is_main_process():
            return sum(1 for _ in self)  # this process still does its part of the work
        if output:
            check_output(output, overwrite=overwrite, folder=False, inputs=self._origin.inputs)
            return write_rows(Path(output), self.columns, self, overwrite, origin=self._origin)
        with suppress(OSError):  # a notebook's stdout has no descriptor
            check_inputs_survive("standard output", [sys.stdout.fileno()], self._origin.inputs)
        return write_rows(None, self.columns, self)

    def _answers(self, outputs: Outputs, has_text: np.ndarray) -> list[list]:
        """The cells of each added column."""
        spec = self._predictor.spec
        scores = to_scores(outputs.logits, spec.task)
        answers: list = to_labels(scores, spec.task, spec.labels, spec.thresholds)
        if spec.task == "regression":  # as in the stock pipeline, the score is the value
            columns = [answers, list(answers)]
        else:
            columns = [answers, confidence_of(scores, spec.task, spec.thresholds).tolist()]
        if self._answer_columns > len(columns):
            columns += self._runners_up(scores)
        if self._abstention.min_familiarity is not None and outputs.familiarity is not None:
            columns.append(outputs.familiarity.tolist())
        undecided = self._abstention.undecided(has_text, scores, outputs.familiarity)
        for row in np.flatnonzero(undecided):
            answers[row] = None
        return columns

    def _runners_up(self, scores: np.ndarray) -> list[list]:
        spec, best = self._predictor.spec, np.argsort(-scores, kind="stable")[:, : self._top_k]
        parts = np.array(spec.labels, object)[best], np.take_along_axis(scores, best, 1)
        if spec.task == "multi_label":
            return [part.tolist() for part in parts]
        return [part[:, rank].tolist() for rank in range(1, self._top_k) for part in parts]


def _typical_cells(column: str, spec: ModelSpec) -> list[Cell]:
    if column == ANSWERED_BY:
        return [SMALL_MODEL]
    if column.endswith(("score", "familiarity")) or spec.task == "regression":
        return [0.0]
    if column == "top_scores":
        return [[0.0]]
    return [spec.labels] if spec.task == "multi_label" else spec.labels


def _ask_again(
    fallback: Fallback, texts: dict[int, str], answers: list, scores: list
) -> list[str | None]:
    """Fill in what it can of the undecided answers, and say who gave each."""
    answered_by = [None if answer is None else SMALL_MODEL for answer in answers]
    rows = [row for row in texts if answers[row] is None]
    given = fallback([texts[row] for row in rows])
    for row in rows:
        if texts[row] in given:  # the small model's score is not that of this answer
            answers[row], scores[row], answered_by[row] = given[texts[row]], None, fallback.name
    return answered_by
