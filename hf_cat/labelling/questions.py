"""Decide what to ask next. The model works in a thread of its own, so no key ever waits for it."""

import logging
from contextlib import suppress
from itertools import chain
from threading import Event
from typing import TYPE_CHECKING

from hf_cat.data.corpus import MAX_POOL, in_stable_order
from hf_cat.data.provenance import Selection
from hf_cat.data.random_rows import in_random_order, random_rows_due
from hf_cat.errors import CatError
from hf_cat.labelling.project import Project
from hf_cat.labelling.store import NotSaved
from hf_cat.training.settings import Settings

if TYPE_CHECKING:
    from hf_cat.labelling.advice import Advice
    from hf_cat.selection.active_learner import ActiveLearner

QUEUE = 16
FIRST_CHARACTERS = 8_000  # read before the first fit: about a second's work
STEP_CHARACTERS = 16_000  # and between looks at whether there are new answers
IDLE_SECONDS = 0.1
logger = logging.getLogger(__name__)


class QuestionPicker:
    def __init__(self, project: Project, settings: Settings) -> None:
        self.project, self.settings = project, settings
        self.advice: Advice | None = None
        self.guide: Advice | None = None  # which has not seen the labels of the random rows
        self.read: list[str] = []  # the texts that the encoder has read, in `train`'s order
        self.activity, self.problem = "Loading the encoder", ""
        self.fitted_version = -1  # of the project
        self._queue: list[int] = []
        self._random = [
            project.place[str(x)] for x in in_random_order(project.texts, settings.seed)
        ]

    def next_question(self) -> tuple[int, str] | None:
        """A row and how it was picked. It is a random one whenever the model has none ready."""
        project = self.project
        is_random_due = random_rows_due((x.picked for x in project.answers.values()), 1)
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
        from hf_cat.selection.choosing import for_guiding, pick_rows

        project = self.project
        with project.lock:
            version, numbers = project.version, list(project.classes)
            data = project.corpus(pool)
        self.advice = advice = Advice.of(learner, data, numbers)
        guiding, guide = for_guiding(data), advice.fitted if advice else None
        if guiding is not data:
            guide = learner.fit(guiding)
        number_of = dict(zip(data.class_names, numbers, strict=True))
        self.guide = guide and Advice(learner, guide, [number_of[x] for x in guiding.class_names])
        # The first questions are cluster centres, which show the range of the texts: finish them.
        is_first_round = len(data.labelled) < QUEUE and any(map(project.is_open, self._queue))
        candidates = [x for x in data.unlabelled if project.is_open(project.place[str(x)])]
        if candidates and not (is_first_round and data.labelled):
            picks = pick_rows(learner, guide, candidates, data.labelled.inputs, QUEUE)
            self._queue = [project.place[str(item)] for item in picks]
        with project.lock, suppress(NotSaved):
            project.store.set_estimate(len(data.labelled), advice.estimate if advice else None)
        self.fitted_version = version
