"""Progress bars. They go to stderr, and by default only when that is a terminal or a notebook.

HF_CAT_PROGRESS=1 shows them anywhere. For a parent process, HF_CAT_PROGRESS=json writes each
`Update` as a line of JSON instead.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from tqdm import auto, tqdm

T = TypeVar("T")
_is_hidden = False


class Update(NamedTuple):
    stage: str
    done: int
    total: int | None


def read_update(line: str) -> Update | None:
    """None for any other line of stderr."""
    try:
        return Update(**json.loads(line))
    except (ValueError, TypeError):
        return None


class _JsonBar(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:  # tqdm wipes a finished bar with an empty message
            update = Update(self.desc, self.n, self.total)
            print(json.dumps(update._asdict()), file=sys.stderr, flush=True)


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
    mode = os.environ.get("HF_CAT_PROGRESS")
    disable = False if mode in ("1", "json") else None  # with None, tqdm looks for a terminal
    # The processes of a launch share one terminal.
    if _is_hidden or os.environ.get("LOCAL_RANK", "0") not in ("0", "-1"):
        disable = True
    kind = _JsonBar if mode == "json" else auto.tqdm
    return kind(items, desc=description, total=total, leave=False, disable=disable, delay=0.3)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return bar(description, total, items)
