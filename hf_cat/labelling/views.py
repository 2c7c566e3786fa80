"""What the screens show, as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from hf_cat.data.provenance import Selection, missing_fair_rows
from hf_cat.discovery.groups import Group
from hf_cat.errors import CatError
from hf_cat.estimation.wording import FLOOR, METRICS
from hf_cat.inference.explanation import explain
from hf_cat.labelling.keys import are_typed
from hf_cat.labelling.project import SKIPPED
from hf_cat.labelling.questions import Question, QuestionPicker

if TYPE_CHECKING:
    from hf_cat.labelling.advice import Advice, Guess

Json = dict[str, object]
MAX_CHARACTERS = 20_000  # of a text, until the rest is asked for
MAX_CELL_CHARACTERS = 600


def state(picker: QuestionPicker) -> Json:
    project, proposer, new = picker.project, picker.proposer, picker.new_class
    with project.lock:
        counts, labelled = project.counts(), project.labelled()
        return {
            "version": project.version,
            "multiLabel": project.task == "multi_label",
            "classes": [
                {
                    "id": number,
                    "name": str(one.name),
                    "description": one.description,
                    "key": project.keys.get(number),
                    "rows": counts[number],
                }
                for number, one in project.classes.items()
            ],
            "typesDigits": are_typed(project.classes),
            "answered": len(labelled),
            "total": len(project.texts),
            "modelLabelled": len(project.model_labels),
            "lost": sum(project.place[text] in labelled for text in project.files.lost),
            "conflicts": len(project.conflicts),
            "reopened": len(project.reopened),
            "hasGroups": picker.groups is not None,
            "newClass": new.name if proposer and new and proposer.is_open(new) else None,
            "read": len(picker.read),
            "activity": picker.activity,
            "fitted": picker.fitted_version,
        }


def question(picker: QuestionPicker, asked: Question | None) -> Json | None:
    """A row to label. A random one shows no model's answer, which might sway the person's."""
    if asked is None:
        return None
    (place, picked), project = asked, picker.project
    is_blind = picked == Selection.AT_RANDOM
    [guess] = [None] if is_blind else guesses(picker, picker.advice, [place])
    record = project.files.cells(project.files.first_row(place))
    others = {x: cell for x, cell in record.items() if x not in project.files.text_columns}
    cells = [(x, str(cell)[:MAX_CELL_CHARACTERS]) for x, cell in others.items() if cell is not None]
    shown = {"picked": picked, "cells": cells, "isAgain": place in project.reopened}
    return row(picker, place, guess) | shown | ({"byModel": None} if is_blind else {})


def row(picker: QuestionPicker, place: int, guess: "Guess | None") -> Json:
    project = picker.project
    text, answer, by_model = project.texts[place], project.answers.get(place), None
    if (classes := project.model_labels.get(place)) is not None:
        by_model = {"name": project.files.by_model[text].provenance.model, "classes": classes}
    return {
        "id": place,
        "number": project.files.first_row(place).number,
        "text": text[:MAX_CHARACTERS],
        "hidden": max(0, len(text) - MAX_CHARACTERS),
        "answer": answer and answer.classes,
        "skipped": bool(answer and answer.picked == SKIPPED),
        "conflict": project.conflicts.get(place),
        "byModel": by_model,
        "guess": guess and asdict(guess),
    }


def guesses(
    picker: QuestionPicker, advice: "Advice | None", rows: Sequence[int]
) -> list["Guess | None"]:
    """The model has trained on a labelled row, so only a guess made without it is worth showing."""
    project, labelled = picker.project, picker.project.labelled()
    if not advice or not project.classes.keys() >= set(advice.numbers):
        return [None] * len(rows)
    found = advice.guesses([project.texts[place] for place in rows])
    return [
        advice.doubts.get(place, None if place in labelled else guess)
        for place, guess in zip(rows, found, strict=True)
    ]


def words(picker: QuestionPicker, place: int) -> list[Json]:
    """How much each word speaks for the model's guess."""
    if not (advice := picker.advice):
        raise CatError("The model has no guess yet.")
    from hf_cat.inference.torch_backend import torch_predictor

    text = picker.project.texts[picker.project.checked_row(place)]
    found = explain(torch_predictor(advice.fitted.model), text)
    return [{"start": x.start, "end": x.end, "weight": x.weight} for x in found.words]


def progress(picker: QuestionPicker) -> Json:
    project, advice = picker.project, picker.current_advice
    with project.lock:
        history, labels = project.store.estimates(), project.corpus([]).labelled.provenance
    missing = missing_fair_rows(labels)
    estimate = None
    if advice and (fair := advice.estimate) and not missing:
        low, high = fair.interval()
        estimate = {
            "metric": METRICS[fair.headline].in_sentence,
            "value": fair.metrics[fair.headline],
            "low": low,
            "high": high,
            "rows": len(fair.data),
            "how": fair.how,
            "floor": FLOOR if fair.is_floor else "",
        }
    confusions = advice.confusions if advice and estimate else []
    return {
        "estimate": estimate,
        "history": [one._asdict() for one in history] if estimate else [],
        "missingRandomRows": missing,
        "randomRowsLeft": sum(map(project.is_open, picker.fair_rows())),
        "skipped": sum(answer.picked == SKIPPED for answer in project.answers.values()),
        "awaitsRows": project.awaits_fair_rows,
        "isLearning": picker.fitted_version != project.version and not picker.problem,
        "confusions": [(str(a), str(b), rows) for a, b, rows in confusions],
    }


def groups(found: Sequence[Group]) -> list[Json]:
    keys = ("name", "size", "keywords", "typical", "examples", "closest")
    return [{key: getattr(group, key) for key in keys} for group in found]
