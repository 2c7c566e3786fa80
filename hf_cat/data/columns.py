"""A table's columns, and which hold the text: by flag, as in training, by name, or by content."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from hf_cat.data.column import Column
from hf_cat.data.labelled import TrainedColumns
from hf_cat.data.paths import as_flags, nested_cells
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Table, is_blank, listing

Names = tuple[str, ...]
STAND_IN = "{} is read for {}, which training used."
_NESTED_SAMPLE_ROWS = 200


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
        self.predicted = names.predicted(table.columns)
        # Where there was no header, a column's place is all that is known, and it may have moved.
        placed = [self.all.get(name) for name in trained.texts if names.is_made_up(name)]
        has_moved = any(c.is_id for c in self.all.values() if placed and c.name in trained.labels)
        if has_moved or not all(column and column.is_prose for column in placed):
            trained = replace(trained, texts=(), labels=())
        self.table, self.records, self.trained = table, records, trained
        self._note = table.notes.append

    def texts(self, options: ReadOptions) -> tuple[Names, str | None]:
        """The columns to join as the text, and that of the pair's second text."""
        trained, pairs = self.trained.texts, self.trained.pairs
        if options.pair_column and pairs is False:
            raise CatError("This model reads one text a row, so leave out --pair-column.")
        joined, second = (trained[:-1], trained[-1:]) if pairs else (trained, ())
        texts = self.flagged(options.text_columns, "--text-column")
        pair = self.flagged([options.pair_column] if options.pair_column else [], "--pair-column")
        labels = tuple(filter(None, map(self._find, options.label_columns)))
        texts = texts or self.remembered(joined, "--text-column", {*pair, *labels})
        pair = pair or self.remembered(second, "--pair-column", {*texts, *labels})
        if texts and (pair or not pairs):
            return texts, next(iter(pair), None)

        free = self.free({*texts, *pair, *labels, *self.trained.labels})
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
            raise self.lacks(joined, "--text-column")
        if trained:
            self._note(STAND_IN.format(listing(texts + pair), listing(trained)))
        return texts, next(iter(pair), None)

    def ids(self, used: set[str]) -> list[str]:
        return [c.name for c in self.free(used) if c.is_id or names.is_identifier(c.name)]

    @cached_property
    def nested(self) -> list[Column]:
        """A column for each path into the cells, for a message to offer."""
        sample = self.records[:: 1 + len(self.records) // _NESTED_SAMPLE_ROWS]
        found = nested_cells(sample).items()
        return [
            Column(path, x, len(sample), len(found)) for path, x in found if path not in self.all
        ]

    def error(self, problem: str, advice: str) -> CatError:
        paths = [column.name for column in self.nested]
        plain = [name for name, column in self.all.items() if not column.is_nested]
        columns = listing([*plain, *paths], 30) or "none"
        return CatError(f"{self.table.name} {problem}. Its columns: {columns}. {advice}")

    def _advice(self, flag: str) -> str:
        """How to name a column, with the likeliest ones first."""
        found = [c for c in (*self.all.values(), *self.nested) if c.cells and c.has_content]
        if flag == "--label-column":
            found = sorted((c for c in found if c.could_be_label), key=Column.label_rank)
        else:
            found = sorted((c for c in found if not c.has_codes), key=Column.text_rank)
        if not found:
            return f"Name one with {flag}."
        return f"Name one, as in {as_flags(flag, [column.name for column in found])}."

    def _find(self, name: str) -> str | None:
        return name if name in self.all else self._aliases.get(names.plain(name) or name)

    def flagged(self, wanted: Sequence[str], flag: str) -> Names:
        if missing := [name for name in wanted if not self._find(name)]:
            raise self.error(f"has no column {listing(missing)}", self._advice(flag))
        return tuple(dict.fromkeys(filter(None, map(self._find, wanted))))

    def remembered(self, trained: Names, flag: str, taken: set[str]) -> Names:
        """All of these columns of training, or none: a part of them would mean something else."""
        found = {name: c for name in trained if (c := self._find(name)) and c not in taken}
        found = {name: c for name, c in found.items() if self.all[c].key == names.plain(name)}
        if found and (missing := [name for name in trained if name not in found]):
            raise self.lacks(missing, flag)
        return tuple(found.values())

    def lacks(self, trained: Sequence[str], flag: str) -> CatError:
        advice = f"Add it, or name what to read with {flag}."
        return self.error(f"has no column {listing(trained)}, which training used", advice)

    def free(self, taken: set[str]) -> list[Column]:
        taken = taken | set(self.predicted)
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
        is_trained = bool(self.trained.task)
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
        # Neither an object nor a short cell beside nested prose is the text.
        is_object = len(found) == 1 and self.all[found[0]].is_nested
        is_weak = not (exact or varied or prose) and any(c.is_prose for c in self.nested)
        if not found or is_weak or is_object:
            raise self.error("has no text column", self._advice("--text-column"))
        if len(found) > 1:
            advice = (
                f"Pass --text-column {found[0]!r} for one, repeat --text-column to join several, "
                f"or add --pair-column {found[1]!r} for a pair."
            )
            labels = [c for c in self.free(set(found)) if c.has_content and c.could_be_label]
            is_named = any(
                names.is_class_column(c.name) and c.stem not in names.HINTS for c in labels
            )
            if len(labels) > 1 and not (has_labels or is_trained or is_named):
                choices = listing((c.name for c in sorted(labels, key=Column.label_rank)), 30)
                advice += f" Its labels could be in {choices}. Choose with --label-column."
            raise self.error(f"has text in {listing(found)}", advice)
        if unused := [column.name for column in prose if column.name != found[0]]:
            self._note(
                f"The text in {listing(unused)} is not used; see --text-column and --pair-column."
            )
        return found[0]
