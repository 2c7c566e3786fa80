"""Keep the labelled file up to date with the store."""

import hashlib
from pathlib import Path
from threading import Event

from hf_cat.errors import CatError
from hf_cat.labelling.project import Project

SECONDS_BETWEEN_WRITES = 2
BEING_WRITTEN = "*"


class LabelledFile:
    """It never replaces a file that someone else wrote or edited."""

    def __init__(self, project: Project, path: Path, *, overwrite: bool) -> None:
        self.project, self.path = project, path
        self.problem: str | None = None
        self._version = -1
        if overwrite:
            self._remember(BEING_WRITTEN)
        self._check_is_ours()

    def keep_written(self, stop: Event) -> None:
        """Until told to stop, and once more then."""
        while True:
            is_last = stop.wait(SECONDS_BETWEEN_WRITES)
            try:
                self.write()
                self.problem = None
            except (CatError, OSError) as error:
                self.problem = f"{error} Your answers are safe in the store."
            if is_last:
                return

    def write(self) -> None:
        version = self.project.version
        if version == self._version and self.path.exists():
            return
        self._check_is_ours()
        self._remember(BEING_WRITTEN)
        try:
            self.project.write(self.path, labelled_only=True)
        finally:
            self._remember(self._digest())
        self._version = version

    def _check_is_ours(self) -> None:
        with self.project.lock:
            written = self.project.store.fact("output")
        if self.path.exists() and written not in (BEING_WRITTEN, self._digest()):
            raise CatError(
                f"{self.path} holds something that this command did not write. "
                "Move it, or pass --overwrite."
            )

    def _remember(self, digest: str) -> None:
        with self.project.lock:
            self.project.store.set_fact("output", digest)

    def _digest(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest() if self.path.is_file() else ""
