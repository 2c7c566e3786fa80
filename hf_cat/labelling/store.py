"""A person's answers and classes, in SQLite. A method returns only once its change is on disk."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from hf_cat.data.named_classes import NamedClass
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError

FORMAT_VERSION = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE classes (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,  -- JSON, since a name may be a number
    description TEXT NOT NULL,
    examples TEXT NOT NULL,  -- JSON
    merged_into INTEGER REFERENCES classes
);
-- Every name that a class has had, so that the file and --labels may go on using the first.
CREATE TABLE spellings (key TEXT PRIMARY KEY, class INTEGER NOT NULL REFERENCES classes);
-- A log, in which a text's last line counts. By text, so rows may be added or reordered.
CREATE TABLE answers (
    id INTEGER PRIMARY KEY,
    action TEXT NOT NULL,  -- the lines of one action are undone together
    text TEXT NOT NULL,
    classes TEXT NOT NULL,  -- JSON: a list of ids, or null for no answer
    picked TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE estimates (labels INTEGER PRIMARY KEY, value REAL, low REAL, high REAL, is_fair INT);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class NotSaved(CatError):
    pass


class Answer(NamedTuple):
    classes: tuple[int, ...] | None  # None if the row was skipped, or its label taken away
    picked: str  # how the row came before a person


class Estimate(NamedTuple):
    labels: int
    value: float
    low: float
    high: float


class Store:
    """For one thread at a time, in the one process that holds the file's lock."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self.db = sqlite3.connect(path, timeout=0, check_same_thread=False)
            self.db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = EXTRA; BEGIN EXCLUSIVE; END;"
            )
            if not (version := self.db.execute("PRAGMA user_version").fetchone()[0]):
                self.db.executescript(SCHEMA)
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", None) == "SQLITE_BUSY":
                raise CatError(f"Another `hf-cat label` is using {path}. Stop it first.") from error
            raise CatError(f"Cannot open the answers in {path}: {error}.") from error
        if version > FORMAT_VERSION:
            self.close()
            raise CatError(f"{path} has the newer format version {version}. Upgrade hf_cat.")

    def close(self) -> None:
        self.db.close()

    def classes(self) -> dict[int, NamedClass]:
        rows = self.db.execute(
            "SELECT id, name, description, examples FROM classes WHERE merged_into IS NULL"
        )
        return {i: NamedClass(json.loads(x), text, tuple(json.loads(y))) for i, x, text, y in rows}

    def spellings(self) -> dict[str, int]:
        return dict(self.db.execute("SELECT key, class FROM spellings"))

    def save_class(self, one: NamedClass, number: int | None = None) -> int:
        values = number, json.dumps(one.name), one.description, json.dumps(one.examples)
        with self._saving():
            cursor = self.db.execute("REPLACE INTO classes VALUES (?, ?, ?, ?, NULL)", values)
            spelling = class_key(one.name), cursor.lastrowid
            self.db.execute("INSERT OR IGNORE INTO spellings VALUES (?, ?)", spelling)
        return int(cursor.lastrowid or 0)

    def merge(self, number: int, into: int) -> None:
        with self._saving():
            self.db.execute(
                "UPDATE classes SET merged_into = ? WHERE ? IN (id, merged_into)", (into, number)
            )
            self.db.execute("UPDATE spellings SET class = ? WHERE class = ?", (into, number))

    def answers(self) -> dict[str, Answer]:
        """Each text's answer, the latest last, in today's classes."""
        now = dict(self.db.execute("SELECT id, coalesce(merged_into, id) FROM classes"))
        answers = {}
        for text, saved, picked in self.db.execute(
            "SELECT text, classes, picked FROM answers "
            "WHERE id IN (SELECT max(id) FROM answers GROUP BY text) ORDER BY id"
        ):
            given = json.loads(saved)
            classes = None if given is None else tuple(sorted({now[i] for i in given}))
            answers[text] = Answer(classes, picked)
        return answers

    def add(self, answers: Mapping[str, Answer]) -> str:
        """Save answers as one action, and give its name."""
        action = token_hex(8)
        rows = [(action, text, json.dumps(x.classes), x.picked) for text, x in answers.items()]
        with self._saving():
            self.db.executemany(
                "INSERT INTO answers (action, text, classes, picked) VALUES (?, ?, ?, ?)", rows
            )
        return action

    def undo(self, action: str) -> list[str]:
        """Take an action back, and give its texts."""
        lines = "FROM answers WHERE action = ?"
        undone = [text for [text] in self.db.execute(f"SELECT text {lines}", (action,))]
        with self._saving():
            self.db.execute(f"DELETE {lines}", (action,))
        return undone

    def estimates(self) -> list[Estimate]:
        """A store may also hold figures that counted picked rows, which are never shown."""
        rows = self.db.execute("SELECT labels, value, low, high FROM estimates WHERE is_fair")
        return sorted(Estimate(*row) for row in rows)

    def set_estimate(self, labels: int, estimate: Estimate | None) -> None:
        """For this many labels. Any for more is of answers that have been taken back."""
        with self._saving():
            self.db.execute("DELETE FROM estimates WHERE labels >= ?", (labels,))
            if estimate:
                self.db.execute("INSERT INTO estimates VALUES (?, ?, ?, ?, TRUE)", estimate)

    def fact(self, name: str) -> str | None:
        return dict(self.db.execute("SELECT * FROM facts")).get(name)

    def set_fact(self, name: str, value: str) -> None:
        with self._saving():
            self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            with self.db:
                yield
        except sqlite3.Error as error:
            raise NotSaved(f"Not saved: {error}. Earlier answers are safe.") from error
