import errno
import itertools
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hf_cat.errors import CatError
from hf_cat.files import atomic as outputs
from hf_cat.files.atomic import MANIFEST, atomic_file, atomic_folder, check_output

OLD = {"config.json": "old", "weights": "old", "stale": "old"}
NEW = {"config.json": "new", "weights": "new"}
THEIRS = {"notes.txt": "mine", "runs/log.txt": "mine"}

SAVE_AND_DIE = """
import os, pathlib, signal, sys
from hf_cat.files import atomic as outputs

def step(function):
    def counted(*arguments):
        global steps
        if (steps := steps - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)
    return counted

steps = int(sys.argv[2])
outputs._move, outputs._exchange = step(outputs._move), step(outputs._exchange)
if sys.argv[3] == "False":
    outputs._update_behind_twin = lambda *_: False
with outputs.atomic_folder(sys.argv[1]) as folder:
    for name in ("config.json", "weights"):
        step(pathlib.Path.write_text)(folder / name, "new")
"""


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def save(path, files):
    with atomic_folder(path) as folder:
        fill(folder, files)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def model(tmp_path):
    save(tmp_path / "model", OLD)
    fill(tmp_path / "model", THEIRS)
    return tmp_path / "model"


@pytest.fixture(params=["swap", "no swap", "mount point"])
def file_system(request, monkeypatch):
    if request.param == "no swap":
        monkeypatch.setattr(outputs, "_update_behind_twin", lambda *_: False)
    if request.param == "mount point":
        monkeypatch.setattr(Path, "is_mount", lambda _: True)


def test_overwriting_replaces_only_our_files(model, file_system):
    save(model, NEW)
    assert contents(model) == NEW | THEIRS
    assert list(model.parent.iterdir()) == [model]


def test_their_file_with_one_of_our_names_is_kept(tmp_path, file_system):
    fill(tmp_path / "project", {"README.md": "mine"})
    save(tmp_path / "project", {"README.md": "card"})
    assert contents(tmp_path / "project") == {"README.md": "card", "README.md.bak": "mine"}


def test_the_current_directory_and_symlinks_stay_valid(model, monkeypatch):
    monkeypatch.chdir(model)
    save(Path(), NEW)
    assert contents(Path()) == NEW | THEIRS
    link = model.with_name("latest")
    link.symlink_to(model)
    save(link, OLD)
    assert link.is_symlink() and contents(model) == OLD | THEIRS


def test_permissions_are_the_usual_ones(model):
    with atomic_folder(model.with_name("other")) as folder:
        (folder / "weights").touch(0o600)
    assert model.with_name("other").stat().st_mode == (model / "runs").stat().st_mode
    assert (model.parent / "other/weights").stat().st_mode == (model / "notes.txt").stat().st_mode


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), CatError)],
)
def test_a_failure_leaves_what_was_there(model, failure, raised):
    with pytest.raises(raised), atomic_folder(model) as folder:
        fill(folder, NEW)
        raise failure
    with pytest.raises(raised), atomic_file(model / "notes.txt") as draft:
        draft.write_text("half")
        raise failure
    assert contents(model) == OLD | THEIRS
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_kill_at_every_step_leaves_the_earlier_model(model, can_swap):
    for steps in itertools.count():
        run = subprocess.run([sys.executable, "-c", SAVE_AND_DIE, model, str(steps), str(can_swap)])
        if run.returncode == 0:
            break
        assert run.returncode == -signal.SIGKILL
        if can_swap or (model / "config.json").exists():
            assert contents(model) in (OLD | THEIRS, NEW | THEIRS)
        check_output(model, overwrite=True, folder=True)
        assert contents(model) == OLD | THEIRS
        assert list(model.parent.iterdir()) == [model]
    assert steps > 5 and contents(model) == NEW | THEIRS


def test_a_live_run_is_not_cleared_away(tmp_path):
    with atomic_folder(tmp_path / "slow") as folder:
        fill(folder, OLD)
        save(tmp_path / "quick", NEW)
    assert contents(tmp_path / "slow") == OLD


@pytest.mark.parametrize(
    ("name", "folder", "message"),
    [
        (".", True, "--overwrite"),
        ("weights", False, "--overwrite"),
        ("weights", True, "is a file"),
        ("runs", False, "not a file"),
        ("weights/below", True, "Cannot write"),
    ],
)
def test_outputs_that_are_refused(model, name, folder, message):
    with pytest.raises(CatError, match=message):
        check_output(model / name, overwrite=False, folder=folder)


def test_checking_a_missing_or_empty_folder_leaves_no_trace(tmp_path):
    check_output(tmp_path, overwrite=False, folder=True)
    check_output(tmp_path / "a" / "b", overwrite=False, folder=True)
    assert not list(tmp_path.iterdir())
