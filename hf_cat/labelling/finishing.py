"""Train the full model and predict with it, by running the very commands that the page shows."""

import json
import os
import subprocess
import sys
from collections import deque
from pathlib import Path
from threading import Lock, Thread
from typing import Literal

from hf_cat.api.commands import arguments, encoder_options
from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file, restore
from hf_cat.hub.loading import load_predictor
from hf_cat.inference.predictor import Predictor
from hf_cat.labelling.project import Project
from hf_cat.progress import read_update
from hf_cat.training.settings import Settings

Step = Literal["train", "predict"]


class Finishing:
    def __init__(self, project: Project, settings: Settings, folder: Path, suffix: str) -> None:
        self.project, self.settings = project, settings
        # Only through Parquet do the predictions get the types of a Parquet file's columns.
        is_typed = suffix.lower() == ".parquet" and project.origin.schema is not None
        self.rows = folder / ("rows.parquet" if is_typed else "rows.jsonl")
        self.classes, self.report = folder / "classes.json", folder / "report.html"
        self.model, self.predictions = folder / "model", folder / f"predictions{suffix}"
        self.running: Step | None = None
        self.stage, self.outcome = "", ""
        self.fraction: float | None = None  # of the stage
        self._process: subprocess.Popen[str] | None = None
        self._predictor: Predictor | None = None
        self._lock = Lock()
        restore(self.model)

    def arguments(self, step: Step) -> list[str]:
        if step == "predict":
            trust = self.settings.trust_remote_code or None
            options = {"output": self.predictions, "trust_remote_code": trust, "overwrite": True}
            return arguments("predict", [self.model, self.rows], options)
        files = {"labels": self.classes, "output": self.model, "report": self.report}
        reading = {
            "text_column": self.project.text_columns,
            "label_column": self.project.label_column,
            "task": self.project.task,
        }
        encoder = encoder_options(self.settings)
        return arguments("train", [self.rows], {**files, **reading, **encoder, "overwrite": True})

    def start(self, step: Step) -> None:
        with self._lock:
            if self.running:
                raise CatError("Another step is running. Wait for it, or cancel it.")
            if step == "train" and len(self.project.classes) < 2:
                raise CatError("Training needs at least two classes. Add them first.")
            self._write_inputs()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "hf_cat", *self.arguments(step)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=os.environ | {"HF_CAT_PROGRESS": "json", "PYTHONIOENCODING": "utf-8"},
                encoding="utf-8",
                errors="replace",
            )
            self.running, self.stage, self.fraction, self.outcome = step, "Starting", None, ""
            Thread(target=self._follow, args=(self._process,), daemon=True).start()

    def cancel(self) -> None:
        if process := self._process:
            process.terminate()
            process.wait()

    @property
    def summary(self) -> dict[str, object] | None:
        """What the saved model says of its training, if there is one."""
        config = self.model / "config.json"
        return json.loads(config.read_bytes())["training_summary"] if config.exists() else None

    def predictor(self) -> Predictor:
        with self._lock:
            if self.summary is None:
                raise CatError("Train the model first.")
            trust = self.settings.trust_remote_code
            self._predictor = self._predictor or load_predictor(self.model, trust)
            return self._predictor

    def _write_inputs(self) -> None:
        with self.project.lock:
            classes = [vars(one) for one in self.project.classes.values()]
            self.project.write(self.rows, labelled_only=False)
        with atomic_file(self.classes) as draft:
            draft.write_text(json.dumps(classes, indent=1))

    def _follow(self, process: subprocess.Popen[str]) -> None:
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
        if process.returncode < 0:
            restore(self.model)  # in case it was being saved
            self.outcome = "Stopped before the end. Nothing was replaced."
        elif process.returncode:
            self.outcome = next((x for x in lines if x.startswith("Error")), "\n".join(lines))
        elif self.running == "train":
            self._predictor = None
            self.predictions.unlink(missing_ok=True)  # they were an earlier model's
        self.running = None
