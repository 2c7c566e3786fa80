"""What each screen shows, as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Literal

from hf_cat.data.provenance import Selection, missing_fair_rows
from hf_cat.data.random_rows import is_reserved
from hf_cat.errors import CatError
from hf_cat.estimation.wording import FLOOR, HEADLINE, METRICS
from hf_cat.inference.explanation import explain
from hf_cat.labelling.project import SKIPPED
from hf_cat.labelling.questions import QuestionPicker

if TYPE_CHECKING:
    from hf_cat.labelling.advice import Advice, Guess

Json = dict[str, object]
View = Literal["all", "answered", "unanswered", "skipped", "doubted", "sure"]
PAGE = 20
MAX_CHARACTERS = 20_000  # shown of a text
MAX_CELL_CHARACTERS = 600
MIN_SURE = 0.8


def state(picker: QuestionPicker) -> Json:
    project = picker.project
    with project.lock:
        counts, classes, answered = project.counts(), project.classes, len(project.labelled())
    return {
        "multiLabel": project.task == "multi_label",
        "classes": [
            {"id": i, "name": str(x.name), "description": x.description, "rows": counts[i]}
            for i, x in classes.items()
        ],
        "answered": answered,
        "total": len(project.texts),
        "read": len(picker.read),
        "activity": picker.activity,
        "fitted": picker.fitted_version,
    }


def question(picker: QuestionPicker, asked: tuple[int, str] | None) -> Json | None:
    """A row to label. A random one has no guess, which might sway the answer."""
    if asked is None:
        return None
    (row, picked), project = asked, picker.project
    [guess] = [None] if picked == Selection.AT_RANDOM else _guesses(picker, picker.advice, [row])
    record = project.rows[row].record
    others = (name for name in project.columns if name not in project.text_columns)
    cells = [(x, str(record[x])[:MAX_CELL_CHARACTERS]) for x in others if record.get(x) is not None]
    return _row(picker, row, guess) | {"picked": picked, "cells": cells}


def words(picker: QuestionPicker, row: int) -> list[Json]:
    """How much each word speaks for the model's guess."""
    if not (advice := picker.advice) or not 0 <= row < len(picker.project.texts):
        raise CatError("The model has no guess yet.")
    from hf_cat.inference.torch_backend import torch_predictor

    found = explain(torch_predictor(advice.fitted.model), picker.project.texts[row])
    return [{"start": x.start, "end": x.end, "weight": x.weight} for x in found.words]


def review(picker: QuestionPicker, view: View, search: str, number: int | None, page: int) -> Json:
    # A confirmed guess that came from a random row's label would give that label away.
    project, advice = picker.project, picker.guide if view == "sure" else picker.advice
    answers, labelled = project.answers, project.labelled()
    doubts, classes_of = advice.doubts if advice else {}, dict(labelled)
    rows: Sequence[int] = range(len(project.texts))
    if view == "answered":
        rows = list(reversed(labelled))
    elif view == "unanswered":
        rows = [row for row in rows if row not in labelled]
    elif view == "skipped":
        rows = [row for row, answer in answers.items() if answer.picked == SKIPPED]
    elif view == "doubted":
        rows = [x for x in doubts if x in labelled and set(labelled[x]) != set(doubts[x].chosen)]
    if view == "sure" or (number is not None and view in ("all", "unanswered")):
        others = [text for text in picker.read if project.place[text] not in labelled]
        guessed = zip(others, advice.likeliest(others), strict=True) if advice else ()
        sure = {project.place[text]: (score, best) for text, (best, score) in guessed}
        classes_of |= {row: (best,) for row, (_, best) in sure.items()}
        if view == "sure":
            # Confirming the easy ones among the reserved texts would leave an unfair sample.
            rows = [x for x in sure if sure[x][0] >= MIN_SURE and not is_reserved(project.texts[x])]
            rows = sorted(rows, key=lambda x: -sure[x][0])
    if number is not None:
        rows = [row for row in rows if number in classes_of.get(row, ())]
    if wanted := search.casefold().split():
        rows = [x for x in rows if all(map(project.texts[x].casefold().__contains__, wanted))]

    page = max(0, min(page, (len(rows) - 1) // PAGE))
    shown = rows[page * PAGE : (page + 1) * PAGE]
    fresh = iter(_guesses(picker, advice, [row for row in shown if row not in labelled]))
    # The model has trained on a labelled row, so only a guess made without it is worth showing.
    guesses = [doubts.get(row) if row in labelled else next(fresh) for row in shown]
    listed = [_row(picker, *one) for one in zip(shown, guesses, strict=True)]
    return {"rows": listed, "total": len(rows), "page": page, "pageSize": PAGE}


def progress(picker: QuestionPicker) -> Json:
    project, advice = picker.project, picker.advice
    with project.lock:
        estimates, missing = (
            project.store.estimates(),
            missing_fair_rows(project.corpus([]).labelled.provenance),
        )
    confusions = advice.confusions if advice else []
    scored = advice.fitted.result.estimate if advice else None
    return {
        "estimates": [] if missing else [one._asdict() for one in estimates],
        "missingRandomRows": missing,
        "metric": METRICS[scored.headline if scored else HEADLINE[project.task]].in_sentence,
        "floor": FLOOR if scored and scored.is_floor else "",
        "confusions": [(str(a), str(b), rows) for a, b, rows in confusions],
        "verdict": advice.verdict if advice else "unknown",
    }


def _guesses(
    picker: QuestionPicker, advice: "Advice | None", rows: Sequence[int]
) -> list["Guess | None"]:
    if not advice:
        return [None] * len(rows)
    return advice.guesses([picker.project.texts[row] for row in rows])


def _row(picker: QuestionPicker, row: int, guess: "Guess | None") -> Json:
    project = picker.project
    text, answer = project.texts[row], project.answers.get(row)
    return {
        "id": row,
        "number": project.rows[row].number,
        "text": text[:MAX_CHARACTERS],
        "hidden": max(0, len(text) - MAX_CHARACTERS),
        "answer": answer and answer.classes,
        "skipped": bool(answer and answer.picked == SKIPPED),
        "guess": guess and asdict(guess),
    }
