"""A person's answers and classes: what is in the store, held in memory for quick reading."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from threading import RLock

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Label, LabelledTexts, SourceRow, Target
from hf_cat.data.named_classes import NamedClass, check_classes
from hf_cat.data.provenance import FAIR_SELECTIONS, Provenance, Selection
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files.table import whole_characters
from hf_cat.labelling.files import Files
from hf_cat.labelling.keys import assign_keys
from hf_cat.labelling.store import Answer, Mark, Store
from hf_cat.tasks import Task

SKIPPED = "skipped"
Classes = tuple[int, ...]


class Project:
    """Texts go by their place in `texts`, and classes by their number in the store.

    Its dicts and sets are replaced and never changed, so other threads may read them unlocked.
    """

    def __init__(self, files: Files, store: Store, task: Task | None) -> None:
        self.files, self.texts, self.place = files, files.texts, files.place
        self.store, self.lock = store, RLock()
        self.version = 0  # rises with every change
        self.last_retraction = 0  # the version at which an answer last went or changed
        self.answers: dict[int, Answer] = {}  # a person's, given here or in a file
        self.conflicts: dict[int, list[Classes]] = {}  # the labels of a text that repeats
        self.task = self._settled_task(task)
        given = files.classes or list(map(NamedClass, files.file_classes))
        for one in given:
            self._take_class(one)
        self._take_replacements(given)
        store.keep_rows(files.records_of(store.answers()))
        self.marks = store.marks()
        self._reload()

    def answer(
        self, action: str, answers: Mapping[int, Answer], seen: Mapping[int, Classes | None]
    ) -> int:
        """Save answers under a name by which they can be undone, and count them.

        A row is left alone if its classes are no longer those that were `seen`, as in another tab.
        An action that comes again, since its reply was lost, replaces itself.
        """
        with self.lock:
            for row, answer in answers.items():
                self._checked(row, answer)  # before anything is taken back
            self.undo(action)
            now = self.labelled()
            checked = {
                row: self._checked(row, answer)
                for row, answer in answers.items()
                if now.get(row) == seen.get(row)
            }
            by_text = {self.texts[row]: one for row, one in checked.items()}
            self.store.add(action, by_text, self.files.records_of(by_text))
            self.answers = {k: x for k, x in self.answers.items() if k not in checked} | checked
            self._set_reopened({k: x for k, x in self.reopened.items() if k not in checked})
            self.conflicts = {k: x for k, x in self.conflicts.items() if k not in checked}
            self.version += 1
            if now.keys() & checked.keys():
                self.last_retraction = self.version
            return len(checked)

    def undo(self, action: str) -> dict[int, Answer]:
        """What it took back, which is nothing of a row that has been answered again since."""
        with self.lock:
            if undone := self.store.undo(action):
                self._reload()
            return {self.place[text]: answer for text, answer in undone.items()}

    def mark(self, kind: Mark, rows: Iterable[int], *, is_on: bool = True) -> None:
        with self.lock:
            self.store.mark(kind, [self.texts[self.checked_row(x)] for x in rows], is_on=is_on)
            self.marks = self.store.marks()

    def is_marked(self, kind: Mark, row: int) -> bool:
        return (kind, self.texts[row]) in self.marks

    def save_class(self, name: str, description: str, number: int | None = None) -> int:
        """Add a class, or rename and describe one."""
        with self.lock:
            old, name = NamedClass("") if number is None else self._class(number), _tidy(name)
            kept = old.name if str(old.name) == name else name  # a number stays one
            new = replace(old, name=kept, description=whole_characters(description).strip())
            self._check_is_new([new], besides=number)
            number = self.store.save_class(new, number)
            self._reload(retracts=False)
            return number

    def add_groups(self, groups: Iterable[tuple[str, Sequence[str]]], split: int | None) -> None:
        """Classes from names with model-labelled examples. Those that share a name are one.

        :param split: The class that they replace, whose texts are then asked about again.
        """
        parts: dict[str, NamedClass] = {}
        for name, examples in groups:
            first = parts.setdefault(class_key(name), NamedClass(_tidy(name)))
            every = (*first.examples, *map(whole_characters, examples))
            parts[class_key(name)] = replace(first, examples=every, model_labelled=frozenset(every))
        with self.lock:
            if split is not None and self._class(split) and len(parts) < 2:
                raise CatError("A split needs two classes or more, with different names.")
            self._check_is_new(list(parts.values()), besides=split)
            self.store.replace_class(split, parts.values(), "split")
            self._reload(retracts=split is not None)

    def delete_class(self, number: int) -> None:
        with self.lock:
            self._class(number)
            self.store.replace_class(number, (), "deleted")
            self._reload()

    def merge(self, number: int, into: int) -> None:
        with self.lock:
            if self._class(number) is self._class(into):
                raise CatError("Choose another class to merge into.")
            self.store.merge(number, into)
            self._reload()

    def labelled(self) -> dict[int, Classes]:
        """By a person."""
        return {row: x.classes for row, x in self.answers.items() if x.classes is not None}

    def counts(self) -> Counter[int]:
        return Counter(number for classes in self.labelled().values() for number in classes)

    def is_open(self, row: int) -> bool:
        """Whether the row may still be asked about."""
        answer = self.answers.get(row)
        return answer is None or (answer.classes is None and answer.picked != SKIPPED)

    def provenance(self, place: int) -> Provenance:
        """Of a person's label."""
        text, picked = self.texts[place], self.answers[place].picked
        in_file = self.files.by_person.get(text)
        weight = in_file[-1].provenance.weight if in_file else 1
        # A skipped row was picked twice over, and people correct a model where it looks wrong.
        is_picked = picked == SKIPPED or (not (picked or in_file) and text in self.files.by_model)
        if is_picked or (picked in FAIR_SELECTIONS and self.awaits_fair_rows):
            picked = Selection.IN_REVIEW
        return Provenance(selection=Selection(picked), weight=weight)

    def corpus(self, unlabelled: Sequence[str]) -> Corpus:
        with self.lock:
            own = self.labelled()
            labelled = own | {k: x for k, x in self.model_labels.items() if k not in own}
            provenance = [
                self.provenance(x) if x in own else self.files.by_model[self.texts[x]].provenance
                for x in labelled
            ]
            rows = LabelledTexts(
                [self.texts[place] for place in labelled],
                list(map(self.label, labelled.values())),
                self.task,
                list(labelled),
                provenance=provenance,
            )
            others = [text for text in unlabelled if self.place[text] not in labelled]
            data = Corpus(rows, unlabelled=others, classes=list(self.classes.values()))
            return data.with_learnable_classes()

    def fingerprint(self) -> str:
        """The same for as long as training would learn the same."""
        with self.lock:
            labels = sorted((self.texts[row], x) for row, x in self.labelled().items())
            classes = [(i, x.name, x.description, x.examples) for i, x in self.classes.items()]
        facts = labels, classes, self.files.digest
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def label(self, classes: Classes) -> Target:
        labels: list[Label] = [self.classes[number].name for number in classes]
        return labels if self.task == "multi_label" else labels[0]

    def classes_of(self, row: SourceRow) -> Classes | None:
        """A file's label in today's classes. None if its class has been removed."""
        return self._standing(self._numbers(row))

    def checked_row(self, row: int) -> int:
        if not 0 <= row < len(self.texts):
            raise CatError("There is no such row.")
        return row

    def _take_class(self, given: NamedClass) -> None:
        """A class of the file or of `--labels`, whose description counts if it has changed."""
        number = self.store.spellings().get(class_key(given.name))
        fact = f"given {class_key(given.name)}"
        details = json.dumps([given.description, given.examples])
        if number is None:
            self.store.save_class(given)
        if (given.description or given.examples) and self.store.fact(fact) != details:
            if number is not None and (kept := self.store.classes().get(number)):
                self.store.save_class(replace(given, name=kept.name), number)
            self.store.set_fact(fact, details)

    def _take_replacements(self, given: Sequence[NamedClass]) -> None:
        """What `--labels` says of earlier classes holds for the answers in the store too."""
        store = self.store
        for one in given:
            for old in (*one.replaces, *one.split_from):
                number, into = (store.spellings().get(class_key(x)) for x in (old, one.name))
                if not (
                    number and into and number != into and {number, into} <= set(store.classes())
                ):
                    continue
                if old in one.replaces:
                    store.merge(number, into)
                else:
                    store.replace_class(number, (), "split")

    def _settled_task(self, asked: Task | None) -> Task:
        if self.store.fact("task") == "multi_label" or asked == "multi_label":
            self.store.set_fact("task", "multi_label")  # for good: rows may now have several
            return "multi_label"
        return "classification"

    def _reload(self, *, retracts: bool = True) -> None:
        store, files = self.store, self.files
        self.classes, self._spellings = store.classes(), store.spellings()
        self._removals = store.removals()
        here = {self.place[text]: answer for text, answer in store.answers().items()}
        in_file = {self.place[x]: rows for x, rows in files.by_person.items()}
        in_file = {place: rows for place, rows in in_file.items() if place not in here}
        given = {
            place: Answer(self._numbers(rows[-1]), rows[-1].provenance.selection)
            for place, rows in in_file.items()
        } | here
        answers, reopened = {}, {}
        for place, (classes, picked) in given.items():
            if classes is not None and (classes := self._standing(classes)) is None:
                reopened[place] = picked
            else:
                answers[place] = Answer(classes, picked)
        self.answers = answers
        self._set_reopened(reopened)
        variants = {x: self._variants(rows) for x, rows in in_file.items() if len(rows) > 1}
        self.conflicts = {place: own for place, own in variants.items() if len(own) > 1}
        by_model = {self.place[text]: self.classes_of(row) for text, row in files.by_model.items()}
        self.model_labels = {place: x for place, x in by_model.items() if x is not None}
        self._settle_keys()
        self.version += 1
        if retracts:
            self.last_retraction = self.version

    def _set_reopened(self, reopened: dict[int, str]) -> None:
        """The rows of a removed class. Until they have new answers, the rest are no fair sample."""
        self.reopened = reopened
        self.awaits_fair_rows = any(picked in FAIR_SELECTIONS for picked in reopened.values())

    def _variants(self, repeats: list[SourceRow]) -> list[Classes]:
        return sorted({x for x in map(self.classes_of, repeats) if x is not None})

    def _settle_keys(self) -> None:
        earlier = dict(json.loads(self.store.fact("keys") or "[]"))
        self.keys = assign_keys(self.classes, earlier)
        if self.keys and self.keys != earlier:
            self.store.set_fact("keys", json.dumps(list(self.keys.items())))

    def _numbers(self, row: SourceRow) -> Classes:
        labels = row.label if isinstance(row.label, list) else [row.label]
        return tuple(sorted({self._spellings[class_key(label)] for label in labels}))

    def _standing(self, classes: Classes) -> Classes | None:
        """A row with several labels only loses one that was deleted."""
        removals = {self._removals[number] for number in classes if number in self._removals}
        if removals and (self.task != "multi_label" or "split" in removals):
            return None
        return tuple(number for number in classes if number not in self._removals)

    def _class(self, number: int) -> NamedClass:
        if number not in self.classes:
            raise CatError("That class has been merged, split or deleted. Choose again.")
        return self.classes[number]

    def _check_is_new(self, new: Sequence[NamedClass], besides: int | None) -> None:
        others = [one for number, one in self.classes.items() if number != besides]
        for count, one in enumerate(new, 1):
            try:
                check_classes([*others, *new[:count]])
            except CatError:
                raise CatError(f"There is a class like {one.name!r} already.") from None

    def _checked(self, row: int, answer: Answer) -> Answer:
        earlier = self.answers.get(self.checked_row(row))
        if answer.classes is None:
            return answer
        classes = tuple(sorted(set(answer.classes)))
        for number in classes:
            self._class(number)
        if self.task == "classification" and len(classes) != 1:
            raise CatError("A row takes one class.")
        # Neither a correction nor asking again changes how the row was picked.
        if earlier and earlier.classes is not None:
            return Answer(classes, earlier.picked)
        return Answer(classes, self.reopened.get(row, answer.picked))


def _tidy(name: str) -> str:
    if not (name := whole_characters(" ".join(name.split()))):
        raise CatError("A class needs a name.")
    return name
