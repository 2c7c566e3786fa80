"""Answer the requests that wait together in one pass of the model."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hf_cat.data.labelled import Input

MAX_BATCH_TEXTS = 256
MAX_WAITING_TEXTS = 2048
PAUSE_SECONDS, MAX_PAUSES = 0.003, 10

Request = tuple[Sequence[Input], asyncio.Future[np.ndarray]]


class Overloaded(Exception):
    pass


class Batcher:
    """Requests gather while the model is busy. A lone client never waits for others."""

    def __init__(self, run: Callable[[Sequence[Input]], np.ndarray]) -> None:
        self._run, self.waiting = run, 0
        self._thread = ThreadPoolExecutor(1)  # each new thread would start threads of its own
        self._queue: asyncio.Queue[Request] = asyncio.Queue()

    async def __call__(self, inputs: Sequence[Input]) -> np.ndarray:
        if self.waiting + len(inputs) > MAX_WAITING_TEXTS:
            raise Overloaded
        answer = asyncio.get_running_loop().create_future()
        self._queue.put_nowait((inputs, answer))
        self.waiting += len(inputs)
        try:
            return await answer
        finally:
            self.waiting -= len(inputs)

    async def work(self) -> None:
        requests: list[Request] = []
        while True:
            was_busy, requests = len(requests) > 1, [await self._queue.get()]
            if was_busy:
                await self._let_others_return()
            inputs = list(requests[0][0])
            while len(inputs) < MAX_BATCH_TEXTS and not self._queue.empty():
                requests.append(self._queue.get_nowait())
                inputs += requests[-1][0]
            try:
                rows = await asyncio.wrap_future(self._thread.submit(self._run, inputs))
            except Exception as error:  # these requests fail, and the server goes on
                for _, answer in requests:
                    if not answer.done():
                        answer.set_exception(error)
                continue
            for own, answer in requests:
                mine, rows = rows[: len(own)], rows[len(own) :]
                if not answer.done():
                    answer.set_result(mine)

    async def _let_others_return(self) -> None:
        """Clients that were answered together come back together, and one pass is cheaper."""
        for _ in range(MAX_PAUSES):
            before = self.waiting
            await asyncio.sleep(PAUSE_SECONDS)
            if not before < self.waiting < MAX_BATCH_TEXTS:
                return
