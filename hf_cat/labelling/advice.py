"""What the model makes of the answers so far. Fitting it takes seconds, and torch."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label
from hf_cat.estimation.scored import Scored
from hf_cat.evaluation.audit import mistakes
from hf_cat.inference.scores import Target, confidence_of, decide
from hf_cat.selection.active_learner import CHUNK, ActiveLearner
from hf_cat.training.results import Trained

TOP = 9  # guesses kept for a row: one for each number key
MAX_CONFUSIONS = 8
MIN_LABELS_TO_JUDGE = 10


@dataclass(frozen=True)
class Guess:
    ranked: list[tuple[int, float]]  # classes with their scores, the likeliest first
    chosen: list[int]  # the model's answer
    confidence: float


@dataclass(frozen=True)
class Advice:
    learner: ActiveLearner
    fitted: Trained
    numbers: Sequence[int]  # of the model's classes, in the store
    version: int  # of the project
    doubts: dict[int, Guess] = field(default_factory=dict)  # by row, the most doubted first

    @classmethod
    def of(
        cls, learner: ActiveLearner, data: Corpus, numbers: Mapping[Label, int], version: int
    ) -> Self | None:
        if not (fitted := learner.fit(data)):
            return None
        advice = cls(learner, fitted, [numbers[x] for x in fitted.model.config.labels], version)
        if not (scored := fitted.result.held_out) or len(scored.data) < MIN_LABELS_TO_JUDGE:
            return advice
        held_out = dict(zip(scored.data.rows, scored.scores, strict=True))
        # Correcting a random row only where the model disagrees would flatter the model.
        chosen = set(scored.data.where(label.can_guide for label in scored.data.provenance).rows)
        doubted = (one.row for one in mistakes(scored) if one.row in chosen)
        return replace(advice, doubts={row: advice._guess(held_out[row]) for row in doubted})

    @property
    def estimate(self) -> Scored | None:
        return self.fitted.result.estimate

    @property
    def confusions(self) -> list[tuple[Target, Target, int]]:
        if not (fair := self.estimate) or fair.task != "classification":
            return []
        pairs = Counter(zip(fair.data.labels, fair.predicted, strict=True))
        return [(a, b, rows) for (a, b), rows in pairs.most_common() if a != b][:MAX_CONFUSIONS]

    def guesses(self, texts: Sequence[str]) -> list[Guess | None]:
        """None for a text that the encoder has yet to read."""
        if not (ready := [text for text in texts if self.learner.has_read(text)]):
            return [None] * len(texts)
        scores = self.learner.scores(self.fitted, ready)
        guesses = dict(zip(ready, map(self._guess, scores), strict=True))
        return [guesses.get(text) for text in texts]

    def answers(self, texts: Sequence[str]) -> Iterator[tuple[list[int], float]]:
        """For many texts: the classes that each is given, and the confidence in that."""
        config = self.fitted.model.config
        for start in range(0, len(texts), CHUNK):
            scores = self.learner.scores(self.fitted, texts[start : start + CHUNK])
            chosen = decide(scores, config.task, config.thresholds).tolist()
            classes = (list(compress(self.numbers, row)) for row in chosen)
            yield from zip(classes, self.confidence(scores).tolist(), strict=True)

    def _guess(self, scores: np.ndarray) -> Guess:
        config = self.fitted.model.config
        chosen = np.flatnonzero(decide(scores[None], config.task, config.thresholds)).tolist()
        ranked = [(self.numbers[i], float(scores[i])) for i in (-scores).argsort()[:TOP]]
        [confidence] = self.confidence(scores[None])
        return Guess(ranked, [self.numbers[i] for i in chosen], float(confidence))

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        config = self.fitted.model.config
        return confidence_of(scores, config.task, config.thresholds)
