"""Decide what to ask next. The model works in a thread of its own, so no key ever waits for it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from hf_cat.data.corpus import MAX_POOL, Corpus, in_stable_order
from hf_cat.data.provenance import FAIR_SELECTIONS, MIN_FAIR_ROWS, Selection
from hf_cat.data.random_rows import (
    are_leftovers_fair,
    in_random_order,
    is_reserved,
    random_rows_due,
)
from hf_cat.discovery.groups import Group
from hf_cat.errors import CatError
from hf_cat.labelling.background import giving_way, loading_uncollected
from hf_cat.labelling.project import SKIPPED, Project
from hf_cat.labelling.store import Estimate, NotSaved
from hf_cat.labelling.wording import for_page
from hf_cat.training.settings import Settings

if TYPE_CHECKING:
    from hf_cat.labelling.advice import Advice
    from hf_cat.labelling.proposals import Proposer
    from hf_cat.selection.active_learner import ActiveLearner

QUEUE = 16
FIRST_CHARACTERS = 8_000  # read before the first fit: about a second's work
STEP_CHARACTERS = 16_000  # and between looks at whether there are new answers
IDLE_SECONDS = 0.1
logger = logging.getLogger(__name__)


class Question(NamedTuple):
    row: int
    picked: str


class QuestionPicker:
    def __init__(self, project: Project, settings: Settings) -> None:
        self.project, self.settings = project, settings
        self.advice: Advice | None = None
        self.guide: Advice | None = None  # which has not seen the labels of the random rows
        self.proposer: Proposer | None = None
        self.groups: list[Group] | None = None  # once they are found, if there is no class
        self.new_class: Group | None = None
        self.read: list[str] = []  # the texts that the encoder has read, in `train`'s order
        self.activity, self.problem = "Loading the encoder", ""
        self.fitted_version = -1  # of the project
        self._queue: list[int] = []
        self._random = [
            project.place[str(x)] for x in in_random_order(project.texts, settings.seed)
        ]
        self._reserved = sum(map(is_reserved, project.texts))
        self._is_small = self._reserved < MIN_FAIR_ROWS <= len(project.texts)

    def next_question(self, *, at_random: bool = False) -> Question | None:
        """It is a random one whenever the model has none ready."""
        project = self.project
        if reopened := project.reopened:
            row = min(reopened, key=lambda row: reopened[row] not in FAIR_SELECTIONS)
            return Question(
                row,
                Selection.AT_RANDOM if reopened[row] in FAIR_SELECTIONS else Selection.IN_REVIEW,
            )
        asked = [x.picked for x in project.answers.values()]
        # A small file reserves too few texts for an estimate, so its random ones come first.
        needs_sample = self._is_small and sum(x in FAIR_SELECTIONS for x in asked) < MIN_FAIR_ROWS
        is_due = at_random or bool(random_rows_due(asked, 1)) or needs_sample
        chosen = (Question(row, Selection.BY_MODEL) for row in self._queue)
        drawn = (Question(row, Selection.AT_RANDOM) for row in self.fair_rows())
        left = (Question(row, Selection.IN_REVIEW) for row in self._random)
        rows = chain(drawn, chosen, left) if is_due else chain(chosen, drawn, left)
        return next((x for x in (drawn if at_random else rows) if project.is_open(x.row)), None)

    def fair_rows(self) -> list[int]:
        """Those that can be asked about at random, in the order in which they are."""
        project = self.project
        picked = sum(x.picked not in (*FAIR_SELECTIONS, SKIPPED) for x in project.answers.values())
        are_all = are_leftovers_fair(picked, len(project.texts))
        return self._random if are_all else self._random[: self._reserved]

    @property
    def current_advice(self) -> "Advice | None":
        """The latest, unless an answer that it learnt from has gone or changed."""
        advice = self.advice
        return advice if advice and advice.version >= self.project.last_retraction else None

    def run(self, stop: Event) -> None:
        try:
            with loading_uncollected():
                learner, texts = self._load()
            with giving_way():
                self._work(learner, texts, stop)
        except Exception as error:  # labelling goes on without the model
            self._tell("The encoder failed, so texts come at random and without guesses.", error)
        self.activity = ""

    def _tell(self, problem: str, error: Exception) -> None:
        logger.warning("%s %s", problem, error, exc_info=not isinstance(error, CatError))
        self.problem = f"{problem} {for_page(error)}"

    def _load(self) -> tuple["ActiveLearner", list[str]]:
        """The learner, and the texts in the order in which it reads them."""
        from hf_cat.selection.active_learner import ActiveLearner

        project = self.project
        texts = list(map(str, in_stable_order(project.texts, len(project.texts))))
        return ActiveLearner(self.settings, project.corpus(texts[:MAX_POOL])), texts

    def _work(self, learner: "ActiveLearner", texts: list[str], stop: Event) -> None:
        from hf_cat.labelling.proposals import MAX_TEXTS, Proposer

        project, fitted_on, examined = self.project, 0, None
        self.proposer = proposer = Proposer(project, learner)
        while not stop.is_set():
            if len(self.read) < len(texts):
                self.activity = "Reading the texts"
                self._read_some(learner, texts)
            pool = min(len(self.read), MAX_POOL)
            has_grown = pool >= min(2 * fitted_on, len(texts), MAX_POOL) and pool > fitted_on
            can_group = len(self.read) >= min(len(texts), MAX_TEXTS)
            if can_group and self.groups is None and not project.classes:
                self.activity, groups = "Finding groups", []
                with self._attempt():
                    groups = proposer.groups(self.read)
                self.groups = groups
            elif has_grown or self.fitted_version != project.version:
                self.activity, fitted_on = "Learning from your answers", pool
                self._refit(learner, self.read[:pool])
            elif can_group and self.advice and self.advice is not examined:
                examined = self.advice
                with self._attempt():
                    self.new_class = proposer.new_class(self.read, examined)
            elif len(self.read) == len(texts):
                self.activity = ""
                stop.wait(IDLE_SECONDS)

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._tell("The model failed, and will try again after the next change.", error)

    def _read_some(self, learner: "ActiveLearner", texts: list[str]) -> None:
        room, end = STEP_CHARACTERS if self.read else FIRST_CHARACTERS, len(self.read)
        while room > 0 and end < len(texts):
            room, end = room - min(len(texts[end]), 1000), end + 1  # the model reads no further
        learner.features(texts[len(self.read) : end])
        self.read = texts[:end]

    def _refit(self, learner: "ActiveLearner", pool: list[str]) -> None:
        from hf_cat.labelling.advice import Advice
        from hf_cat.selection.choosing import for_guiding

        project = self.project
        with project.lock:
            version, data, answers = project.version, project.corpus(pool), len(project.labelled())
            numbers = {one.name: number for number, one in project.classes.items()}
        with self._attempt():
            advice, guiding = Advice.of(learner, data, numbers, version), for_guiding(data)
            guide = advice if guiding is data else Advice.of(learner, guiding, numbers, version)
            self.advice, self.guide, self.problem = advice, guide, ""
            self._pick(learner, data, answers)
            point = None
            if advice and (fair := advice.estimate):
                point = Estimate(answers, fair.metrics[fair.headline], *fair.interval())
            with project.lock, suppress(NotSaved):
                project.store.set_estimate(answers, point)
        self.fitted_version = version

    def _pick(self, learner: "ActiveLearner", data: Corpus, answers: int) -> None:
        from hf_cat.selection.choosing import pick_rows

        project, guide = self.project, self.guide
        # An open row that has a doubt is a model's. It is asked about first.
        doubted = [x for x in (guide.doubts if guide else ()) if project.is_open(x)]
        doubted = [row for row in doubted if not is_reserved(project.texts[row])]
        # The first questions are cluster centres, which show the range of the texts: finish them.
        is_first_round = 0 < answers < QUEUE and any(map(project.is_open, self._queue))
        candidates = [x for x in data.unlabelled if project.is_open(project.place[str(x)])]
        if doubted:
            self._queue = doubted
        elif candidates and not is_first_round:
            picks = pick_rows(
                learner, guide.fitted if guide else None, candidates, data.labelled.inputs, QUEUE
            )
            self._queue = [project.place[str(item)] for item in picks]
