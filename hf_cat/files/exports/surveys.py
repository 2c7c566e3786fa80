"""Qualtrics and SurveyMonkey, whose header takes two or three rows of a CSV file or a sheet."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from hf_cat.files.names import plain
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, is_blank

_IMPORT_ID = re.compile(r"""\{["']ImportId["']:""")
_QUALTRICS = {"startdate", "enddate", "recordeddate", "responseid"}
_SURVEYMONKEY = {"respondentid", "collectorid"}
_ANSWER_KINDS = {"response", "openendedresponse"}


class SurveyHeader(NamedTuple):
    names: list[str]
    height: int
    note: str


def survey_header(rows: Sequence[Sequence[Cell]], options: ReadOptions) -> SurveyHeader | None:
    texts = [["" if is_blank(cell) else str(cell).strip() for cell in row] for row in rows[:20]]
    titles = next((i for i, row in enumerate(texts) if sum(map(bool, row)) > 2), 0)
    for start in (titles, 0):
        top = texts[start : start + 3]
        if len(top) < 2 or top[0] == top[1]:
            continue
        if found := _qualtrics(top, options) or _surveymonkey(top):
            return found._replace(height=start + found.height)
    return None


def _qualtrics(top: list[list[str]], options: ReadOptions) -> SurveyHeader | None:
    """Export tags, then the questions, then (but not in xlsx) the import ids."""
    pairs = list(zip_longest(top[0], top[1], fillvalue=""))
    with_ids = [n for n, row in enumerate(top, 1) if any(map(_IMPORT_ID.match, row))]
    # Under StartDate and its kin is a wording, in the account's language, and not yet a date.
    wordings = [below for tag, below in pairs if plain(tag) in _QUALTRICS or tag == "V1"]
    english = any(plain(wording) in _QUALTRICS for wording in wordings)
    translated = len(wordings) > 2 and all(plain(wording).isalpha() for wording in wordings)
    if not (with_ids or english or translated):
        return None
    height, given = max([2, *with_ids]), set(map(plain, options.named_columns))
    names = [q if plain(q) in given and plain(tag) not in given else tag for tag, q in pairs]
    note = f"Read as a Qualtrics export, whose header takes {height} rows."
    return SurveyHeader(names, height, note)


def _surveymonkey(top: list[list[str]]) -> SurveyHeader | None:
    """Each question stands over the first of its columns, and its parts are named below it."""
    pairs = list(zip_longest(top[0], top[1], fillvalue=""))
    under_ids = [below for question, below in pairs if plain(question) in _SURVEYMONKEY]
    kinds = {plain(below) for below in top[1]} & _ANSWER_KINDS
    unanswered_ids = under_ids and not any(under_ids) and (kinds or len(under_ids) > 1)
    if not unanswered_ids and "openendedresponse" not in kinds:
        return None
    names, question = [], ""
    for above, part in pairs:
        question = above or question
        names.append(f"{question}: {part}" if part and plain(part) not in _ANSWER_KINDS else above)
    return SurveyHeader(names, 2, "Read as a SurveyMonkey export, whose header takes 2 rows.")
