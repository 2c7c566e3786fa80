"""Ways in which Windows differs. All are simulated: nothing here has run on Windows."""

import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_folder, check_output
from hf_cat.files.write import write_rows

MAX_ATTEMPTS = 20


class Hang(BaseException):
    """Which no `except Exception` can swallow."""


def write_folder(path):
    with atomic_folder(path) as draft:
        (draft / "config.json").write_text("{}")


WRITERS = {
    "check": lambda folder: check_output(folder, overwrite=True, folder=True),
    "folder": write_folder,
    "new folder": lambda folder: write_folder(folder / "new" / "model"),
    "csv": lambda folder: write_rows(folder / "rows.csv", ["a"], [{"a": 1}]),
    "parquet": lambda folder: write_rows(folder / "rows.parquet", ["a"], [{"a": 1}]),
    "xlsx": lambda folder: write_rows(folder / "rows.xlsx", ["a"], [{"a": 1}]),
}
every_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


@pytest.fixture
def denied(tmp_path, monkeypatch):
    """A folder whose access list denies writing, so that `os.access` still calls it writable."""
    attempts = []

    def denying(real):
        def call(path, *arguments, **options):
            if not Path(os.fsdecode(path)).is_relative_to(tmp_path):
                return real(path, *arguments, **options)
            attempts.append(path)
            raise Hang if len(attempts) > MAX_ATTEMPTS else PermissionError(13, "Access is denied")

        return call

    monkeypatch.setattr(os, "mkdir", denying(os.mkdir))
    monkeypatch.setattr(os, "open", denying(os.open))
    monkeypatch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    return tmp_path


@pytest.mark.skipif(tempfile.TMP_MAX <= MAX_ATTEMPTS, reason="this Python's tempfile gives up")
def test_the_simulation_makes_tempfile_hang(denied):
    with pytest.raises(Hang):
        tempfile.mkdtemp(dir=denied)


@every_writer
def test_a_folder_that_denies_writing_is_refused_at_once(write, denied):
    with pytest.raises(CatError, match=r"Cannot write .*Access is denied"):
        write(denied)


@every_writer
def test_writing_and_replacing_never_ask_for_a_mount_point(write, tmp_path, monkeypatch):
    def is_mount(path):
        raise NotImplementedError("Path.is_mount() is unsupported on this system")

    monkeypatch.setattr(Path, "is_mount", is_mount)
    write(tmp_path)
    write(tmp_path)


@every_writer
def test_no_folder_is_made_with_the_mode_that_files_would_inherit(write, tmp_path, monkeypatch):
    def mkdir(path, mode=0o777, real=os.mkdir):
        modes.append(mode)
        real(path, mode)

    modes = []
    monkeypatch.setattr(os, "mkdir", mkdir)
    write(tmp_path)
    assert modes and 0o700 not in modes
