"""Divide work among the processes of an `accelerate launch`. With one process these do nothing."""

import atexit
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object, parse_flag_from_env

from hf_cat.progress import track

T = TypeVar("T")
R = TypeVar("R")


def has_accelerator() -> bool:
    """Whether there is one, and the launch does not ask for the CPU instead."""
    return torch.accelerator.is_available() and not parse_flag_from_env("ACCELERATE_USE_CPU")


def has_bf16() -> bool:
    on_cuda = has_accelerator() and torch.cuda.is_available()
    return on_cuda and torch.cuda.is_bf16_supported(including_emulation=False)


def state() -> PartialState:
    # Without `cpu`, a launch on a machine with no GPU would be several unconnected runs.
    return PartialState(cpu=not has_accelerator())


def distributed_map(work: Callable[[T], R], items: Sequence[T], description: str) -> list[R]:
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


@atexit.register
def _leave_group() -> None:
    # A group's threads, if they outlive the interpreter, can abort a run that has succeeded.
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
