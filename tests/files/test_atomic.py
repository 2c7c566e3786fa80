import errno
import itertools
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier, Event

import pytest

from hf_cat.errors import CatError
from hf_cat.files import atomic
from hf_cat.files.atomic import MANIFEST, atomic_file, atomic_folder, check_output, restore

OLD = {"config.json": "old", "weights": "old", "stale": "old"}
NEW = {"config.json": "new", "weights": "new"}
THEIRS = {"notes.txt": "mine", "runs/log.txt": "mine"}

# Saves once for each line read, in a child that is killed before that many changes to the disk.
SAVE_AND_DIE = """
import os, signal, sys
from hf_cat.files.atomic import atomic_folder

def count(event, arguments):
    global steps
    if event in ("os.rename", "os.remove", "os.rmdir") and (steps := steps - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)

for line in sys.stdin:
    path, steps = line.rsplit(maxsplit=1)
    steps = int(steps)
    if os.fork() == 0:
        sys.addaudithook(count)
        with atomic_folder(path) as folder:
            for name in ("config.json", "weights", "notes.txt"):
                (folder / name).write_text("new")
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
BEFORE = OLD | THEIRS
AFTER = THEIRS | NEW | {"notes.txt": "new", "notes.txt.bak": "mine"}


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


def test_overwriting_replaces_only_our_files(model):
    save(model, NEW)
    assert contents(model) == NEW | THEIRS
    assert list(model.parent.iterdir()) == [model]


def test_their_file_with_one_of_our_names_is_kept(tmp_path):
    fill(tmp_path / "project", {"README.md": "mine"})
    save(tmp_path / "project", {"README.md": "card"})
    assert contents(tmp_path / "project") == {"README.md": "card", "README.md.bak": "mine"}


def test_their_backups_and_folders_are_kept(tmp_path):
    fill(tmp_path, {"weights/a": "mine", "weights.bak": "mine too"})
    save(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"weights.bak1/a": "mine", "weights.bak": "mine too"}


def test_a_manifest_cannot_name_files_outside_its_folder(model):
    fill(model.parent, {"outside": "mine", f"model/{MANIFEST}": '["../outside"]'})
    save(model, NEW)
    assert (model.parent / "outside").read_text() == "mine"


def test_no_rename_leaves_a_folder_that_may_be_a_mount_point(model):
    with atomic_folder(model) as folder:
        assert folder.is_relative_to(model)


def test_missing_parents_are_made(tmp_path):
    save(tmp_path / "a/b/model", {"sub/weights": "new"})
    with atomic_file(tmp_path / "c/d/rows.csv") as draft:
        draft.write_text("new")
    assert contents(tmp_path) == {"a/b/model/sub/weights": "new", "c/d/rows.csv": "new"}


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


def test_ctrl_c_at_every_rename_leaves_what_was_there(model, monkeypatch):
    def interrupted(source, destination, replace=os.replace):
        if next(countdown) == 0:
            raise KeyboardInterrupt
        replace(source, destination)

    monkeypatch.setattr(os, "replace", interrupted)
    for steps in range(9):  # five files leave and four arrive
        countdown = itertools.count(steps, -1)
        with pytest.raises(KeyboardInterrupt):
            save(model, NEW | {"notes.txt": "new"})
        assert contents(model) == BEFORE and not list(model.glob(".hf_cat-*"))


def test_a_kill_at_every_step_leaves_one_whole_model(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    restored = 0
    with subprocess.Popen([sys.executable, "-c", SAVE_AND_DIE], **pipes) as saver:
        for steps in itertools.count():
            save(model := tmp_path / str(steps), OLD)
            fill(model, THEIRS)
            print(model, steps, file=saver.stdin, flush=True)
            if (code := int(saver.stdout.readline())) == 0:
                break
            assert code == -signal.SIGKILL
            left = contents(model)
            if "config.json" in left:
                assert left["weights"] == left["config.json"]
            restore(model)
            assert (model / "weights").read_text() == (model / "config.json").read_text()
            check_output(model, overwrite=True, folder=True)
            assert contents(model) in (BEFORE, AFTER)
            if "config.json" not in left:
                assert contents(model) == BEFORE
                restored += 1
    assert restored > 3 and contents(model) == AFTER


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize("overwrite", [False, True])
def test_runs_at_the_same_time_never_mix_or_lose_models(tmp_path, overwrite, existing):
    target, together = tmp_path / "model", Barrier(4)
    if existing:
        target.mkdir()

    def run(name):
        try:
            with atomic_folder(target, overwrite=overwrite) as folder:
                fill(folder, dict.fromkeys(NEW, name))
                together.wait(60)
        except CatError as error:
            return Path(re.search(r"kept as (.+)\.$", str(error))[1])
        return target

    with ThreadPoolExecutor(4) as pool:
        places = dict(zip("abcd", pool.map(run, "abcd"), strict=True))
    assert list(places.values()).count(target) == (4 if overwrite else 1)
    for name, place in places.items():
        (owner,) = {(place / file).read_text() for file in NEW}
        assert overwrite or owner == name
    assert not [*tmp_path.rglob(".hf_cat-*"), *tmp_path.rglob("*.bak")]


def test_a_file_written_meanwhile_is_not_replaced_unasked(tmp_path):
    target = tmp_path / "rows.csv"
    with pytest.raises(CatError) as error, atomic_file(target, overwrite=False) as draft:
        draft.write_text("second")
        target.write_text("first")
    (kept,) = set(tmp_path.iterdir()) - {target}
    assert (target.read_text(), kept.read_text()) == ("first", "second")
    assert str(kept) in str(error.value) and kept.suffix == ".csv"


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


def test_unrelated_files_that_appear_meanwhile_are_no_clash(tmp_path):
    with atomic_folder(tmp_path / "model", overwrite=False) as folder:
        fill(tmp_path / "model", THEIRS)
        fill(folder, NEW)
    assert contents(tmp_path / "model") == NEW | THEIRS


def test_a_reader_waits_for_a_save_under_way_and_does_not_undo_it(model, monkeypatch):
    def pausing(source, destination, replace=os.replace):
        replace(source, destination)
        if not (model / "config.json").exists():
            half_way.set()
            reading.wait(60)

    def announced(folder, lock=atomic._lock):
        if half_way.is_set():
            reading.set()
        return lock(folder)

    half_way, reading = Event(), Event()
    monkeypatch.setattr(os, "replace", pausing)
    monkeypatch.setattr(atomic, "_lock", announced)
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(save, model, NEW)
        half_way.wait(60)
        restore(model)
        assert (model / "config.json").read_text() == "new"
        saving.result()


def test_a_read_only_folder_opens_if_it_is_whole_and_else_says_what_to_do(model, monkeypatch):
    def read_only(folder):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(atomic, "_lock", read_only)
    (model / ".hf_cat-old").mkdir()
    restore(model)
    (model / "config.json").rename(model / ".hf_cat-old/config.json")
    with pytest.raises(CatError, match=r"has not finished.*Read-only.*writable copy"):
        restore(model)


def test_restoring_moves_nothing_from_outside_the_folder(tmp_path):
    fill(tmp_path, {"mine/notes.txt": "mine", "model/weights": "theirs"})
    (tmp_path / "model/.hf_cat-old").symlink_to(tmp_path / "mine")
    with pytest.raises(CatError, match="link"):
        restore(tmp_path / "model")
    assert contents(tmp_path / "mine") == {"notes.txt": "mine"}
