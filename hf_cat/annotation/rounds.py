"""Which texts are worth a language model's answer, chosen in rounds as its answers come."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from hf_cat.annotation.language_model import LanguageModel
from hf_cat.data.corpus import Corpus, in_stable_order
from hf_cat.data.labelled import Input, LabelledTexts, identity
from hf_cat.data.provenance import MIN_FAIR_ROWS, Provenance, Selection
from hf_cat.data.random_rows import is_reserved
from hf_cat.training.settings import Settings

ROUNDS = 10
MIN_ROUND, MAX_ROUND = 10, 500
# Of the answers, those that only measure agreement with a person.
MAX_CHECKED = 100
# And those for the rows that `suggest --random` draws first, which a person may check later.
MAX_DRAWN_SHARE, MAX_DRAWN = 1 / 3, 40
# Later picks are so hard that a language model often gets them wrong, so up to half are random.
PICKS_A_CLASS = 40


def rounds(data: Corpus, llm: LanguageModel, count: int, settings: Settings) -> Iterator[list[str]]:
    """Lists of `count` texts in all. Each must be asked about before the next is chosen."""
    unlabelled = list(map(str, {identity(x): x for x in reversed(data.unlabelled)}.values()))[::-1]
    data = replace(data, unlabelled=unlabelled)  # in one spelling, under which answers are cached
    given = _answered_in(data, llm.endpoint.name)
    fair = [str(x) for x in _fair_rows(data) if x not in given]
    cached = llm.cache.in_order([*unlabelled, *fair, *given])
    # Whatever came before an answer that the data holds was part of an earlier count.
    start = max((i + 1 for i, text in enumerate(cached) if text in given), default=0)
    earlier, resumed = {*cached[:start], *given}, cached[start:][:count]
    yield resumed

    def wanted(texts: list[str]) -> list[str]:
        return [x for x in texts if x not in llm.answers and x not in earlier]

    def room() -> int:
        return count - len(llm.answers)

    total, checked = count + len(given), len({*given, *llm.answers} & set(_fair_rows(data)))
    # Fewer than an estimate takes would measure nothing.
    checks = min(MAX_CHECKED, max(MIN_FAIR_ROWS, total // 3)) if total >= 2 * MIN_FAIR_ROWS else 0
    yield wanted(fair)[: max(0, min(checks - checked, room()))]
    if len(left := wanted(unlabelled)) <= room():
        yield left
        return
    from hf_cat.selection.choosing import draw_rows

    for_person = min(MAX_DRAWN, math.ceil(MAX_DRAWN_SHARE * total)) - len(_fair_rows(data))
    for_balance = min(total // 2, total - PICKS_A_CLASS * len(data.classes))
    drawn = map(str, draw_rows(data, max(0, for_person, for_balance), settings.seed))
    yield wanted(list(drawn))[: room()]
    if room():
        size = min(max(math.ceil(count / ROUNDS), MIN_ROUND), MAX_ROUND)
        yield from _picked(data, llm, count, size, earlier, settings)


def provenance_of(text: str, llm: LanguageModel) -> Provenance:
    """The picker leaves the reserved texts alone, so those that were asked about are random."""
    selection = Selection.AT_RANDOM if is_reserved(text) else Selection.BY_MODEL
    return llm.provenance._replace(selection=selection)


def _picked(
    data: Corpus, llm: LanguageModel, count: int, size: int, earlier: set[str], settings: Settings
) -> Iterator[list[str]]:
    from hf_cat.selection.active_learner import ActiveLearner
    from hf_cat.selection.choosing import for_guiding, pick_rows

    learner = ActiveLearner(settings, data)
    while room := count - len(llm.answers):
        known = _with_answers(data, llm)
        taken = [*data.labelled.inputs, *earlier, *llm.answers]
        known = replace(known, unlabelled=[x for x in known.unlabelled if x not in earlier])
        guide = learner.fit(for_guiding(known)) if len(known.labelled) >= MIN_ROUND else None
        if not (
            picks := pick_rows(learner, guide, learner.candidates(known), taken, min(size, room))
        ):
            return
        yield list(map(str, picks))


def _with_answers(data: Corpus, llm: LanguageModel) -> Corpus:
    rows, own = data.labelled, set(data.labelled.inputs)
    labels = {x: llm.prompt.label(answer) for x, answer in llm.answers.items() if x not in own}
    new = {text: label for text, label in labels.items() if label is not None}
    labelled = LabelledTexts(
        [*rows.inputs, *new],
        [*rows.labels, *new.values()],
        rows.task,
        [*rows.rows, *[0] * len(new)],
        provenance=[*rows.provenance, *(provenance_of(text, llm) for text in new)],
    )
    unlabelled = [x for x in data.unlabelled if x not in llm.answers]
    return replace(data, labelled=labelled, unlabelled=unlabelled)


def _fair_rows(data: Corpus) -> list[Input]:
    """In a random order, since a file may be sorted by class."""
    rows = data.labelled.where(label.can_score for label in data.labelled.provenance)
    return in_stable_order(rows.inputs, len(rows))


def _answered_in(data: Corpus, model: str) -> set[str]:
    labelled = zip(data.labelled.inputs, data.labelled.provenance, strict=True)
    overruled = ((row.input, row.provenance) for row in data.overruled)
    return {str(text) for text, label in chain(labelled, overruled) if label.model == model}
