"""Outputs that appear whole or not at all, and never cost the user a file of their own."""

import ctypes
import json
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from hf_cat.errors import CatError

MANIFEST = ".hf_cat_files.json"
_WORKSPACE = ".hf_cat-partial-"
_JOURNAL = "journal.json"

Move = tuple[Path, Path]
logger = logging.getLogger(__name__)


def check_output(path: str | Path, *, overwrite: bool, folder: bool) -> None:
    """Refuse, before any long work, an output that could not or should not be written."""
    with _plain_errors(path):
        target = _resolve(path)
        if target.exists():
            if folder and not target.is_dir():
                raise CatError(f"{path} is a file, but this output is a folder. Choose another.")
            if not folder and not target.is_file():
                raise CatError(f"{path} is not a file. Give the name of the file to write.")
            _clear_killed_runs(target)
            if not overwrite and (not folder or any(target.iterdir())):
                raise CatError(f"{path} already exists. Pass --overwrite, or choose another name.")
        places = [target, *target.parents] if folder else target.parents
        # Permission bits say nothing of read-only mounts and quotas: only writing tells.
        tempfile.TemporaryFile(dir=next(place for place in places if place.exists())).close()


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` on success."""
    target = _resolve(path)
    with _plain_errors(path), _workspace(target, target.parent) as work:
        draft = work / "new" / target.name
        yield draft
        _flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
        _flush(target.parent)


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty folder whose files replace, on success, those written to `path` before.

    Any other file stays. One that has the name of a new file is kept as `NAME.bak`.
    """
    target = _resolve(path)
    with _plain_errors(path):
        # A rename cannot leave its file system, so a mount point is staged from the inside.
        inside = target.is_dir() and (target.is_mount() or not os.access(target.parent, os.W_OK))
        with _workspace(target, target if inside else target.parent) as work:
            yield work / "new"
            _seal(work / "new")
            if not target.exists():
                (work / "new").rename(target)
            elif inside or not _update_behind_twin(target, work):
                _update_in_place(target, work)
            _flush(target)
            _flush(target.parent)


def _update_behind_twin(target: Path, work: Path) -> bool:
    """Update the real folder while a twin made of hard links stands in for it.

    `target` is whole at every instant, and it ends as the same folder, so a shell whose current
    directory it is sees the new files. False if the file system cannot do this.
    """
    aside = work / "twin"
    try:
        shutil.copytree(target, aside, symlinks=True, copy_function=os.link)
        linked = _files(aside)
        _exchange(aside, target)
    except OSError:
        return False
    for move in _plan(aside, work):
        _move(*move)
    _flush(aside)
    _exchange(aside, target)
    for name in _files(aside) - linked:  # another program wrote these in the meantime
        _move(aside / name, target / name)
    return True


def _update_in_place(target: Path, work: Path) -> None:
    """Rename file by file, under a journal that lets this run or the next one undo it all."""
    moves = _plan(target, work)
    draft = work / "journal.draft"
    draft.write_text(json.dumps([[os.path.relpath(end, work) for end in move] for move in moves]))
    _flush(draft)
    draft.rename(work / _JOURNAL)
    for move in moves:
        _move(*move)
    (work / _JOURNAL).unlink()


def _plan(folder: Path, work: Path) -> list[Move]:
    present, new = _files(folder), _files(work / "new")
    ours = present & _listed(folder)

    def config_first(names: set[str]) -> list[str]:
        # Nothing loads without its config, so a mix of two models is never taken for one.
        return sorted(names, key=lambda name: (name != "config.json", name))

    moves = []
    for name in config_first(ours | {name for name in new if os.path.lexists(folder / name)}):
        if name in ours:
            moves.append((folder / name, work / "old" / name))
            continue
        spare = (f"{name}.bak{number or ''}" for number in count())
        backup = next(other for other in spare if not os.path.lexists(folder / other))
        logger.warning("hf_cat did not write the existing %s, so it is kept as %s.", name, backup)
        moves.append((folder / name, folder / backup))
    return moves + [(work / "new" / name, folder / name) for name in reversed(config_first(new))]


def _listed(folder: Path) -> set[str]:
    try:
        return {MANIFEST, *json.loads((folder / MANIFEST).read_text())}
    except (OSError, ValueError, TypeError):
        return {MANIFEST}


def _seal(folder: Path) -> None:
    (folder / MANIFEST).write_text(json.dumps(sorted(_files(folder) - {MANIFEST}), indent=1))
    usual_mode = folder.stat().st_mode & 0o666  # some writers leave their files private
    for name in _files(folder):
        (folder / name).chmod(usual_mode)
        _flush(folder / name)
    _flush(folder)


@contextmanager
def _workspace(target: Path, parent: Path) -> Iterator[Path]:
    """A hidden folder, locked while its run lives so that other runs leave it alone."""
    parent.mkdir(parents=True, exist_ok=True)
    _clear_killed_runs(target)
    work = Path(tempfile.mkdtemp(prefix=_WORKSPACE, dir=parent))
    try:
        with FileLock(work / "lock"):
            (work / "new").mkdir()
            try:
                yield work
            finally:
                _undo(work)
    finally:
        if not (work / _JOURNAL).exists():
            shutil.rmtree(work, ignore_errors=True)


def _clear_killed_runs(target: Path) -> None:
    for parent in (target.parent, target):
        for lock in parent.glob(f"{_WORKSPACE}*/lock"):
            with suppress(OSError):  # a live run's lock times out, which is an OSError too
                if os.name == "posix" and lock.parent.stat().st_uid != os.getuid():
                    continue
                with FileLock(lock, timeout=0):
                    _undo(lock.parent)
                shutil.rmtree(lock.parent)


def _undo(work: Path) -> None:
    if (work / _JOURNAL).exists():
        for source, destination in reversed(json.loads((work / _JOURNAL).read_text())):
            if os.path.lexists(work / destination) and not os.path.lexists(work / source):
                _move(work / destination, work / source)
        (work / _JOURNAL).unlink()


def _exchange(first: Path, second: Path) -> None:
    """Swap two folders in one step."""
    libc = ctypes.CDLL(None) if sys.platform != "win32" else None
    one, other, current_directory, swap = bytes(first), bytes(second), -100, 2
    if libc and hasattr(libc, "renameat2"):
        failed = libc.renameat2(current_directory, one, current_directory, other, swap)
    else:
        failed = libc.renamex_np(one, other, swap) if libc and hasattr(libc, "renamex_np") else -1
    if failed:
        raise OSError(f"could not swap {first} and {second}")


def _files(folder: Path) -> set[str]:
    walk = ((Path(root).relative_to(folder), names) for root, _, names in os.walk(folder))
    return {(root / name).as_posix() for root, names in walk for name in names}


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.rename(destination)


def _flush(path: Path) -> None:
    if os.name == "posix" and os.access(path, os.R_OK):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _resolve(path: str | Path) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


@contextmanager
def _plain_errors(path: str | Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Writers in Rust, such as safetensors, report the system's errors in types of their own.
        if not (isinstance(error, OSError) or "(os error " in str(error)):
            raise
        reason = getattr(error, "strerror", None) or error
        advice = "Choose a place that is writable and has room."
        raise CatError(f"Cannot write {path}: {reason}. {advice}") from error
