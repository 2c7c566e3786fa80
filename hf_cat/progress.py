"""Progress bars. They go to stderr, and by default only when that is a terminal or a notebook."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")
_is_hidden = False


@contextmanager
def hidden() -> Iterator[None]:
    """For a server, in all its threads."""
    global _is_hidden
    _is_hidden = True
    try:
        yield
    finally:
        _is_hidden = False


def bar(description: str, total: int | None = None, items: Iterable[T] | None = None) -> tqdm:
    # The processes of a launch share one terminal.
    disable = True if _is_hidden or os.environ.get("LOCAL_RANK", "0") not in ("0", "-1") else None
    if disable is None and os.environ.get("HF_CAT_PROGRESS") == "1":  # for a log, or a parent
        disable = False
    return tqdm(items, desc=description, total=total, leave=False, disable=disable, delay=0.3)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return bar(description, total, items)
