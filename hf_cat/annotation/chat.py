"""One chat completion: what is sent, what is retried, and what stops a run."""

import json
import re
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import count
from threading import Event, Lock
from typing import Any, NamedTuple

import httpx2
import openai
from openai.types.chat import ChatCompletion

from hf_cat.annotation.answers import Failure
from hf_cat.annotation.endpoint import OPENAI, Endpoint
from hf_cat.annotation.prompt import Message
from hf_cat.errors import CatError

MAX_TOKENS = 2048  # of a reply, which leaves room for reasoning
TIMEOUT = httpx2.Timeout(600, connect=10)
FIRST_WAIT_SECONDS, MAX_WAIT_SECONDS = 0.5, 300
ATTEMPTS, ATTEMPTS_IF_LIMITED = 3, 8
# Ollama cuts a prompt to its context in silence. Only its count of tokens shows that.
MIN_CONTEXT, MAX_CHARACTERS_A_TOKEN = 2000, 6
MAX_MESSAGE = 300
# The client adds others from OPENAI_* variables, which are meant for OpenAI alone.
PLAIN_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
}

_NO_CREDIT = re.compile("insufficient_quota|credit_balance|(usage|spend)_limit_exceeded")
_NO_MODEL = re.compile(r"model.{0,200}(not.found|not exist)|model_not_|(invalid|unknown) model")
_FILTERED = re.compile("content.(filter|policy|management)|moderation|invalid_prompt")
_TOO_LONG = re.compile("context.(length|size|window)|too long")
# A parameter, and the words by which a server's error names it.
_OPTIONAL = {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
    "temperature": "temperature",
    "response_format": "response.format|json.schema|structured.output",
}


class Reply(NamedTuple):
    content: str  # or what went wrong
    failure: Failure | None = None


class Chat:
    """Threads may share it. An error that every other text would meet too is a `CatError`."""

    def __init__(self, endpoint: Endpoint, schema: Mapping[str, object]) -> None:
        self.usage = Counter[str]()  # requests, prompt_tokens and completion_tokens
        self.stopping = Event()  # once it is set, nothing more is sent
        self._endpoint, self._key, self._lock = endpoint, endpoint.key(), Lock()
        self._resume_at = 0.0
        json_schema = {"name": "classification", "strict": True, "schema": schema}
        self._parameters: dict[str, Any] = {
            "max_tokens": MAX_TOKENS,
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": json_schema},
        }
        http = httpx2.Client(
            trust_env=not endpoint.is_local,  # a proxy would take the texts off this machine
            follow_redirects=False,
            event_hooks={"request": [self._set_headers]},
        )
        # Its own retries would repeat a request that timed out, and so may have been paid for.
        self._client = openai.OpenAI(
            api_key="unused",
            base_url=endpoint.url,
            timeout=TIMEOUT,
            max_retries=0,
            http_client=http,
        )

    def complete(self, messages: list[Message]) -> Reply:
        for attempt in count(1):
            if self.stopping.wait(max(0, self._resume_at - time.monotonic())):
                break
            parameters, backoff = self._parameters, FIRST_WAIT_SECONDS * 2 ** (attempt - 1)
            try:
                return self._send(messages, parameters)
            except openai.APIStatusError as error:
                if reply := self._after_status(error, parameters, attempt, backoff):
                    return reply
            except openai.APIConnectionError as error:
                if isinstance(error.__cause__, httpx2.ReadTimeout):
                    return Reply("No reply came in time.", Failure.SERVER_ERROR)
                if attempt >= ATTEMPTS:
                    raise self._error("cannot be reached", error.__cause__ or error) from None
                self._pause(backoff)
        return Reply("The run was stopped.", Failure.SERVER_ERROR)

    def quoted(self, said: object) -> str:
        """What a server said, fit for a message. Servers repeat the key, whole or in part."""
        text = " ".join(str(said).split())
        if self._key:
            ends = "|".join(map(re.escape, (self._key[:8], self._key[-4:])))
            text = " ".join("[key]" if re.search(ends, word) else word for word in text.split())
        return text[:MAX_MESSAGE]

    def _send(self, messages: Any, parameters: Mapping[str, Any]) -> Reply:
        self._count(requests=1)
        reply: Any = ""
        try:
            reply = self._client.chat.completions.create(
                model=self._endpoint.model, messages=messages, **parameters
            )
            return self._read(reply, sum(len(x["content"]) for x in messages))
        except (AttributeError, LookupError, TypeError, ValueError):  # the client validates nothing
            return Reply(f"That is no chat completion: {reply}", Failure.SERVER_ERROR)

    def _read(self, completion: ChatCompletion, characters: int) -> Reply:
        read = written = 0
        if usage := completion.usage:
            read, written = usage.prompt_tokens or 0, usage.completion_tokens or 0
        self._count(prompt_tokens=read, completion_tokens=written)
        choice = completion.choices[0]
        if choice.finish_reason == "content_filter":
            return Reply("The server filtered the reply.", Failure.FILTERED)
        if choice.finish_reason == "length":
            return Reply("The reply reached its limit of tokens.", Failure.CUT_OFF)
        if choice.message.refusal:
            return Reply(choice.message.refusal, Failure.REFUSED)
        if MIN_CONTEXT <= read < characters / MAX_CHARACTERS_A_TOKEN:
            return Reply(f"The server read only {read:,} tokens of it.", Failure.TOO_LONG)
        return Reply(str(choice.message.content or ""))

    def _after_status(
        self, error: openai.APIStatusError, sent: dict[str, Any], attempt: int, backoff: float
    ) -> Reply | None:
        """None if the request is worth sending again."""
        status, said = error.status_code, _message(error)
        body = error.response.text.lower()
        if status == 402 or _NO_CREDIT.search(body):
            raise self._error("says that the quota or credit is spent", said)
        if status in (400, 403, 422, 451) and _FILTERED.search(body):
            return Reply(said, Failure.FILTERED)
        if status in (401, 403):
            problem = "refused the key" if self._key else "wants a key. See --api-key-env"
            raise self._error(problem, said)
        if status in (404, 405) or _NO_MODEL.search(body):
            raise self._error(f"has no model {self._endpoint.model!r} under that URL", said)
        if status < 400:
            raise self._error("redirects, and texts go only to --base-url itself", status)
        if status != 429 and self._dropped_parameter(body, sent):
            return None
        if status == 413 or _TOO_LONG.search(body):
            return Reply(said, Failure.TOO_LONG)
        asked = _retry_after(error.response.headers.get("retry-after", ""))
        is_limited = status == 429 or asked is not None
        if is_limited and ((asked or 0) > MAX_WAIT_SECONDS or attempt >= ATTEMPTS_IF_LIMITED):
            wait = f", and asks to wait {asked / 60:,.0f} min" if asked and asked >= 60 else ""
            raise self._error(f"keeps to a rate limit{wait}", said)
        if is_limited or ((status >= 500 or status in (408, 409)) and attempt < ATTEMPTS):
            self._pause(backoff if asked is None else asked)
            return None
        return Reply(f"{status}: {said}", Failure.SERVER_ERROR)

    def _dropped_parameter(self, body: str, sent: dict[str, Any]) -> bool:
        """Go on without one that the server names. OpenAI has another name for the limit."""
        name = next((x for x in sent if re.search(_OPTIONAL[x], body)), None)
        with self._lock:
            if name in self._parameters:
                kept = {key: value for key, value in self._parameters.items() if key != name}
                renamed = {"max_completion_tokens": MAX_TOKENS} if name == "max_tokens" else {}
                self._parameters = kept | renamed
        return name is not None

    def _set_headers(self, request: httpx2.Request) -> None:
        for name in list(request.headers):
            if name not in PLAIN_HEADERS and self._endpoint.origin != OPENAI:
                del request.headers[name]
        request.headers["user-agent"] = "hf_cat"
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _pause(self, seconds: float) -> None:
        """Every thread waits, since they share the server's limits."""
        with self._lock:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def _count(self, **amounts: int) -> None:
        with self._lock:
            self.usage.update({name: int(amount) for name, amount in amounts.items()})

    def _error(self, problem: str, said: object) -> CatError:
        return CatError(f"The server at {self._endpoint.url} {problem} ({self.quoted(said)}).")


def _message(error: openai.APIStatusError) -> str:
    body = error.body
    if isinstance(body, dict):
        body = body.get("message") or body.get("detail") or body
    return body if isinstance(body, str) and body else json.dumps(body or error.status_code)


def _retry_after(header: str) -> float | None:
    """In seconds, from seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None
