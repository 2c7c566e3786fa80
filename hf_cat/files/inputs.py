"""The files that a call reads, which none of its outputs may replace."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from hf_cat.errors import CatError

MANIFEST = ".hf_cat_files.json"  # lists the files of a folder that hf_cat wrote

Place = Path | int  # a file, a folder, or the descriptor of a standard stream
Inputs = tuple[Place, ...]


def input_files(*sources: object) -> Inputs:
    """Those of the sources that are on this machine. Hub ids and Python objects are left out."""
    found: list[Place] = []
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            continue
        if str(source) == "-":
            with suppress(OSError, ValueError, AttributeError):  # it may be closed, or no file
                found.append(sys.stdin.fileno())
        elif str(source):
            path = Path(os.path.expanduser(source))  # noqa: PTH111
            if os.path.exists(path):  # noqa: PTH110  # as the reader's Path, "a.csv/" is a.csv
                found.append(path.absolute())
    return tuple(found)


def option_files(options: Mapping[str, object]) -> Inputs:
    """The encoder's folder and the file of word vectors, where the options name them."""
    vectors = options.get("word_vectors")
    return input_files(
        options.get("encoder"), None if vectors in ("encoder", "random") else vectors
    )


def check_inputs_survive(output: object, replaced: Iterable[Place], inputs: Inputs) -> None:
    """Refuse an output whose writing would replace an input, or a file in an input folder.

    Files are compared by identity, so links and other spellings of a path make no difference.
    """
    at_risk = {_identity(file) for place in replaced for file in _files_in(place)} - {None}
    if not at_risk:
        return
    for source in inputs:
        for file in _files_in(source):
            if _identity(file) in at_risk:
                name = file if isinstance(file, Path) else "the file on standard input"
                raise CatError(
                    f"Writing {output} would replace {name}, which is an input. "
                    "Give the output another name."
                )


def is_same(one: Place, other: Place) -> bool:
    return _identity(one) is not None and _identity(one) == _identity(other)


def is_within(path: str | Path, folder: str | Path) -> bool:
    """Whether a path is the folder or lies inside it. Neither has to exist yet."""
    inner, outer = (Path(os.path.realpath(Path(x).expanduser())) for x in (path, folder))
    return inner.is_relative_to(outer) or any(is_same(x, outer) for x in [inner, *inner.parents])


def _files_in(place: Place) -> Iterator[Place]:
    if isinstance(place, int) or not place.is_dir():
        yield place
        return
    seen = {_identity(place)}
    for root, folders, files in os.walk(place, followlinks=True):
        yield from (Path(root, name) for name in files)
        for name in list(folders):
            folder = Path(root, name)
            is_earlier_output = os.path.lexists(folder / MANIFEST)
            if is_earlier_output or name.startswith(".") or _identity(folder) in seen:
                folders.remove(name)
            seen.add(_identity(folder))


def _identity(place: Place) -> tuple[int, int] | None:
    """None for what is absent, and for terminals and pipes, which hold nothing to lose."""
    with suppress(OSError):
        status = os.stat(place)  # noqa: PTH116
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            return status.st_dev, status.st_ino
    return None
