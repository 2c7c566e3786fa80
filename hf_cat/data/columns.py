"""Which columns hold the text and the label: by flag, else by name, else by content."""

import re
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import mean
from typing import Any

from hf_cat.data.label_cells import as_flag
from hf_cat.data.labelled import Input
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.decoding import too_long
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import (
    MAX_CELL_CHARACTERS,
    SAMPLE_ROWS,
    Record,
    Table,
    is_blank,
    is_number,
    listing,
    whole_characters,
)

_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|(\d\d?\W+[^\W\d]+|[^\W\d]+\W+\d\d?)\W+\d{4})([ T,]+\d.{,25})?"
)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


@dataclass(frozen=True)
class TextColumns:
    texts: tuple[str, ...]
    pair: str | None = None

    @property
    def all(self) -> tuple[str, ...]:
        return (*self.texts, self.pair) if self.pair else self.texts

    def input(self, record: Record, source: str, row: int) -> Input:
        cells = [_as_text(record.get(column), source, row) for column in self.all]
        text = "\n".join(filter(None, cells[: len(self.texts)]))
        return (text, cells[-1]) if self.pair else text


class Columns:
    """The columns of a table, with a sample of the cells of each."""

    def __init__(self, table: Table, limit: int | None = None) -> None:
        self.table = table
        rows = [record for _, record in islice(table.rows(), limit)]
        self._cells: dict[str, list[Any]] = {}
        for column in table.columns:
            cells = [row[column] for row in rows if not is_blank(row.get(column))]
            # From end to end, since files are often sorted by label.
            self._cells[column] = cells[:: 1 + len(cells) // SAMPLE_ROWS]

    def find(self, wanted: str) -> str | None:
        columns, wanted = self.table.columns, str(wanted)
        if wanted in columns:
            return wanted
        alike = [column for column in columns if names.plain(column) == names.plain(wanted)]
        if len(alike) == 1:
            return alike[0]
        by_number = {str(number): column for number, column in enumerate(columns, 1)}
        return by_number.get(wanted)

    def has(self, options: ReadOptions) -> bool:
        return all(map(self.find, options.named_columns))

    def require(self, wanted: str, flag: str) -> str:
        if (column := self.find(wanted)) is None:
            raise self._ask(f"has no column {wanted!r}", f"Give {flag} one of them.")
        return column

    def texts(self, options: ReadOptions, *, pairs: bool | None = None) -> TextColumns:
        """The text columns. `pairs` says whether a pair is needed, where that is known."""
        texts = tuple(self.require(column, "--text-column") for column in options.text_columns)
        pair = self.require(options.pair_column, "--pair-column") if options.pair_column else None
        labels = [self.find(column) for column in options.label_columns]
        free = [column for column in self.table.columns if column not in (*texts, pair, *labels)]
        if not texts and not pair and pairs is not False and (named := names.find_pair(free)):
            return TextColumns(named[:1], named[1])
        if pairs and not pair:
            prose = [*texts, *filter(self._is_prose, free)]
            if len(prose) != 2:
                raise self._ask("needs two texts a row", "Pass --text-column and --pair-column.")
            return TextColumns((prose[0],), prose[1])
        return TextColumns(texts or (self._text(free),), pair)

    def labels(self, options: ReadOptions, texts: TextColumns) -> tuple[str, ...]:
        if options.label_columns:
            given = [self.require(column, "--label-column") for column in options.label_columns]
            if both := set(given) & set(texts.all):
                raise CatError(f"Column {listing(both)} cannot be both the text and the label.")
            return tuple(dict.fromkeys(given))
        free = [column for column in self.table.columns if column not in texts.all]
        usable = [c for c in free if self._cells[c] and not self._is_bookkeeping(c)]
        flags = [c for c in usable if all(as_flag(cell) is not None for cell in self._cells[c])]
        for rank in names.LABELS_BY_RANK:
            named = [
                c for c in free if names.plain(c) in rank and (self._cells[c] or "label" in rank)
            ]
            if named and rank is not names.QUANTITIES:
                # Among several 0/1 columns, "sentiment" is just one more label.
                if "label" in rank or len(flags) < 2 or not set(named) <= set(flags):
                    return self._only_label(named)
            elif named and not [c for c in usable if c not in named and self._is_categorical(c)]:
                return self._only_label(named)
        if declared := [column for column in free if column in self.table.class_names]:
            return self._only_label(declared)
        candidates = [c for c in usable if not self._is_prose(c)] or usable
        candidates = [c for c in candidates if self._could_be_label(c)] or candidates
        if len(flags) > 1 and (set(candidates) <= set(flags) or options.task == "multi_label"):
            return tuple(flags)
        return self._only_label(candidates)

    def _only_label(self, candidates: list[str]) -> tuple[str, ...]:
        if not candidates:
            advice = "Name it with --label-column, or pass --separator if columns ran together."
            raise self._ask("has no label column", advice)
        if len(candidates) > 1 or f"{candidates[0]}_2" in self.table.columns:
            rivals = candidates if len(candidates) > 1 else [candidates[0], f"{candidates[0]}_2"]
            advice = "Choose with --label-column; repeat it for one 0/1 column per label."
            raise self._ask(f"could have its labels in {listing(rivals)}", advice)
        return (candidates[0],)

    def _text(self, free: list[str]) -> str:
        not_labels = [c for c in free if not any(names.plain(c) in r for r in names.LABELS_BY_RANK)]
        prose = list(filter(self._is_prose, not_labels))
        named = [c for c in not_labels if names.plain(c).rstrip("2") in names.TEXT]
        exact = [c for c in named if names.plain(c).rstrip("2") == "text"]
        varied = [c for c in named if self._cells[c] and not self._is_categorical(c)]
        usable = [c for c in not_labels if self._cells[c] and not self._is_bookkeeping(c)]
        longest = sorted(usable, key=self._length)[-1:]
        lone = free if len(free) == 1 else []
        candidates = exact or varied or prose or named or longest or lone
        if not candidates:
            raise self._ask("has no text column", "Name it with --text-column.")
        if len(candidates) > 1:
            first, second = candidates[:2]
            raise self._ask(
                f"has text in {listing(candidates)}",
                f"Pass --text-column {first!r} for one, repeat --text-column to join several, "
                f"or add --pair-column {second!r} for a pair.",
            )
        if unused := [column for column in prose if column not in candidates]:
            self.table.notes.append(
                f"The text in {listing(unused)} is not used; see --text-column and --pair-column."
            )
        return candidates[0]

    def _is_prose(self, column: str) -> bool:
        texts = [cell for cell in self._cells[column] if isinstance(cell, str)]
        if not texts or self._is_bookkeeping(column) or self._is_categorical(column):
            return False
        words = (len(t.split()) + len(_UNSPACED_SCRIPT.findall(t)) / 2 for t in texts)
        return mean(words) >= 2.5

    def _is_categorical(self, column: str) -> bool:
        cells = self._cells[column]
        return len(set(map(str, cells))) <= len(cells) / 2 and self._length(column) < 40

    def _could_be_label(self, column: str) -> bool:
        cells = self._cells[column]
        distinct = len(set(map(str, cells)))
        return distinct > 1 and (distinct < 0.9 * len(cells) or all(map(is_number, cells)))

    def _is_bookkeeping(self, column: str) -> bool:
        """Whether this is an id, a row number or a date."""
        cells = [str(cell).strip() for cell in self._cells[column]]
        if names.is_identifier(column) or column.startswith("__index"):
            return not self._is_categorical(column)
        if len(cells) > 2 and all(cell.isdecimal() and len(cell) < 19 for cell in cells):
            steps = {int(b) - int(a) for a, b in pairwise(cells)}
            shuffled_index = column == "column_1" and len(set(cells)) == len(cells)
            counts_up = len(steps) == 1 and min(steps) > 0
            return len(self.table.columns) > 2 and (counts_up or shuffled_index)
        return bool(cells) and all(map(_DATE.fullmatch, cells))

    def _length(self, column: str) -> float:
        lengths = [0 if is_number(cell) else len(str(cell)) for cell in self._cells[column]]
        return mean(lengths or [0])

    def _ask(self, problem: str, advice: str) -> CatError:
        columns = listing(self.table.columns, 20) or "none"
        return CatError(f"{self.table.name} {problem}. Its columns: {columns}. {advice}")


def _as_text(cell: Any, source: str, row: int) -> str:
    if isinstance(cell, list) and all(isinstance(word, str) for word in cell):
        cell = " ".join(cell)
    if isinstance(cell, list | dict | bytes):
        problem = f"the text is {listing([cell])}"
        raise CatError(f"{source}, row {row}: {problem}. Name a column of text with --text-column.")
    text = "" if is_blank(cell) else str(cell)
    if len(text) > MAX_CELL_CHARACTERS:
        raise too_long(source, row)
    return whole_characters(text).replace("\r\n", "\n").replace("\r", "\n").strip()
