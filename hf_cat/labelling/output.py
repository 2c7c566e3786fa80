"""Keep the labelled file up to date with the store."""

import hashlib
from pathlib import Path
from threading import Event

from hf_cat.errors import CatError
from hf_cat.files.write import Origin, write_rows
from hf_cat.labelling.class_file import with_earlier_names, write_classes
from hf_cat.labelling.folder import folder_of
from hf_cat.labelling.project import Project
from hf_cat.labelling.records import records

SECONDS_BETWEEN_WRITES = 2
BEING_WRITTEN = "*"


class LabelledFile:
    """It never replaces a file that someone else wrote or edited."""

    def __init__(self, project: Project, path: Path, origin: Origin, *, overwrite: bool) -> None:
        self.project, self.path, self._origin = project, path, origin
        self.problem: str | None = None
        self._version = -1
        # The same project may be written in several formats. Its folder is named after the first.
        is_first = project.store.path.parent == folder_of(path)
        self._fact = "output" if is_first else f"output {path.name}"
        if overwrite:
            self._remember(BEING_WRITTEN)
        self._check_is_ours(" Or pass --overwrite.")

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
            self.copy_to(self.path)
        finally:
            self._remember(self._digest())
        classes = self.project.store.path.with_name("classes.json")
        write_classes(classes, with_earlier_names(self.project))
        self._version = version

    def copy_to(self, path: Path) -> None:
        columns, rows, _ = records(self.project, "answers")
        write_rows(path, columns, rows, origin=self._origin)

    def _check_is_ours(self, advice: str = "") -> None:
        with self.project.lock:
            written = self.project.store.fact(self._fact)
        if self.path.exists() and written not in (BEING_WRITTEN, self._digest()):
            raise CatError(
                f"{self.path} holds something that this command did not write. "
                f"Move or rename it, and it will be written again.{advice}"
            )

    def _remember(self, digest: str) -> None:
        with self.project.lock:
            self.project.store.set_fact(self._fact, digest)

    def _digest(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest() if self.path.is_file() else ""
