"""Which columns hold the text and the label: by flag, as in training, by name, or by content."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean

from hf_cat.data.column import Column
from hf_cat.data.label_lists import are_slots, is_flag
from hf_cat.data.labelled import TrainedColumns
from hf_cat.data.paths import leaves
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Table, is_blank, is_number, listing
from hf_cat.tasks import Task

Names = tuple[str, ...]
_MAX_TINY_TABLE_ROWS = 20  # too few for labels to show themselves by recurring
_STAND_IN = "{} is read for {}, which training used."
_CHOOSE_LABEL = "Choose with --label-column; repeat it for labels in several columns."


class Columns:
    """Chooses among the columns of a table, and adds to its notes what a person should check."""

    def __init__(self, table: Table, records: list[Record], trained: TrainedColumns) -> None:
        filled: dict[str, list[Cell]] = {name: [] for name in table.columns}
        for record in records:
            for name, cell in record.items():
                if name in filled and not is_blank(cell) and cell != []:
                    filled[name].append(cell)
        self.all = {name: Column(name, filled[name], len(records), len(filled)) for name in filled}
        self._aliases = {str(number): name for number, name in enumerate(self.all, 1)}
        self._aliases |= {column.key: column.name for column in reversed(self.all.values())}
        # Any column may hold a 0 or a 1, so only classes that are words point to the label.
        self._words = {class_key(x) for x in trained.classes if not (is_number(x) or is_flag(x))}
        self._predicted = names.predicted(table.columns)
        # Where there was no header, a column's place is all that is known, and it may have moved.
        placed = [self.all.get(name) for name in trained.texts if names.is_made_up(name)]
        has_moved = any(c.is_id for c in self.all.values() if placed and c.name in trained.labels)
        if has_moved or not all(column and column.is_prose for column in placed):
            trained = replace(trained, texts=(), labels=())
        self._table, self._records, self._trained = table, records, trained
        self._note = table.notes.append

    def texts(self, options: ReadOptions) -> tuple[Names, str | None]:
        """The columns to join as the text, and that of the pair's second text."""
        trained, pairs = self._trained.texts, self._trained.pairs
        if options.pair_column and pairs is False:
            raise CatError("This model reads one text a row, so leave out --pair-column.")
        joined, second = (trained[:-1], trained[-1:]) if pairs else (trained, ())
        texts = self._flagged(options.text_columns, "--text-column")
        pair = self._flagged([options.pair_column] if options.pair_column else [], "--pair-column")
        labels = tuple(filter(None, map(self._find, options.label_columns)))
        texts = texts or self._remembered(joined, "--text-column", {*pair, *labels})
        pair = pair or self._remembered(second, "--pair-column", {*texts, *labels})
        if texts and (pair or not pairs):
            return texts, next(iter(pair), None)

        free = self._free({*texts, *pair, *labels, *self._trained.labels})
        if not (texts or pair or pairs is False) and (named := self._named_pair(free)):
            texts, pair = named[:1], named[1:]
        elif pairs and not pair:
            prose = tuple(column.name for column in free if column.is_prose)
            if len(prose) != (1 if texts else 2):
                raise self.error("needs two texts a row", "Pass --text-column and --pair-column.")
            texts, pair = texts or prose[:1], prose[-1:]
        else:
            texts = (self._text(free, has_labels=bool(labels)),)
        if len(joined) > 1 and len(texts) == 1 and texts[0].lower() not in ("text", "column_1"):
            raise self._lacks(joined, "--text-column")
        if trained:
            self._note(_STAND_IN.format(listing(texts + pair), listing(trained)))
        return texts, next(iter(pair), None)

    def labels(self, options: ReadOptions, texts: Names) -> Names:
        """The label columns, of which there may be none."""
        if flagged := self._flagged(options.label_columns, "--label-column"):
            if both := set(flagged) & set(texts):
                raise CatError(f"Column {listing(both)} cannot be both the text and the label.")
            return flagged
        trained = self._trained.labels
        if remembered := self._remembered(trained, "--label-column", {*texts, *self._predicted}):
            return remembered
        if self._predicted and names.PICKED not in self._predicted:
            written = f"{listing(self._predicted)} look like the output of predict"
            self._note(f"{written}, so only --label-column makes them labels.")
        free = self._free(set(texts))
        familiar = self._with_trained_classes(free)
        if self._trained.are_named and not familiar:
            unread = [c.name for c in free if c.could_be_label and c.has_content]
            free = list(filter(self._may_hold_named_classes, free))
            if unread and not free:
                self._note(f"No class is in {listing(unread)}, so no label; see --label-column.")
        chosen, *rest = self._label_candidates(familiar or free, options.task) or [()]
        if rest:
            choices = listing(chain(chosen, *rest), 30)
            raise self.error(f"could have its labels in {choices}", _CHOOSE_LABEL)
        is_named = any(names.is_label(name) for name in chosen)
        others = [
            c.name
            for c in free
            if c.is_barely_filled or not c.cells or (c.has_content and not c.is_prose)
        ]
        others = [name for name in others if len(chosen) == 1 and name not in chosen]
        if trained and chosen:
            has_classes = familiar or not self._words.isdisjoint(map(class_key, chosen))
            if not has_classes and (self._words or (others and not is_named)):
                raise self._lacks(trained, "--label-column")
            self._note(_STAND_IN.format(listing(chosen), listing(trained)))
        elif others and names.plain(chosen[0]) != "label":
            self._note(
                f"Labels come from {listing(chosen)}, not {listing(others)}; see --label-column."
            )
        return chosen

    def ids(self, used: set[str]) -> list[str]:
        return [c.name for c in self._free(used) if c.is_id or names.is_identifier(c.name)]

    def error(self, problem: str, advice: str) -> CatError:
        paths = [path for c in self.all.values() for path in leaves(c.name, (c.cells or [""])[0])]
        columns = listing(paths, 30) or "none"
        return CatError(f"{self._table.name} {problem}. Its columns: {columns}. {advice}")

    def _find(self, name: str) -> str | None:
        return name if name in self.all else self._aliases.get(names.plain(name) or name)

    def _flagged(self, wanted: Sequence[str], flag: str) -> Names:
        if missing := [name for name in wanted if not self._find(name)]:
            raise self.error(f"has no column {listing(missing)}", f"Give {flag} one of them.")
        return tuple(dict.fromkeys(filter(None, map(self._find, wanted))))

    def _remembered(self, trained: Names, flag: str, taken: set[str]) -> Names:
        """All of these columns of training, or none: a part of them would mean something else."""
        found = {name: c for name in trained if (c := self._find(name)) and c not in taken}
        found = {name: c for name, c in found.items() if self.all[c].key == names.plain(name)}
        if found and (missing := [name for name in trained if name not in found]):
            raise self._lacks(missing, flag)
        return tuple(found.values())

    def _lacks(self, trained: Sequence[str], flag: str) -> CatError:
        advice = f"Add it, or name what to read with {flag}."
        return self.error(f"has no column {listing(trained)}, which training used", advice)

    def _free(self, taken: set[str]) -> list[Column]:
        taken = taken | set(self._predicted)
        return [column for name, column in self.all.items() if name not in taken]

    def _named_pair(self, free: list[Column]) -> Names:
        pair = names.find_pair(column.name for column in free) or ()
        # A survey numbers its questions too, and some are answered by a number or a choice.
        for column in (self.all[name] for name in pair):
            is_choice = column.key[0] == "q" and column.is_categorical and 0 < column.length < 20
            if column.is_numeric or is_choice:
                self._note(f"{listing(pair)} are not read as a pair; see --pair-column.")
                return ()
        return pair

    def _text(self, free: list[Column], *, has_labels: bool) -> str:
        is_trained = bool(self._trained.task)
        pool = [c for c in free if not names.is_label(c.name)]
        prose = [c for c in pool if c.is_prose]
        named = [c for c in pool if c.key.rstrip("2") in names.TEXT]
        exact = [c for c in named if c.key.rstrip("2") == "text"]
        varied = [c for c in named if not (c.is_categorical or c.is_numeric)]
        if varied and all(c.key in names.HEADINGS for c in varied):
            varied += [c for c in prose if c.length > max(other.length for other in varied)]
        # Short texts under an unknown name will do for training, but not in place of its columns.
        short = [c for c in pool if c.has_content and (not is_trained or names.is_made_up(c.name))]
        lone = [c for c in free if len(free) == 1 and (c.is_prose or pool) and not c.is_id]
        short = [c for c in short if names.is_made_up(c.name) or not c.has_codes]
        longest = sorted(short, key=lambda column: column.length)[-1:]
        found = [c.name for c in exact or varied or prose or named or longest or lone]
        if not found:
            raise self.error("has no text column", "Name it with --text-column.")
        if len(found) > 1:
            advice = (
                f"Pass --text-column {found[0]!r} for one, repeat --text-column to join several, "
                f"or add --pair-column {found[1]!r} for a pair."
            )
            labels = self._label_candidates(self._free(set(found)), None)
            if len(labels) > 1 and not has_labels and not is_trained:
                advice += f" Its labels could be in {listing(chain(*labels), 30)}. {_CHOOSE_LABEL}"
            raise self.error(f"has text in {listing(found)}", advice)
        if unused := [column.name for column in prose if column.name != found[0]]:
            self._note(
                f"The text in {listing(unused)} is not used; see --text-column and --pair-column."
            )
        return found[0]

    def _label_candidates(self, free: list[Column], task: Task | None) -> list[Names]:
        """Each way to read the labels: one column, a column for each label, or numbered slots."""
        usable = [c for c in free if c.has_content]
        flags = {c.name: c for c in usable if c.has_flags}
        fitting = [c for c in usable if c.could_be_label]
        if len(free) == 1 or len(self._records) <= _MAX_TINY_TABLE_ROWS:
            fitting = fitting or [c for c in usable if c.is_categorical or not c.is_prose]
        for rank in names.LABELS_BY_RANK:
            named = [c for c in free if c.stem in rank and (c.cells or c.key not in names.HINTS)]
            named = [c for c in named if c.cells] or named
            is_label = {c.key for c in named} & {"label", "labels"}
            # Among several 0/1 columns, "sentiment" is just one more label.
            if named and (is_label or len(flags) < 2 or any(c.name not in flags for c in named)):
                decides = is_label or any(c.cells and c.stem not in names.HINTS for c in named)
                others = [c for c in fitting if c.stem not in rank and not decides]
                fitting = named + [c for c in others if c.is_categorical or not c.is_numeric]
                break
        else:
            if declared := [c for c in free if c.name in self._table.class_names]:
                fitting = declared
            elif len(flags) > 1 and (
                task == "multi_label" or all(c.name in flags for c in fitting)
            ):
                return [tuple(flags)]
        found = tuple(column.name for column in fitting)
        is_numbered = len({column.stem for column in fitting}) == 1
        return [found] if is_numbered and are_slots(found, self._records) else list(zip(found))

    def _may_hold_named_classes(self, column: Column) -> bool:
        """Though none of them is among its cells as a word."""
        is_sheets = names.PICKED in self.all and column.name == self._table.columns[-1]
        is_named = names.is_class_column(column.name) and not self._words
        is_one_class = class_key(column.name) in self._words
        return is_sheets or is_named or is_one_class or column.key in ("label", "labels")

    def _with_trained_classes(self, free: list[Column]) -> list[Column]:
        def fraction(column: Column) -> float:
            texts = self._table.class_names.get(column.name, column.texts)
            pieces = ([text, *re.split(r"""[][|;,#'"\n]""", text)] for text in texts)
            return fmean([not self._words.isdisjoint(map(class_key, x)) for x in pieces] or [0])

        found = {c: fraction(c) for c in free if self._words and c.length < 200}
        best = max(found.values(), default=0)
        return [column for column in found if found[column] > best / 2]
