"""Progress bars. They go to stderr, and only when that is a terminal or a notebook."""

from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")


def bar(description: str, total: int | None = None, items: Iterable[Any] | None = None) -> Any:
    return tqdm(items, desc=description, total=total, leave=False, disable=None, delay=0.3)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return bar(description, total, items)
