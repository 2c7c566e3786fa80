"""Decide what to ask next. The model works in a thread of its own, so no key ever waits for it."""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from threading import Event
from typing import TYPE_CHECKING

from hf_cat.data.corpus import MAX_POOL, in_stable_order
from hf_cat.data.provenance import Selection
from hf_cat.errors import CatError
from hf_cat.labelling.project import Project
from hf_cat.labelling.store import NotSaved
from hf_cat.training.settings import Settings

if TYPE_CHECKING:
    from hf_cat.labelling.advice import Advice
    from hf_cat.selection.active_learner import ActiveLearner

RANDOM_EVERY = 5  # questions, as in `suggest`
QUEUE = 16
FIRST_CHARACTERS = 8_000  # read before the first fit: about a second's work
STEP_CHARACTERS = 16_000  # and between looks at whether there are new answers
IDLE_SECONDS = 0.1
logger = logging.getLogger(__name__)


class QuestionPicker:
    def __init__(self, project: Project, settings: Settings) -> None:
        self.project, self.settings = project, settings
        self.advice: Advice | None = None
        self.read: list[str] = []  # the texts that the encoder has read, in `train`'s order
        self.activity, self.problem = "Loading the encoder", ""
        self.fitted_version = -1  # of the project
        self._queue: list[int] = []
        # By the text alone, so that a restart goes on with the same random sample.
        keys = [sha256(f"{settings.seed} {text}".encode()).digest() for text in project.texts]
        self._random = sorted(range(len(keys)), key=keys.__getitem__)

    def next_question(self) -> tuple[int, str] | None:
        """A row and how it was picked. It is a random one whenever the model has none ready."""
        project = self.project
        asked = Counter(answer.picked for answer in project.answers.values())
        at_random, by_model = asked[Selection.AT_RANDOM], asked[Selection.BY_MODEL]
        is_random_due = at_random < (at_random + by_model + 1) // RANDOM_EVERY
        chosen = ((row, Selection.BY_MODEL) for row in ([] if is_random_due else self._queue))
        rows = chain(chosen, ((row, Selection.AT_RANDOM) for row in self._random))
        return next((one for one in rows if project.is_open(one[0])), None)

    def run(self, stop: Event) -> None:
        try:
            self._work(stop)
        except Exception as error:  # labelling goes on without the model
            logger.warning("The model stopped: %s", error, exc_info=not isinstance(error, CatError))
            self.problem = f"The model stopped, so rows come at random and without guesses. {error}"
        self.activity = ""

    def _work(self, stop: Event) -> None:
        from hf_cat.selection.active_learner import ActiveLearner

        texts = list(map(str, in_stable_order(self.project.texts, len(self.project.texts))))
        learner = ActiveLearner(self.settings, self.project.corpus(texts[:MAX_POOL]))
        fitted_on = 0
        while not stop.is_set():
            if len(self.read) < len(texts):
                self.activity = "Reading the texts"
                self._read_some(learner, texts)
            pool = min(len(self.read), MAX_POOL)
            has_grown = pool >= min(2 * fitted_on, len(texts), MAX_POOL) and pool > fitted_on
            if has_grown or self.fitted_version != self.project.version:
                self.activity, fitted_on = "Learning from your answers", pool
                self._refit(learner, self.read[:pool])
            elif len(self.read) == len(texts):
                self.activity = ""
                stop.wait(IDLE_SECONDS)

    def _read_some(self, learner: "ActiveLearner", texts: list[str]) -> None:
        room, end = STEP_CHARACTERS if self.read else FIRST_CHARACTERS, len(self.read)
        while room > 0 and end < len(texts):
            room, end = room - min(len(texts[end]), 1000), end + 1  # the model reads no further
        learner.features(texts[len(self.read) : end])
        self.read = texts[:end]

    def _refit(self, learner: "ActiveLearner", pool: list[str]) -> None:
        from hf_cat.labelling.advice import Advice
        from hf_cat.selection.choosing import choose_rows

        project = self.project
        with project.lock:
            version, numbers = project.version, list(project.classes)
            data = project.corpus(pool)
        self.advice = advice = Advice.of(learner, data, numbers)
        # The first questions are cluster centres, which show the range of the texts: finish them.
        is_first_round = len(data.labelled) < QUEUE and any(map(project.is_open, self._queue))
        candidates = [x for x in data.unlabelled if project.is_open(project.place[str(x)])]
        if candidates and not (is_first_round and data.labelled):
            data, fitted = replace(data, unlabelled=candidates), advice.fitted if advice else None
            picks = choose_rows(learner, fitted, data, QUEUE, self.settings.seed, random_share=0)
            self._queue = [project.place[str(pick.input)] for pick in picks]
        if advice and advice.estimate:
            with project.lock, suppress(NotSaved):
                project.store.add_estimate(advice.estimate)
        self.fitted_version = version
