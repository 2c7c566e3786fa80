"""Options as the flags that spell them, for a command that is printed or run."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from hf_cat.api.options import ENCODING
from hf_cat.training.settings import Settings


def arguments(
    command: str, paths: Sequence[str | Path], options: Mapping[str, object]
) -> list[str]:
    """An option that is None is left out, and one that is a list or tuple is repeated."""
    words = [command, *map(_not_a_flag, paths)]
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif value is not None:
            for one in value if isinstance(value, list | tuple) else [value]:
                words += [f"--{flag}", str(one)]
    return words


def command_line(words: Sequence[str]) -> str:
    """As it is typed into a shell."""
    return shlex.join(["hf-cat", *words])


def encoder_options(settings: Settings) -> dict[str, object]:
    """Those that decide the encoder's vectors, and are not at their defaults."""
    return {name: value for name, value in settings.changed().items() if name in ENCODING}


def _not_a_flag(path: str | Path) -> str:
    name = str(path)
    return f"./{name}" if name.startswith("-") and name != "-" else name
