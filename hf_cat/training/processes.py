"""Share work among the processes of an `accelerate launch`. With one process these do nothing."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object

from hf_cat.progress import track

T = TypeVar("T")
R = TypeVar("R")


def has_accelerator() -> bool:
    return torch.accelerator.is_available()


def has_bf16() -> bool:
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def state() -> PartialState:
    # Without `cpu`, a launch on a machine with no GPU would be several unconnected runs.
    return PartialState(cpu=not has_accelerator())


def share(work: Callable[[T], R], items: Sequence[T], description: str) -> list[R]:
    """Deal the items out, and give every process all the results, in order."""
    count, index = state().num_processes, state().process_index
    mine = [work(item) for item in track(items[index::count], description)]
    if count == 1:
        return mine
    dealt = gather_object([mine])
    return [dealt[i % count][i // count] for i in range(len(items))]


def from_main(value: T) -> T:
    """The main process's value, since different machines may round differently."""
    return broadcast_object_list([value])[0] if state().num_processes > 1 else value
