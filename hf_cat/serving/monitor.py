"""What a server tells its operator: Prometheus metrics, and a log. Neither holds a text."""

import json
import logging
from collections import Counter as Tally
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import TextIO

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from hf_cat.inference.abstaining import UNFAMILIAR
from hf_cat.inference.spec import ModelSpec

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answered:
    """Counts, for one request."""

    texts: int
    abstentions: int
    unfamiliar: int
    classes: Tally[str]


class Monitor:
    def __init__(self, spec: ModelSpec, waiting: Callable[[], int], log: TextIO | None) -> None:
        self._log = log
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        Gauge("hf_cat_queue_texts", "Texts that wait or run.", registry=own).set_function(waiting)

        def counter(name: str, meaning: str, *labels: str, is_known: bool = True) -> Counter:
            return Counter(f"hf_cat_{name}", meaning, labels, registry=own if is_known else None)

        seconds = Histogram(
            "hf_cat_request_seconds", "Time to answer.", ["route"], buckets=SECONDS, registry=own
        )
        # Finding a series by its labels costs more than counting in it.
        self._requests = cache(counter("requests", "Requests.", "route", "status").labels)
        self._seconds = cache(seconds.labels)
        self._texts = counter("texts", "Texts that were scored.")
        self._abstentions = counter("abstentions", "Texts that were left undecided.")
        self._unfamiliar = counter(
            "unfamiliar_texts",
            f"Texts with a familiarity below {UNFAMILIAR}, as {UNFAMILIAR:.0%} usually have.",
            is_known=spec.has_familiarity,  # a constant 0 would say that nothing drifts
        )
        answers = counter("answers", "Texts that were given each class.", "class")
        classes = [] if spec.task == "regression" else map(str, spec.labels)
        self._answers = {name: answers.labels(name) for name in classes}

    def record(self, route: str, status: int, seconds: float, answered: Answered | None) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)
        if answered:
            self._texts.inc(answered.texts)
            self._abstentions.inc(answered.abstentions)
            self._unfamiliar.inc(answered.unfamiliar)
            for name, count in answered.classes.items():
                self._answers[name].inc(count)
        if self._log:
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            line = {"time": now, "route": route, "status": status, "seconds": round(seconds, 4)}
            try:
                print(json.dumps(line | (vars(answered) if answered else {})), file=self._log)
            except OSError as error:  # a full disk must not stop the answers
                logger.warning("The request log stops here: %s.", error.strerror)
                self._log = None
