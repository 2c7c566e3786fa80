"""Ask about many texts at once, each only if its answer is not in the cache."""

from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from threading import Lock

from hf_cat.annotation.answers import Answer, AnswerCache, Failure
from hf_cat.annotation.chat import Chat
from hf_cat.annotation.endpoint import Endpoint
from hf_cat.annotation.prompt import MAX_CHARACTERS, Prompt
from hf_cat.data.provenance import LabelSource, Provenance, Selection
from hf_cat.errors import CatError

MAX_FAILURES_IN_A_ROW = 10
# These are not cached, since the server may be mended or given a larger context.
PASSING_FAILURES = (Failure.SERVER_ERROR, Failure.TOO_LONG)


@dataclass(frozen=True)
class Tally:
    """Requests and tokens are those of this run, so an answer from the cache adds none."""

    answered: int
    none_of_these: int  # among those answers
    failed: int
    failures: dict[str, int]  # by kind
    cached: int
    shortened: int  # texts of which only the start was sent
    requests: int
    tokens: int

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.none_of_these:
            notes.append(f"Texts that fit none of the classes: {self.none_of_these:,}.")
        if self.failed:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.failures.items())
            notes.append(f"Texts that failed, and so have no label: {self.failed:,} ({kinds}).")
        if self.shortened:
            notes.append(f"Texts cut to {MAX_CHARACTERS:,} characters: {self.shortened:,}.")
        cached = f" Answers from the cache: {self.cached:,}." if self.cached else ""
        tokens = f"{self.tokens:,}" if self.tokens or not self.requests else "not reported"
        return [*notes, f"Requests: {self.requests:,}. Tokens: {tokens}.{cached}"]


class LanguageModel:
    def __init__(self, endpoint: Endpoint, prompt: Prompt) -> None:
        self.endpoint, self.prompt = endpoint, prompt
        self.provenance = Provenance(LabelSource.MODEL, Selection.BY_MODEL, model=endpoint.name)
        self.answers: dict[str, Answer] = {}  # to every text that this run asked about
        self._chat = Chat(endpoint, prompt.schema)
        self.cache = AnswerCache([endpoint.url, endpoint.model, prompt.system, prompt.schema])
        self.last_failure = ""  # its kind, and what the server said
        self._bought: list[str] = []
        self._cached, self._failures_in_a_row, self._lock = 0, 0, Lock()

    def ask(self, texts: Iterable[str], on_answer: Callable[[], object] = lambda: None) -> None:
        """Add their answers to `answers`. The cache must be open."""
        new = []
        for text in dict.fromkeys(texts):
            if text in self.answers:
                continue
            if answer := self.cache.get(text):
                self.answers[text], self._cached = answer, self._cached + 1
                on_answer()
            else:
                new.append(text)
        # The first goes alone, to find a bad key, and the parameters that the server takes.
        alone = 0 if self._chat.usage else 1
        for part in (new[:alone], new[alone:]):
            self._ask_together(part, on_answer)

    @property
    def kept(self) -> int:
        """How many of this run's answers are in the cache, even if it was stopped."""
        return self._cached + len(self._bought)

    @property
    def tally(self) -> Tally:
        answers, usage = self.answers.values(), self._chat.usage
        failures = Counter(str(x.failure) for x in answers if x.failure)
        return Tally(
            answered=len(answers) - failures.total(),
            none_of_these=sum(x == Answer() for x in answers),
            failed=failures.total(),
            failures=dict(failures.most_common()),
            cached=self._cached,
            shortened=sum(len(text) > MAX_CHARACTERS for text in self.answers),
            requests=usage["requests"],
            tokens=usage["prompt_tokens"] + usage["completion_tokens"],
        )

    def _ask_together(self, texts: list[str], on_answer: Callable[[], object]) -> None:
        # Leaving this waits for the requests under way, even after Ctrl+C: they are paid for.
        with ThreadPoolExecutor(self.endpoint.concurrency) as threads:
            try:
                asked = [threads.submit(self._ask, text) for text in texts]
                for done in as_completed(asked):
                    done.result()
                    on_answer()
            except BaseException:
                self._chat.stopping.set()
                raise
        self.answers |= {text: one.result() for text, one in zip(texts, asked, strict=True)}

    def _ask(self, text: str) -> Answer:
        try:
            content, failure = self._chat.complete(self.prompt.messages(text))
            answer = Answer(failure=failure) if failure else self.prompt.parse(content)
            if failure not in PASSING_FAILURES:
                self.cache.add(text, answer)
                self._bought.append(text)
            self._check_progress(answer, content)
            return answer
        except CatError as error:
            self._chat.stopping.set()  # here, before this thread takes another text
            raise CatError(f"{error} The same command goes on from the answers so far.") from None

    def _check_progress(self, answer: Answer, content: str) -> None:
        with self._lock:
            self._failures_in_a_row = self._failures_in_a_row + 1 if answer.failure else 0
            if answer.failure:
                said = self._chat.quoted(content) or "an empty reply"
                self.last_failure = f"The last one's cause is '{answer.failure}' ({said})."
            is_stuck = self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW
        if is_stuck and not self._chat.stopping.is_set():
            raise CatError(
                f"Stopped, since {MAX_FAILURES_IN_A_ROW} texts in a row failed. {self.last_failure}"
            )
