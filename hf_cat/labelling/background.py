"""Keep the model's thread from delaying the page."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

SWITCH_SECONDS = 0.0005  # a request waits this long for the interpreter, dozens of times


@contextmanager
def loading_uncollected() -> Iterator[None]:
    """Collecting garbage among all of transformers' objects stops every thread for 0.4 s."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def giving_way() -> Iterator[None]:
    """Leave a core to the browser. Competing for it would slow the model too."""
    import torch

    threads, interval = torch.get_num_threads(), sys.getswitchinterval()
    fewer = max(1, threads - 1)
    torch.set_num_threads(fewer)
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        with threadpool_limits(fewer):
            yield
    finally:
        torch.set_num_threads(threads)
        sys.setswitchinterval(interval)
