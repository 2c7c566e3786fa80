"""Which columns hold the labels. Every command decides it here.

Few values do not make a column the label. It takes a flag, training, the classes among its cells,
a name that says so, a file with no header, or a file that has nothing else beside its texts.
"""

import re
from itertools import chain
from statistics import fmean

from hf_cat.data.column import Column
from hf_cat.data.columns import STAND_IN, Columns, Names
from hf_cat.data.label_lists import are_slots, is_flag
from hf_cat.data.paths import as_flags
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import is_number, listing

_FLAG = "--label-column"
_MAX_TINY_TABLE_ROWS = 20  # too few for labels to show themselves by recurring


class LabelColumns:
    """Chooses among the columns beside the texts, and notes what a person should check."""

    def __init__(self, columns: Columns, texts: Names, options: ReadOptions) -> None:
        self._columns, self._texts, self._options = columns, texts, options
        self._table, self._trained = columns.table, columns.trained
        self._free, self._note = columns.free(set(texts)), columns.table.notes.append
        known = (*self._trained.classes, *self._trained.codes)
        self._keys = set(map(class_key, known))
        # Any column may hold a 0 or a 1, so only classes that are words point to the label.
        self._words = {class_key(x) for x in known if not (is_number(x) or is_flag(x))}

    def choose(self) -> Names:
        """The label columns, of which there may be none."""
        return self._flagged() or self._remembered() or self._inferred()

    def _flagged(self) -> Names:
        wanted = self._options.label_columns
        flagged = self._columns.flagged(wanted, _FLAG)
        if both := set(flagged) & set(self._texts):
            raise CatError(f"Column {listing(both)} cannot be both the text and the label.")
        if len(wanted) != 1 or wanted[0].isdecimal():
            return flagged
        every = _with_repeats(flagged[0], [column.name for column in self._free])
        if len(every) == 1:
            return flagged
        task = self._options.task
        if task == "multi_label" or (not task and are_slots(every, self._columns.records)):
            return every
        self._note(
            f"Labels come from {listing(flagged)} alone. To read {listing(every[1:])} too, pass "
            "--task multi_label."
        )
        return flagged

    def _remembered(self) -> Names:
        trained, taken = self._trained.labels, {*self._texts, *self._columns.predicted}
        # Each export repeats a name as often as its fullest row needs.
        if len(trained) > 1 and _with_repeats(trained[0], list(trained)) == trained:
            first = self._columns.remembered(trained[:1], _FLAG, taken)
            return _with_repeats(first[0], self._table.columns) if first else ()
        return self._columns.remembered(trained, _FLAG, taken)

    def _inferred(self) -> Names:
        predicted = self._columns.predicted
        if predicted and not (names.PICKED in predicted or names.answer_columns(predicted)):
            written = f"{listing(predicted)} look like the output of predict"
            self._note(f"{written}, so only {_FLAG} makes them labels.")
        if familiar := self._with_known_classes():
            found = self._candidates(familiar)
        elif self._trained.are_named:
            found = self._candidates(list(filter(self._may_hold_named_classes, self._free)))
        else:
            found = self._candidates(self._free)
            found = found if any(map(self._has_evidence, found)) else []
        if not found:
            self._note_unread()
            return ()
        if len(found) > 1:
            choices = listing(chain(*found), 30)
            advice = f"Choose with {_FLAG}; repeat it for labels in several columns."
            raise self._columns.error(f"could have its labels in {choices}", advice)
        self._check_choice(found[0], has_classes=bool(familiar))
        return found[0]

    def _candidates(self, free: list[Column]) -> list[Names]:
        """Each way to read the labels: one column, a column for each label, or numbered slots."""
        records = self._columns.records
        usable = [c for c in free if c.has_content]
        flags = {c.name: c for c in usable if c.has_flags}
        fitting = [c for c in usable if c.could_be_label]
        is_sure = len(free) == 1 and (self._trained.task or self._keys or free[0].is_unnamed)
        if is_sure or len(records) <= _MAX_TINY_TABLE_ROWS:
            fitting = fitting or [c for c in usable if c.is_categorical or not c.is_prose]
        for rank in names.LABELS_BY_RANK:
            named = [c for c in free if c.stem in rank and (c.cells or c.key not in names.HINTS)]
            named = [c for c in named if c.cells] or named
            is_label = {c.key for c in named} & {"label", "labels"}
            # Among several 0/1 columns, "sentiment" is just one more label.
            if named and (is_label or len(flags) < 2 or any(c.name not in flags for c in named)):
                decides = any(c.cells and c.stem not in names.HINTS for c in named) or is_label
                others = [c for c in fitting if c.stem not in rank and not decides]
                fitting = named + [c for c in others if c.is_categorical or not c.is_numeric]
                break
        else:
            if declared := [c for c in free if c.name in self._table.class_names]:
                fitting = declared
            elif len(flags) > 1 and (
                self._options.task == "multi_label" or all(c.name in flags for c in fitting)
            ):
                return [tuple(flags)]
        found = tuple(column.name for column in fitting)
        is_numbered = len({column.stem for column in fitting}) == 1
        return [found] if is_numbered and are_slots(found, records) else list(zip(found))

    def _has_evidence(self, candidate: Names) -> bool:
        """Whether more than the look of their cells says that these columns are the labels."""
        if len(candidate) > 1 and self._options.task == "multi_label":
            return True
        return self._are_alone(candidate) or any(
            names.says_label(name)
            or name in self._table.class_names
            or self._columns.all[name].is_unnamed
            or self._is_in_sheet(name)
            or class_key(name) in self._keys
            for name in candidate
        )

    def _are_alone(self, candidate: Names) -> bool:
        """Whether the file was cut down to its texts and these, as a raw export is not."""
        rest = [c for c in self._free if c.name not in candidate and not c.is_prose]
        rest = [c for c in rest if c.cells or not c.is_unnamed]  # as a trailing comma makes
        # A form has the time of each answer in place of an id.
        are_keys = all(c.is_id for c in rest) or (len(rest) == 1 and rest[0].has_dates)
        return are_keys and not all(map(names.is_metadata, candidate))

    def _is_in_sheet(self, name: str) -> bool:
        """Whether this is the column that `suggest` or `label` left for the labels."""
        return names.PICKED in self._columns.all and name == self._table.columns[-1]

    def _with_known_classes(self) -> list[Column]:
        def fraction(column: Column) -> float:
            texts = self._table.class_names.get(column.name, column.texts)
            pieces = ([text, *re.split(r"""[][|;,#'"\n]""", text)] for text in texts)
            return fmean([not self._words.isdisjoint(map(class_key, x)) for x in pieces] or [0])

        found = {c: fraction(c) for c in self._free if self._words and c.length < 200}
        best = max(found.values(), default=0)
        return [column for column in found if found[column] > best / 2]

    def _may_hold_named_classes(self, column: Column) -> bool:
        """Though none of them is among its cells as a word."""
        return (
            column.key in ("label", "labels")
            or self._is_in_sheet(column.name)
            or class_key(column.name) in self._words
            or (names.is_class_column(column.name) and not self._words)
            or self._holds_codes(column)
        )

    def _holds_codes(self, column: Column) -> bool:
        """Whether its cells stand for the classes, so that to pass over it would lose labels."""
        values = {class_key(x) for text in column.texts for x in re.findall(r"[\w.]+", text)}
        if not values or column.is_id or names.is_quantity(column.name):
            return False
        places = set(map(str, range(len(self._trained.classes) + 1)))
        fits = values <= self._keys or values <= places
        if names.says_label(column.name) or column.is_unnamed:
            return fits or (column.is_numeric and column.could_be_label and column.has_repeats)
        return fits and self._are_alone((column.name,)) and not self._trained.labels

    def _note_unread(self) -> None:
        """Name what may be the labels, so that no file is unlabelled in silence."""
        free = [*self._free, *self._columns.nested]
        fitting = [
            c
            for c in free
            if c.cells and c.has_content and (c.could_be_label or c.is_categorical)
            if c.name not in self._texts
        ]
        if not fitting:
            return
        unread = listing(column.name for column in fitting)
        flags = as_flags(_FLAG, [c.name for c in sorted(fitting, key=Column.label_rank)])
        if self._trained.are_named:
            problem = f"None of the named classes is in {unread}, so no labels are read there"
        else:
            problem = f"The labels could be in {unread}, but nothing in the file says so"
        self._note(f"{problem}. To read a column as labels, pass {flags}.")

    def _check_choice(self, chosen: Names, *, has_classes: bool) -> None:
        others = [
            c.name
            for c in self._free
            if c.is_barely_filled or not c.cells or (c.has_content and not c.is_prose)
            if len(chosen) == 1 and c.name not in chosen
        ]
        first = self._columns.all[chosen[0]]
        is_named = any(map(names.is_label, chosen))
        has_classes |= not self._words.isdisjoint(map(class_key, chosen))
        has_classes |= bool(self._trained.codes) and self._holds_codes(first)
        if trained := self._trained.labels:
            if not has_classes and (self._words or (others and not is_named)):
                raise self._columns.lacks(trained, _FLAG)
            self._note(STAND_IN.format(listing(chosen), listing(trained)))
        elif others and first.key != "label":
            self._note(f"Labels come from {listing(chosen)}, not {listing(others)}; see {_FLAG}.")
        elif self._are_alone(chosen) and not (is_named or has_classes or first.is_unnamed):
            self._note(f"Labels come from {listing(chosen)}, as no other column could hold them.")


def _with_repeats(name: str, columns: list[str]) -> Names:
    """A column and the others of its name, which the reader or pandas has numbered."""
    repeat = re.compile(re.escape(name) + r"[_.]\d+")
    return (name, *filter(repeat.fullmatch, columns))
