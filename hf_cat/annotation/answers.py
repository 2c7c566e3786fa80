"""A language model's answers, and the file that keeps each one so that none is bought twice."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from typing import NamedTuple

from filelock import FileLock, Timeout

from hf_cat.errors import CatError
from hf_cat.files.cache import cache_folder


class Failure(StrEnum):
    REFUSED = "refused"
    FILTERED = "filtered"
    CUT_OFF = "cut off"
    INVALID = "invalid"
    TOO_LONG = "too long"
    SERVER_ERROR = "server error"


class Answer(NamedTuple):
    classes: tuple[int, ...] = ()  # by their place in the prompt. None of them is an answer too
    failure: Failure | None = None


class AnswerCache:
    """A line for each answer to one prompt, in the order they came. It holds no text."""

    def __init__(self, request: object) -> None:
        """`request` is all that decides an answer, besides the text."""
        self.path = cache_folder() / "answers" / f"{_digest(request)}.jsonl"
        self._answers: dict[str, Answer] = {}

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Read the file, and keep other runs from buying the same answers meanwhile."""
        lock = FileLock(self.path.with_suffix(".lock"), timeout=0)
        with self._writable():  # before anything is bought
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._append("")
            lock.acquire()
        try:
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a kill can leave half a line
                    key, classes, failure = json.loads(line)
                    self._answers[key] = Answer(tuple(classes), failure and Failure(failure))
            yield
        finally:
            lock.release()

    def get(self, text: str) -> Answer | None:
        return self._answers.get(_digest(text))

    def add(self, text: str, answer: Answer) -> None:
        with self._writable():
            self._append("\n" + json.dumps([_digest(text), *answer]))
        self._answers[_digest(text)] = answer

    def in_order(self, texts: list[str]) -> list[str]:
        """Those of the texts that have an answer, the oldest first."""
        text_of = {_digest(text): text for text in texts}
        return [text_of[key] for key in self._answers if key in text_of]

    def _append(self, line: str) -> None:
        with self.path.open("ab", buffering=0) as file:
            file.write(line.encode())
            os.fsync(file.fileno())

    @contextmanager
    def _writable(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise CatError(
                "Another run is asking this model about the same classes. Wait for it to end, so "
                "that no answer is bought twice."
            ) from None
        except OSError as error:
            raise CatError(
                f"Cannot keep the answers in {self.path.parent}: {error.strerror}. Make room, or "
                "set HF_CAT_CACHE to another folder."
            ) from error


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
