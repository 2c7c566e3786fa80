"""Measured results, kept one JSON line per finished cell so that an interrupted run resumes."""

import json
import os
import platform
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock

RESULTS = Path(__file__).parent / "results"
PACKAGES = ("hf_cat", "torch", "transformers", "peft", "scikit-learn", "setfit", "model2vec")


class Cells:
    """The finished cells of one experiment. A cell's settings identify it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read()

    def _read(self) -> None:
        lines = self.path.read_text().splitlines(keepends=True) if self.path.exists() else []
        # A kill can leave half a line; that cell simply runs again.
        self._lines = [line for line in lines if line.endswith("\n")]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(json.loads, self._lines)

    def __contains__(self, settings: dict[str, Any]) -> bool:
        return self.find(settings) is not None

    def find(self, settings: dict[str, Any]) -> dict[str, Any] | None:
        as_stored = json.loads(json.dumps(settings))
        return next((cell for cell in self if cell["settings"] == as_stored), None)

    def add(self, settings: dict[str, Any], **measured: Any) -> None:
        cell = {"settings": settings, **measured}
        cell = {**cell, "commit": commit(), "versions": versions()}
        cell.setdefault("hardware", hardware())
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):  # another run may be saving too
            self._read()
            self._lines.append(json.dumps(cell) + "\n")
            draft = self.path.with_suffix(".tmp")
            draft.write_text("".join(self._lines))
            draft.replace(self.path)


@contextmanager
def stopwatch() -> Iterator[dict[str, float]]:
    """Yield a dict that holds the block's wall and CPU time once the block ends."""
    times: dict[str, float] = {}
    wall, cpu = time.perf_counter(), time.process_time()
    yield times
    times["seconds"] = round(time.perf_counter() - wall, 3)
    times["cpu_seconds"] = round(time.process_time() - cpu, 3)


@cache
def commit() -> str | None:
    """The checkout's, with "-dirty" if its code has changed since. None outside a clone."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(RESULTS.parent.parent), *arguments]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()

    try:
        changes = git("status", "--porcelain", "hf_cat", "recipes/*.py")
        return git("rev-parse", "--short=10", "HEAD") + ("-dirty" if changes else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def versions() -> dict[str, str]:
    installed = {}
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            installed[package] = metadata.version(package)
    return installed


def hardware() -> dict[str, Any]:
    import torch

    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "cpu": next(names, platform.processor()),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
    }
