"""Outputs that appear whole or not at all, and never cost the user a file of their own."""

import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

from hf_cat.errors import CatError
from hf_cat.files.inputs import MANIFEST, Inputs, check_inputs_survive, is_same

_CONFIG = "config.json"  # which every folder has that hf_cat writes
_PREFIX = ".hf_cat-"
_OLD, _NEW = f"{_PREFIX}old", f"{_PREFIX}new"  # the two sides of a replacement under way
logger = logging.getLogger(__name__)


def check_output(path: str | Path, *, overwrite: bool, folder: bool, inputs: Inputs = ()) -> None:
    """Refuse, before any long work, an output that could not or should not be written."""
    with _draft(path) as (target, _):  # only writing tells of read-only mounts and quotas
        if target.exists() and not (target.is_dir() if folder else target.is_file()):
            problem = "is a file, but this output is a folder" if folder else "is not a file"
            raise CatError(f"{path} {problem}. Choose another name.")
        if target.is_dir():
            with _lock(target):
                _recover(target)
        check_inputs_survive(path, _replaced(target, inputs), inputs)
        if not overwrite and _is_taken(target):
            raise CatError(f"{path} already exists. Pass --overwrite, or choose another name.")


def restore(folder: str | Path) -> None:
    """Before a folder is read, wait for a save that is under way, or undo one that was killed."""
    target = Path(os.path.realpath(folder))
    if not os.path.lexists(target / _OLD):
        return
    try:
        # The folder may be a stranger's, whose links would have us move files outside it.
        if any(path.is_symlink() and path.is_dir() for path in target.rglob("*")):
            raise OSError("it holds a link to another folder")
        with _lock(target):
            _recover(target)
    except OSError as error:
        if not (target / _CONFIG).exists():  # with its config, a model is whole
            raise CatError(
                f"A save to {folder} has not finished, and the earlier model cannot be restored "
                f"there: {error.strerror or error}. If nothing is saving to it now, open a "
                "writable copy of the folder, with its hidden files."
            ) from error


@contextmanager
def atomic_file(path: str | Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` on success."""
    with _draft(path) as (target, draft):
        yield draft
        _flush(draft)
        target.parent.mkdir(parents=True, exist_ok=True)
        with _lock(target.parent):
            if not overwrite and _is_taken(target):
                raise _keep_aside(draft, target)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        _flush(target.parent)


@contextmanager
def atomic_folder(path: str | Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield an empty folder whose files replace, on success, those written to `path` before."""
    with _draft(path) as (target, draft):
        draft.mkdir()
        yield draft
        (draft / MANIFEST).write_text(json.dumps(sorted(_files(draft) - {MANIFEST}), indent=1))
        for name in _files(draft):
            (draft / name).chmod(draft.stat().st_mode & 0o666)  # some writers leave files private
            _flush(draft / name)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # another run may get there first
                draft.rename(target)
        if draft.exists():
            with _lock(target):
                _recover(target)
                # Other files may have come meanwhile, such as this run's own checkpoints.
                if not overwrite and any((target / name).exists() for name in _files(draft)):
                    raise _keep_aside(draft, target)
                _replace_files(draft, target)
        _flush(target, target.parent)


def _replaced(target: Path, inputs: Inputs) -> list[Path]:
    """What writing takes away. A folder keeps the user's own files, unless it is an input."""
    if not target.is_dir() or any(is_same(target, x) for x in inputs):
        return [target]
    return [target / name for name in {*_listed(target), _CONFIG}]


def _replace_files(draft: Path, target: Path) -> None:
    """The folder itself stays, since it may be a mount point or someone's current directory."""
    outgoing = (_listed(target) & _files(target)) | _files(draft)
    try:
        new = draft.rename(target / _NEW)
        (target / _OLD).mkdir()
        _move(reversed(_config_last(outgoing)), target, target / _OLD)
        _move(_config_last(_files(new)), new, target)
    finally:
        _recover(target)


def _recover(target: Path) -> None:
    """Undo a replacement that stopped half way, or tidy up after one that is complete."""
    old, new = target / _OLD, target / _NEW
    if old.exists():
        if not (target / MANIFEST).exists():  # it is the first to leave and the last to arrive
            arrived = (_listed(new) & _files(target)) - _files(new)
            _move(reversed(_config_last(arrived)), target, new)
            _move(_config_last(_files(old) | _listed(new)), old, target)
        for name in _listed(target) - _listed(old):
            if os.path.lexists(old / name):
                set_aside(old / name, target / name)
        os.renames(old, new / _OLD)  # in one step, since deleting can be interrupted
    shutil.rmtree(new, ignore_errors=True)


def set_aside(file: Path, place: Path) -> None:
    """Keep a file that is in the way as a backup beside its `place`."""
    names = (place.with_name(f"{place.name}.bak{number or ''}") for number in count())
    kept = file.rename(next(name for name in names if not os.path.lexists(name)))
    logger.warning("hf_cat did not write the old %s, so it is kept as %s.", place.name, kept)


def _config_last(names: set[str]) -> list[str]:
    # Nothing loads without its config, so a mix of two models is never taken for one.
    return sorted(names, key=lambda name: (name == MANIFEST, name == _CONFIG, name))


def _move(names: Iterable[str], source: Path, destination: Path) -> None:
    for name in names:
        if os.path.lexists(source / name):
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).replace(destination / name)


def _listed(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, TypeError):
        names = json.loads((folder / MANIFEST).read_text())
        return {MANIFEST, *(n for n in names if not Path(n).anchor and ".." not in Path(n).parts)}
    return {MANIFEST}


def _files(folder: Path) -> set[str]:
    paths = (Path(root, name) for root, _, names in os.walk(folder) for name in names)
    return {path.relative_to(folder).as_posix() for path in paths}


def _is_taken(target: Path) -> bool:
    return target.is_file() or any(not p.name.startswith(_PREFIX) for p in target.glob("*"))


def _keep_aside(draft: Path, target: Path) -> CatError:
    kept = draft.rename(draft.parents[2] / f"{target.stem}-{token_hex(3)}{target.suffix}")
    return CatError(f"Something else wrote {target} meanwhile, so this output is kept as {kept}.")


@contextmanager
def _draft(path: str | Path) -> Iterator[tuple[Path, Path]]:
    """Yield the real path, and a hidden one on the same file system to write to first."""
    try:
        target = Path(os.path.realpath(Path(path).expanduser()))
        home = target if target.is_dir() else next(p for p in target.parents if p.exists())
        for other in home.glob(f"{_PREFIX}draft-*/files"):
            with suppress(OSError):  # a live run holds its lock, and a killed one does not
                with FileLock(other.parent / "lock", timeout=0):
                    pass
                shutil.rmtree(other.parent)
        work = home / f"{_PREFIX}draft-{token_hex(8)}"
        work.mkdir()  # tempfile would retry without end where Windows denies writing
        try:
            # Not mkdir's mode 0o700: on Windows, files keep its owner-only access when renamed.
            with suppress(OSError):  # some file systems have no modes
                work.chmod(work.stat().st_mode & ~0o077)
            with FileLock(work / "lock"):
                (work / "files").mkdir()
                yield target, work / "files" / target.name
        finally:
            shutil.rmtree(work, ignore_errors=True)
    except Exception as error:
        # Writers in Rust, such as safetensors, report the system's errors in types of their own.
        if not (isinstance(error, OSError) or "(os error " in str(error)):
            raise
        reason = getattr(error, "strerror", None) or error
        advice = "Choose a place that is writable and has room."
        raise CatError(f"Cannot write {path}: {reason}. {advice}") from error


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    with FileLock(folder / f"{_PREFIX}lock") as lock:
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, filelock removes it
                Path(lock.lock_file).unlink()


def _flush(*paths: Path) -> None:
    for path in paths:
        if os.name == "posix" and os.access(path, os.R_OK):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
