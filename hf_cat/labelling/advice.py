"""What the model makes of the answers so far. Fitting it takes seconds, and torch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hf_cat.data.corpus import Corpus
from hf_cat.evaluation.audit import mistakes
from hf_cat.inference.scores import Target, confidence_of, decide
from hf_cat.labelling.store import Estimate
from hf_cat.reporting.learning import LearningCurve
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
    estimate: Estimate | None = None
    doubts: dict[int, Guess] = field(default_factory=dict)  # by row, the most doubted first
    confusions: Sequence[tuple[Target, Target, int]] = ()
    verdict: str = "unknown"  # on whether more labels would help

    @classmethod
    def of(cls, learner: ActiveLearner, data: Corpus, numbers: Sequence[int]) -> Self | None:
        if not (fitted := learner.fit(data)):
            return None
        result, advice = fitted.result, cls(learner, fitted, numbers)
        if not (scored := result.held_out) or len(scored.data) < MIN_LABELS_TO_JUDGE:
            return advice
        held_out = dict(zip(scored.data.rows, scored.scores, strict=True))
        # Correcting a random row only where the model disagrees would flatter the model.
        chosen = {
            row
            for row, x in zip(scored.data.rows, scored.data.provenance, strict=True)
            if x.can_guide
        }
        doubts = {
            x.row: advice._guess(held_out[x.row]) for x in mistakes(scored) if x.row in chosen
        }
        if not (fair := result.estimate):
            return replace(advice, doubts=doubts)
        pairs = zip(fair.data.labels, fair.predicted, strict=True)
        confused = Counter((a, b) for a, b in pairs if a != b and fair.task == "classification")
        curve = LearningCurve.of(result, fair)
        return replace(
            advice,
            estimate=Estimate(len(data.labelled), fair.metrics[fair.headline], *fair.interval()),
            doubts=doubts,
            confusions=[(a, b, rows) for (a, b), rows in confused.most_common(MAX_CONFUSIONS)],
            verdict=curve.verdict if curve else "unknown",
        )

    def guesses(self, texts: Sequence[str]) -> list[Guess | None]:
        """None for a text that the encoder has yet to read."""
        if not (ready := [text for text in texts if self.learner.has_read(text)]):
            return [None] * len(texts)
        scores = self.learner.scores(self.fitted, ready)
        guesses = dict(zip(ready, map(self._guess, scores), strict=True))
        return [guesses.get(text) for text in texts]

    def likeliest(self, texts: Sequence[str]) -> Iterator[tuple[int, float]]:
        """For many texts: the likeliest class of each, and the confidence in its answer."""
        for start in range(0, len(texts), CHUNK):
            scores = self.learner.scores(self.fitted, texts[start : start + CHUNK])
            classes = (self.numbers[i] for i in scores.argmax(1))
            yield from zip(classes, self._confidence(scores), strict=True)

    def _guess(self, scores: np.ndarray) -> Guess:
        config = self.fitted.model.config
        chosen = np.flatnonzero(decide(scores[None], config.task, config.thresholds)).tolist()
        ranked = [(self.numbers[i], float(scores[i])) for i in (-scores).argsort()[:TOP]]
        [confidence] = self._confidence(scores[None])
        return Guess(ranked, [self.numbers[i] for i in chosen], float(confidence))

    def _confidence(self, scores: np.ndarray) -> np.ndarray:
        config = self.fitted.model.config
        return confidence_of(scores, config.task, config.thresholds)
