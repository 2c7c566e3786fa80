"""A file's texts with their answers: what is in the store, held in memory for quick reading."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import RLock

from hf_cat.data.collection import Collection
from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label, LabelledTexts, SourceRow
from hf_cat.data.named_classes import NamedClass, check_classes
from hf_cat.data.provenance import LabelSource, Provenance, Selection, provenance_columns
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files.inputs import Inputs
from hf_cat.files.table import Record, whole_characters
from hf_cat.files.write import Origin, write_rows
from hf_cat.labelling.store import Answer, Store
from hf_cat.tasks import Task

SKIPPED = "skipped"
Classes = tuple[int, ...] | None


class Project:
    """Texts go by their place in `texts`, and classes by their number in the store."""

    def __init__(
        self, collection: Collection, store: Store, task: Task | None, inputs: Inputs = ()
    ) -> None:
        self.origin = Origin(inputs, collection.schema)
        self.store, self.lock = store, RLock()
        self.answers: dict[int, Answer] = {}
        self._answered_here: set[int] = set()  # and not only in the file
        self.version = 0  # rises with every change
        train = collection.splits.train
        self.text_columns = train.reading.text_columns
        self.columns, self.label_column = collection.sheet_columns
        self.task = self._settled_task(task or (train.task if train else None))

        self._source = list(collection.splits.rows)
        # A text that has left the file keeps its answer.
        lost = store.answers().keys() - {row.input for row in self._source}
        self._source += [SourceRow(0, {self.text_columns[0]: x}, x, None) for x in sorted(lost)]
        first: dict[str, SourceRow] = {}
        for row in self._source:
            first.setdefault(str(row.input), row)
        self.texts, self.rows = list(first), list(first.values())
        self.place = {text: place for place, text in enumerate(self.texts)}
        self._labelled_in_file = {
            self.place[str(row.input)]: row for row in self._source if row.label is not None
        }
        for one in collection.classes or map(NamedClass, train.class_counts):
            self._take_class(one)
        self._reload()

    def answer(self, answers: Mapping[int, Answer], seen: Mapping[int, Classes]) -> tuple[str, int]:
        """Save answers, and give the name under which they can be undone, and their number.

        A row is left alone if its classes are no longer those that were `seen`, as in another tab.
        """
        with self.lock:
            now = self.labelled()
            checked = {
                row: self._checked(row, answer)
                for row, answer in answers.items()
                if now.get(row) == seen.get(row)
            }
            action = self.store.add({self.texts[row]: one for row, one in checked.items()})
            self.answers = {k: x for k, x in self.answers.items() if k not in checked} | checked
            self._answered_here.update(checked)
            self.version += 1
            return action, len(checked)

    def undo(self, action: str) -> list[int]:
        with self.lock:
            undone = self.store.undo(action)
            self._reload()
            return [self.place[text] for text in undone]

    def save_class(self, name: str, description: str, number: int | None = None) -> int:
        """Add a class, or rename and describe one."""
        if not (name := whole_characters(" ".join(name.split()))):
            raise CatError("A class needs a name.")
        with self.lock:
            old = NamedClass(name) if number is None else self._class(number)
            kept = old.name if str(old.name) == name else name  # a number stays one
            new = replace(old, name=kept, description=whole_characters(description).strip())
            others = [one for other, one in self.classes.items() if other != number]
            try:
                check_classes([*others, new])
            except CatError:
                raise CatError(f"There is a class like {name!r} already. Merge them.") from None
            number = self.store.save_class(new, number)
            self._reload()
            return number

    def merge(self, number: int, into: int) -> None:
        with self.lock:
            if self._class(number) is self._class(into):
                raise CatError("Choose another class to merge into.")
            self.store.merge(number, into)
            self._reload()

    def labelled(self) -> dict[int, tuple[int, ...]]:
        return {row: x.classes for row, x in self.answers.items() if x.classes is not None}

    def counts(self) -> Counter[int]:
        return Counter(number for classes in self.labelled().values() for number in classes)

    def is_open(self, row: int) -> bool:
        """Whether the row may still be asked about."""
        answer = self.answers.get(row)
        return answer is None or (answer.classes is None and answer.picked != SKIPPED)

    def corpus(self, unlabelled: Sequence[str]) -> Corpus:
        with self.lock:
            labelled = self.labelled()
            rows = LabelledTexts(
                [self.texts[place] for place in labelled],
                list(map(self._label, labelled.values())),
                self.task,
                list(labelled),
                provenance=list(map(self._provenance, labelled)),
            )
            others = [text for text in unlabelled if self.place[text] not in labelled]
            return Corpus(rows, unlabelled=others, classes=list(self.classes.values()))

    def records(self, *, labelled_only: bool) -> tuple[list[str], list[Record]]:
        """The user's rows with a person's labels, and never the model's."""
        records: list[Record] = []
        given: list[Provenance] = []
        blank = dict.fromkeys([*Provenance().cells, self.label_column])
        with self.lock:
            labelled = self.labelled()
            for row in self._source:
                if (place := self.place[str(row.input)]) not in labelled:
                    if not labelled_only:
                        records.append(blank | self._own_cells(row))
                    continue
                classes, provenance = labelled[place], self._provenance(place)
                if row.label is not None and place not in self._answered_here:
                    classes, provenance = self._from_file(row), row.provenance  # repeats may differ
                given.append(provenance)
                label = {self.label_column: self._label(classes)}
                records.append(provenance.cells | label | self._own_cells(row))
        columns = [*self.columns, *provenance_columns(given), self.label_column]
        return list(dict.fromkeys(columns)), records

    def _own_cells(self, row: SourceRow) -> Record:
        return {name: row.record[name] for name in self.columns if name in row.record}

    def _provenance(self, place: int) -> Provenance:
        row = self._labelled_in_file.get(place)
        if row and place not in self._answered_here:
            return row.provenance
        if row and row.provenance.source != LabelSource.PERSON:  # people correct what looks wrong
            return Provenance(selection=Selection.IN_REVIEW)
        picked = self.answers[place].picked
        # A skipped row that is labelled later has been picked twice over.
        selection = Selection.IN_REVIEW if picked == SKIPPED else Selection(picked)
        return Provenance(selection=selection, weight=row.provenance.weight if row else 1)

    def write(self, path: Path, *, labelled_only: bool) -> None:
        write_rows(path, *self.records(labelled_only=labelled_only), origin=self.origin)

    def _take_class(self, given: NamedClass) -> None:
        """A class of the file or of `--labels`, whose description counts if it has changed."""
        number = self.store.spellings().get(class_key(given.name))
        fact = f"given {class_key(given.name)}"
        details = json.dumps([given.description, given.examples])
        if number is None:
            self.store.save_class(given)
        if (given.description or given.examples) and self.store.fact(fact) != details:
            if number is not None:
                name = self.store.classes()[number].name
                self.store.save_class(replace(given, name=name), number)
            self.store.set_fact(fact, details)

    def _settled_task(self, asked: Task | None) -> Task:
        if self.store.fact("task") == "multi_label" or asked == "multi_label":
            self.store.set_fact("task", "multi_label")  # for good: rows may now have several
            return "multi_label"
        return "classification"

    def _reload(self) -> None:
        self.classes, self._spellings = self.store.classes(), self.store.spellings()
        here = {self.place[text]: answer for text, answer in self.store.answers().items()}
        in_file = {
            place: Answer(self._from_file(row), row.provenance.selection)
            for place, row in self._labelled_in_file.items()
            if place not in here
        }
        # Replaced and never changed in place, so that other threads may read it without the lock.
        self.answers, self._answered_here = in_file | here, set(here)
        self.version += 1

    def _from_file(self, row: SourceRow) -> tuple[int, ...]:
        labels = row.label if isinstance(row.label, list) else [row.label]
        return tuple(sorted({self._spellings[class_key(label)] for label in labels}))

    def _label(self, classes: tuple[int, ...]) -> Label | list[Label]:
        labels = [self.classes[number].name for number in classes]
        return labels if self.task == "multi_label" else labels[0]

    def _class(self, number: int) -> NamedClass:
        if number not in self.classes:
            raise CatError("That class is gone: it was merged into another. Choose again.")
        return self.classes[number]

    def _checked(self, row: int, answer: Answer) -> Answer:
        earlier = self.answers.get(row)
        if not 0 <= row < len(self.texts):
            raise CatError("There is no such row.")
        if answer.classes is None:
            return answer
        classes = tuple(sorted(set(answer.classes)))
        for number in classes:
            self._class(number)
        if self.task == "classification" and len(classes) != 1:
            raise CatError("A row takes one class. Start with --task multi_label to allow several.")
        # A correction does not change how the row was picked.
        is_correction = earlier is not None and earlier.classes is not None
        return Answer(classes, earlier.picked if earlier and is_correction else answer.picked)
