"""The lists of the Review screen."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from hf_cat.data.random_rows import is_reserved
from hf_cat.labelling import views
from hf_cat.labelling.project import SKIPPED
from hf_cat.labelling.questions import QuestionPicker

if TYPE_CHECKING:
    from hf_cat.labelling.advice import Advice

View = Literal["all", "answered", "unanswered", "skipped", "doubted", "sure", "conflicts", "model"]
PAGE = 20
MIN_SURE = 0.8

Guessed = Mapping[int, tuple[list[int], float]]  # by row: its classes, and the confidence in them


def review(
    picker: QuestionPicker, view: View, search: str, number: int | None, page: int
) -> views.Json:
    # A confirmed guess that came from a random row's label would give that label away.
    project, advice = picker.project, picker.guide if view == "sure" else picker.advice
    needs_guesses = view == "sure" or (
        number is not None and view in ("all", "unanswered", "skipped")
    )
    guessed = _guessed(picker, advice) if needs_guesses else {}
    rows = list(_rows(picker, view, guessed))
    if number is not None:
        of_row = {row: classes for row, (classes, _) in guessed.items()} | project.model_labels
        of_row |= {} if view == "model" else project.labelled()
        rows = [row for row in rows if number in of_row.get(row, ())]
    elsewhere = 0
    if search.strip():
        matching = project.files.matching(search)
        rows = [row for row in rows if row in matching]
        elsewhere = len(matching) - len(rows)
    page = max(0, min(page, (len(rows) - 1) // PAGE))
    shown = rows[page * PAGE : (page + 1) * PAGE]
    listed = [
        views.row(picker, row, guess) | {"isUnticked": project.is_marked("unticked", row)}
        for row, guess in zip(shown, views.guesses(picker, advice, shown), strict=True)
    ]
    return {
        "rows": listed,
        "total": len(rows),
        "elsewhere": elsewhere,
        "page": page,
        "pageSize": PAGE,
    }


def _rows(picker: QuestionPicker, view: View, guessed: Guessed) -> Iterable[int]:
    project, labelled = picker.project, picker.project.labelled()
    every = range(len(project.texts))
    match view:
        case "answered":
            return reversed(labelled)
        case "unanswered":
            return (row for row in every if row not in labelled)
        case "skipped":
            return (row for row, answer in project.answers.items() if answer.picked == SKIPPED)
        case "conflicts":
            return project.conflicts
        case "model":
            return (row for row in project.model_labels if row not in labelled)
        case "doubted":
            doubts = picker.advice.doubts if picker.advice else {}
            own = (x for x in doubts if x in labelled and set(labelled[x]) != set(doubts[x].chosen))
            return (row for row in own if not project.is_marked("not doubted", row))
        case "sure":
            sure = (row for row in guessed if guessed[row][1] >= MIN_SURE and project.is_open(row))
            # Confirming the easy ones among the reserved texts would leave an unfair sample.
            free = (x for x in sure if not (is_reserved(project.texts[x]) or x in project.reopened))
            offered = (row for row in free if not project.is_marked("rejected", row))
            return sorted(offered, key=lambda row: -guessed[row][1])
    return every


def _guessed(picker: QuestionPicker, advice: "Advice | None") -> Guessed:
    project = picker.project
    if not advice or not project.classes.keys() >= set(advice.numbers):
        return {}
    known = project.model_labels | project.labelled()
    others = [text for text in picker.read if project.place[text] not in known]
    return dict(zip(map(project.place.__getitem__, others), advice.answers(others), strict=True))
