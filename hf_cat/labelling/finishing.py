"""Train the full model, count and predict, by running the very commands that the page shows."""

import json
import os
import subprocess
import sys
from collections import deque
from contextlib import suppress
from threading import RLock, Thread
from typing import Any, Literal

from hf_cat.api.commands import arguments, encoder_options
from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file, restore
from hf_cat.files.write import Origin, write_rows
from hf_cat.hub.loading import load_predictor
from hf_cat.inference.predictor import Predictor
from hf_cat.labelling.class_file import write_classes
from hf_cat.labelling.project import Project
from hf_cat.labelling.records import records
from hf_cat.labelling.wording import for_page
from hf_cat.progress import read_update
from hf_cat.training.settings import Settings

Step = Literal["train", "count", "predict"]
MAX_TEXTS_TO_COUNT_UNASKED = 5000
ACTIVITIES = {"train": "Training", "count": "Counting", "predict": "Predicting"}
TOO_LATE = "It was too late to stop: the new result had been saved."


class Finishing:
    def __init__(self, project: Project, settings: Settings, origin: Origin, suffix: str) -> None:
        self.project, self.settings, self._origin = project, settings, origin
        self.folder = folder = project.store.path.parent
        # Only through Parquet do the predictions get the types of a Parquet file's columns.
        is_typed = suffix.lower() == ".parquet" and origin.schema is not None
        self._inputs = {
            "train": folder / "training.jsonl",
            "count": folder / "texts.jsonl",
            "predict": folder / ("rows.parquet" if is_typed else "rows.jsonl"),
        }
        self.classes, self.report = folder / "training-classes.json", folder / "report.html"
        self.model, self.predictions = folder / "model", folder / f"predictions{suffix}"
        self.running: Step | None = None
        self.stage = ""
        self.outcomes: dict[Step, str] = {}  # of the steps that have ended. Empty for a success
        self.fraction: float | None = None  # of the stage
        self._process: subprocess.Popen[str] | None = None
        self._follower: Thread | None = None
        self._predictor: Predictor | None = None
        self._lock = RLock()
        restore(self.model)

    def arguments(self, step: Step) -> list[str]:
        trust = {"trust_remote_code": self.settings.trust_remote_code or None}
        if step == "count":
            return arguments("count", [self.model, self._inputs[step]], trust)
        if step == "predict":
            options = {"min_confidence": self.min_confidence, "output": self.predictions}
            paths = [self.model, self._inputs[step]]
            return arguments("predict", paths, {**options, **trust, "overwrite": True})
        files = {"labels": self.classes, "output": self.model, "report": self.report}
        reading = {
            "text_column": self.project.files.text_columns,
            "label_column": self.project.files.label_column,
            "task": self.project.task,
        }
        rest = {**encoder_options(self.settings), "overwrite": True}
        return arguments("train", [self._inputs[step]], {**files, **reading, **rest})

    def start(self, step: Step) -> None:
        with self._lock, self.project.lock:
            if self.running:
                raise CatError("Another step is running. Wait for it, or cancel it.")
            if step != "train":
                self._check_model()
            self._write_input(step)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "hf_cat", *self.arguments(step), "--json"],
                stdin=subprocess.DEVNULL,
                stdout=(printed := (self.folder / "printed.json").open("wb")),
                stderr=subprocess.PIPE,
                env=os.environ | {"HF_CAT_PROGRESS": "json", "PYTHONIOENCODING": "utf-8"},
                encoding="utf-8",
                errors="replace",
            )
            printed.close()
            self.running, self.stage, self.fraction = step, "Starting", None
            self.outcomes = {k: x for k, x in self.outcomes.items() if step not in (k, "train")}
            before = step, self._process, self._basis(step), self._stamp(step)
            self._follower = Thread(target=self._follow, args=before, daemon=True)
            self._follower.start()

    def cancel(self, step: Step) -> None:
        """It may have ended since the page last looked, and the next may have begun."""
        with self._lock:
            running, process, follower = self.running, self._process, self._follower
        if running == step and process and follower:
            process.terminate()
            follower.join()
        with self._lock:
            if self.outcomes.get(step) == "":
                self.outcomes[step] = TOO_LATE

    def stop(self) -> None:
        while step := self.running:
            self.cancel(step)

    @property
    def summary(self) -> dict[str, Any] | None:
        """What the saved model says of its training, if there is one that is to stay."""
        return None if self.running == "train" else self._config.get("training_summary")

    def printed(self, step: Step) -> dict[str, Any]:
        """What the step said with `--json`, if it was of the saved model."""
        path = self.folder / f"{step}.json"
        return json.loads(path.read_bytes()) if path.exists() else {}

    @property
    def lost_classes(self) -> list[str]:
        """The model's classes that have since been renamed, merged, split or deleted."""
        now = {str(one.name) for one in self.project.classes.values()}
        return [x for x in map(str, self._config.get("classes") or ()) if x not in now]

    def is_stale(self, step: Step) -> bool:
        with self.project.lock:
            return self.project.store.fact(f"basis of {step}") != self._basis(step)

    @property
    def precision(self) -> str | None:
        """The one that a person wants of the predictions."""
        with self.project.lock:
            return self.project.store.fact("precision") or None

    def set_precision(self, precision: str) -> None:
        with self.project.lock:
            self.project.store.set_fact("precision", precision)

    @property
    def min_confidence(self) -> float | None:
        found = self.printed("train").get("thresholds", {}).get(self.precision)
        return found and found["min_confidence"]

    def predictor(self) -> Predictor:
        with self._lock:
            self._check_model()
            trust = self.settings.trust_remote_code
            self._predictor = self._predictor or load_predictor(self.model, trust)
            return self._predictor

    @property
    def _config(self) -> dict[str, Any]:
        try:
            return json.loads((self.model / "config.json").read_bytes())
        except FileNotFoundError:
            return {}

    def _check_model(self) -> None:
        if self.summary is None or self.lost_classes:
            raise CatError("Train the model first, on today's classes.")

    def _basis(self, step: Step) -> str:
        """What a step's result depends on, besides the model."""
        return f"{self.project.fingerprint()} {self.min_confidence if step == 'predict' else ''}"

    def _stamp(self, step: Step) -> tuple[int, int] | None:
        """Changes when the step replaces its result."""
        path = self.model / "config.json" if step == "train" else self.predictions
        return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None

    def _write_input(self, step: Step) -> None:
        project, path = self.project, self._inputs[step]
        columns, rows, numbers = records(project, "training" if step == "train" else "rows")
        if step != "train":
            columns = list(project.files.text_columns) if step == "count" else columns
            write_rows(path, columns, rows, origin=self._origin)
            return
        classes = project.corpus([]).classes
        if len(classes) < 2:
            raise CatError("Training needs two classes that have an answer, or a name in words.")
        write_classes(self.classes, classes)
        with atomic_file(path) as draft, draft.open("w") as file:
            line = 0
            for number, row in zip(numbers, rows, strict=True):
                # Each row is on the line of its number, so that the report's numbers are Review's.
                blanks = max(0, number - line - 1)
                file.write(
                    "\n" * blanks + json.dumps({x: row.get(x) for x in columns}, default=str) + "\n"
                )
                line += blanks + 1

    def _follow(
        self, step: Step, process: subprocess.Popen[str], basis: str, stamp: object
    ) -> None:
        lines: deque[str] = deque(maxlen=20)
        with process:
            for line in process.stderr or ():
                update = read_update(line)
                if update and update.total:
                    self.stage, self.fraction = update.stage, update.done / update.total
                elif update:
                    self.stage, self.fraction = f"{update.stage}: {update.done:,} rows", None
                elif line.strip():
                    lines.append(line.strip())
        with self._lock:
            try:
                restore(self.model)  # in case it was being saved
                is_whole, is_replaced = process.returncode == 0, self._stamp(step) != stamp
                if is_whole or is_replaced:
                    self._keep_result(step, basis, is_whole=is_whole)
                self.outcomes[step] = _outcome(process.returncode, lines, is_replaced=is_replaced)
            finally:
                self.running = None
            if (
                step == "train"
                and is_whole
                and len(self.project.texts) <= MAX_TEXTS_TO_COUNT_UNASKED
            ):
                with suppress(CatError):  # if the classes have changed meanwhile
                    self.start("count")

    def _keep_result(self, step: Step, basis: str, *, is_whole: bool) -> None:
        if step == "train":  # all else was of an earlier model
            self._predictor = None
            earlier = [
                *self.folder.glob("predictions.*"),
                *(self.folder / f"{x}.json" for x in ACTIVITIES),
            ]
            for path in earlier if is_whole else [*earlier, self.report]:
                path.unlink(missing_ok=True)
        if is_whole:
            (self.folder / "printed.json").replace(self.folder / f"{step}.json")
        with self.project.lock:
            self.project.store.set_fact(f"basis of {step}", basis)


def _outcome(code: int, lines: deque[str], *, is_replaced: bool) -> str:
    if code < 0 and is_replaced:
        return TOO_LATE
    if code < 0:
        return "Stopped before the end. Nothing was replaced."
    problem = next((line for line in lines if line.startswith("Error")), lines[-1] if lines else "")
    return f"It failed. {for_page(problem)}" if code else ""
