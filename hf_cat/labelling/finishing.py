"""Train the full model and predict with it, by running the very commands that the page shows."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import deque
from pathlib import Path
from threading import Lock, Thread
from typing import Literal

from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file
from hf_cat.files.write import write_rows
from hf_cat.hub.loading import load_predictor
from hf_cat.inference.predictor import Predictor
from hf_cat.labelling.project import Project
from hf_cat.training.settings import ENCODER_OPTIONS, Settings

Step = Literal["train", "predict"]
BAR = re.compile(r"(?P<stage>[A-Z][\w ]+): +(?:(?P<percent>\d+)%\||(?P<count>\d+)it )")


class Finishing:
    def __init__(self, project: Project, settings: Settings, folder: Path, suffix: str) -> None:
        self.project, self.settings = project, settings
        self.rows, self.classes = folder / "rows.jsonl", folder / "classes.json"
        self.model, self.predictions = folder / "model", folder / f"predictions{suffix}"
        self.running: Step | None = None
        self.stage, self.outcome = "", ""
        self.fraction: float | None = None  # of the stage
        self._process: subprocess.Popen[str] | None = None
        self._predictor: Predictor | None = None
        self._lock = Lock()

    def arguments(self, step: Step) -> list[str]:
        texts = [x for name in self.project.text_columns for x in ("--text-column", name)]
        if step == "predict":
            trust = ["--trust-remote-code"] * self.settings.trust_remote_code
            files = [str(self.model), str(self.rows), "--output", str(self.predictions)]
            return ["predict", *files, *trust, "--overwrite"]
        flags = ["--label-column", self.project.label_column, "--task", self.project.task]
        for name, value in self.settings.changed().items():
            if name in ("encoder", "seed", "max_length", *ENCODER_OPTIONS):
                flags += [f"--{name.replace('_', '-')}", *[str(value)] * (value is not True)]
        flags += ["--no-cache"] * (not self.settings.cache)
        files = [str(self.rows), "--labels", str(self.classes), "--output", str(self.model)]
        return ["train", *files, *texts, *flags, "--overwrite"]

    def command(self, step: Step) -> str:
        return shlex.join(["hf-cat", *self.arguments(step)])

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
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=os.environ | {"HF_CAT_PROGRESS": "1", "PYTHONIOENCODING": "utf-8"},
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
            columns, records = self.project.records(labelled_only=False)
        write_rows(self.rows, columns, records)
        with atomic_file(self.classes) as draft:
            draft.write_text(json.dumps(classes, indent=1))

    def _follow(self, process: subprocess.Popen[str]) -> None:
        lines: deque[str] = deque(maxlen=20)
        with process:
            for line in process.stdout or ():  # a bar's every state is a line, as \r ends one
                if bar := BAR.search(line):
                    self.stage = bar["stage"] + (
                        f": {int(bar['count']):,} rows" if bar["count"] else ""
                    )
                    self.fraction = int(bar["percent"]) / 100 if bar["percent"] else None
                elif line.strip():
                    lines.append(line.strip())
        if process.returncode < 0:
            self.outcome = "Stopped before the end. Nothing was replaced."
        elif process.returncode:
            self.outcome = next((x for x in lines if x.startswith("Error")), "\n".join(lines))
        elif self.running == "train":
            self._predictor = None
            self.predictions.unlink(missing_ok=True)  # they were an earlier model's
        self.running = None
