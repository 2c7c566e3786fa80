"""A person's answers and classes, in SQLite. A method returns only once its change is on disk."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from hf_cat.data.named_classes import NamedClass
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files.table import Record
from hf_cat.labelling.typed_json import dump_rows, load_rows

# Each script brings a store to the next format, so a new store runs them all.
MIGRATIONS = (
    """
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
""",
    """
ALTER TABLE classes ADD model_labelled TEXT NOT NULL DEFAULT '[]';  -- JSON: some of the examples
ALTER TABLE classes ADD removal TEXT;  -- "deleted" or "split"
-- The whole rows of each answered text, which may leave the file.
CREATE TABLE rows (text TEXT PRIMARY KEY, records TEXT NOT NULL);
-- What a person has said of a text besides an answer.
CREATE TABLE marks (kind TEXT, text TEXT, PRIMARY KEY (kind, text));
CREATE INDEX answers_by_text ON answers (text);
CREATE INDEX answers_by_action ON answers (action);
""",
)
FORMAT_VERSION = len(MIGRATIONS)

Records = list[Record]
Removal = Literal["deleted", "split"]
Mark = Literal["unticked", "rejected", "not doubted", "not new"]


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
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self.db = sqlite3.connect(path, timeout=0, check_same_thread=False)
            self.db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = EXTRA; BEGIN EXCLUSIVE; END;"
            )
            [version] = self.db.execute("PRAGMA user_version").fetchone()
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                self.db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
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
            "SELECT id, name, description, examples, model_labelled FROM classes "
            "WHERE merged_into IS NULL AND removal IS NULL"
        )
        return {
            number: NamedClass(
                json.loads(name),
                description,
                tuple(json.loads(examples)),
                model_labelled=frozenset(json.loads(by_model)),
            )
            for number, name, description, examples, by_model in rows
        }

    def removals(self) -> dict[int, Removal]:
        return dict(self.db.execute("SELECT id, removal FROM classes WHERE removal NOT NULL"))

    def spellings(self) -> dict[str, int]:
        return dict(self.db.execute("SELECT key, class FROM spellings"))

    def save_class(self, one: NamedClass, number: int | None = None) -> int:
        with self._saving():
            return self._put_class(one, number)

    def replace_class(self, number: int | None, parts: Iterable[NamedClass], why: Removal) -> None:
        """Remove a class, if one is given, and add others, all or nothing."""
        with self._saving():
            self.db.execute("UPDATE classes SET removal = ? WHERE id = ?", (why, number))
            for one in parts:
                self._put_class(one, None)

    def _put_class(self, one: NamedClass, number: int | None) -> int:
        lists = json.dumps(one.examples), json.dumps(sorted(one.model_labelled))
        cursor = self.db.execute(
            "REPLACE INTO classes (id, name, description, examples, model_labelled) "
            "VALUES (?, ?, ?, ?, ?)",
            (number, json.dumps(one.name), one.description, *lists),
        )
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
        """Each text's answer, the latest last, with merged classes as what they have become."""
        return self._answers("id IN (SELECT max(id) FROM answers GROUP BY text)")

    def add(self, action: str, answers: Mapping[str, Answer], rows: Mapping[str, Records]) -> None:
        lines = [(action, text, json.dumps(x.classes), x.picked) for text, x in answers.items()]
        with self._saving():
            self.db.executemany(
                "INSERT INTO answers (action, text, classes, picked) VALUES (?, ?, ?, ?)", lines
            )
            self._put_rows(rows)

    def undo(self, action: str) -> dict[str, Answer]:
        """Take back those of an action's answers that no later one has replaced."""
        standing = (
            "action = ? AND id = (SELECT max(id) FROM answers AS x WHERE x.text = answers.text)"
        )
        if undone := self._answers(standing, action):
            with self._saving():
                self.db.execute(f"DELETE FROM answers WHERE {standing}", (action,))
        return undone

    def _answers(self, condition: str, *values: str) -> dict[str, Answer]:
        now = dict(self.db.execute("SELECT id, coalesce(merged_into, id) FROM classes"))
        answers = {}
        for text, saved, picked in self.db.execute(
            f"SELECT text, classes, picked FROM answers WHERE {condition} ORDER BY id", values
        ):
            given = json.loads(saved)
            classes = None if given is None else tuple(sorted({now[i] for i in given}))
            answers[text] = Answer(classes, picked)
        return answers

    def rows(self) -> dict[str, Records]:
        return {text: load_rows(x) for text, x in self.db.execute("SELECT * FROM rows")}

    def keep_rows(self, rows: Mapping[str, Records]) -> None:
        with self._saving():
            self._put_rows(rows)

    def _put_rows(self, rows: Mapping[str, Records]) -> None:
        lines = ((text, dump_rows(records)) for text, records in rows.items())
        self.db.executemany("REPLACE INTO rows VALUES (?, ?)", lines)

    def marks(self) -> set[tuple[Mark, str]]:
        return set(self.db.execute("SELECT kind, text FROM marks"))

    def mark(self, kind: Mark, texts: Iterable[str], *, is_on: bool) -> None:
        change = "REPLACE INTO marks VALUES" if is_on else "DELETE FROM marks WHERE (kind, text) ="
        with self._saving():
            self.db.executemany(f"{change} (?, ?)", ((kind, text) for text in texts))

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
        found = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return found and found[0]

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
