"""Answer the requests that wait together in one pass of the model."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from hf_cat.data.labelled import Input, halves

MAX_BATCH_TEXTS = 256
MAX_WAITING_TEXTS = 2048
# A pass cannot be interrupted, so it is kept to seconds, for clients that leave and for SIGTERM.
MAX_BATCH_CHARACTERS, MAX_READ_CHARACTERS = 16_000, 4000
PAUSE_SECONDS, MAX_PAUSES = 0.003, 10

Answer = TypeVar("Answer")


class Overloaded(Exception):
    pass


@dataclass
class _Request(Generic[Answer]):
    inputs: Sequence[Input]
    done: asyncio.Future[list[Answer]]
    answers: list[Answer] = field(default_factory=list)
    taken: int = 0


class Batcher(Generic[Answer]):
    """Requests gather while the model is busy. A lone client never waits for others."""

    def __init__(
        self, run: Callable[[Sequence[Input]], Sequence[Answer]], *, is_quick: bool = False
    ) -> None:
        """:param is_quick: Whether an ordinary pass takes less time than handing it to a thread."""
        self._run, self._is_quick, self.waiting = run, is_quick, 0
        self._thread = ThreadPoolExecutor(1)  # each new thread would start threads of its own
        self._queue, self._has_work = deque[_Request[Answer]](), asyncio.Event()

    def submit(self, inputs: Sequence[Input]) -> asyncio.Future[list[Answer]]:
        """Cancelling the result drops whichever of the inputs have not run yet."""
        if self.waiting + len(inputs) > MAX_WAITING_TEXTS:
            raise Overloaded

        def leave(_: object) -> None:
            self.waiting -= len(inputs)

        done = asyncio.get_running_loop().create_future()
        done.add_done_callback(leave)
        self.waiting += len(inputs)
        if inputs:
            self._queue.append(_Request(inputs, done))
            self._has_work.set()
        else:
            done.set_result([])
        return done

    async def work(self) -> None:
        while await self._has_work.wait():
            if not (batch := self._next_batch()):
                self._has_work.clear()
                continue
            started = time.perf_counter()
            await self._answer(batch)
            is_shared = any(request is not batch[0][0] for request, _ in batch)
            if is_shared and time.perf_counter() - started > MAX_PAUSES * PAUSE_SECONDS:
                await self._let_others_return()

    def _next_batch(self) -> list[tuple[_Request[Answer], Input]]:
        """A text from each request in turn, so that a large one holds up no small one."""
        batch: list[tuple[_Request[Answer], Input]] = []
        size = 0
        while self._queue and len(batch) < MAX_BATCH_TEXTS and size < MAX_BATCH_CHARACTERS:
            if (request := self._queue.popleft()).done.done():
                continue
            item = request.inputs[request.taken]
            batch.append((request, item))
            size += min(sum(map(len, halves(item))), MAX_READ_CHARACTERS)
            request.taken += 1
            if request.taken < len(request.inputs):
                self._queue.append(request)
        return batch

    async def _answer(self, batch: list[tuple[_Request[Answer], Input]]) -> None:
        requests, inputs = zip(*batch, strict=True)
        try:
            answers = await self._pass(inputs)
        except Exception as error:  # these requests fail, and the server goes on
            for request in requests:
                if not request.done.done():
                    request.done.set_exception(error)
            return
        for request, answer in zip(requests, answers, strict=True):
            request.answers.append(answer)
            if len(request.answers) == len(request.inputs) and not request.done.done():
                request.done.set_result(request.answers)

    async def _pass(self, inputs: Sequence[Input]) -> Sequence[Answer]:
        characters = sum(len(text) for item in inputs for text in halves(item))
        if not self._is_quick or characters > MAX_BATCH_CHARACTERS:
            return await asyncio.wrap_future(self._thread.submit(self._run, inputs))
        await asyncio.sleep(0)  # or a long queue would keep every socket waiting
        return self._run(inputs)

    async def _let_others_return(self) -> None:
        """Clients that were answered together come back together, and one slow pass is cheaper."""
        await asyncio.sleep(PAUSE_SECONDS)
        for _ in range(MAX_PAUSES):
            before = self.waiting
            await asyncio.sleep(PAUSE_SECONDS)
            if not before < self.waiting < MAX_BATCH_TEXTS:
                return
