"""From the label cells of a table to its task and one label a row."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from math import inf

from hf_cat.data import label_cells, label_lists
from hf_cat.data.label_lists import Lists, Vector
from hf_cat.data.labelled import Label, TrainedColumns
from hf_cat.data.paths import path_advice
from hf_cat.data.spelling import Spelling, class_key, typo_notes
from hf_cat.errors import CatError
from hf_cat.files.names import PICKED
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Table, is_blank, is_number, listing


class LabelReader:
    """Reads a table's labels, and adds to its notes what a person should check."""

    def __init__(self, table: Table, options: ReadOptions, trained: TrainedColumns) -> None:
        self._table, self._note = table, table.notes.append
        self._classes = trained.classes
        self._codes = {class_key(code): name for code, name in trained.codes.items()}
        self._blank, self.task = options.blank, options.task
        self.declared: Sequence[Label] = ()

    def read(self, columns: tuple[str, ...], records: list[Record], rows: list[int]) -> list[Cell]:
        """Each row's label: None where it has none yet, and a list where it has too many."""
        self._rows, self._column, self._records = rows, columns[0], records
        if len(columns) > 1:
            return self._from_columns(columns, records)
        cells = [record.get(columns[0]) for record in records]
        names = self._table.class_names.get(columns[0])
        # A model that was trained on the bare numbers knows no names.
        if names and self.task != "regression" and set(map(type, self._classes)) != {int}:
            self.task = self.task or (
                "multi_label" if list in map(type, cells) else "classification"
            )
            self.declared, known = names, dict(enumerate(names))  # -1 is a withheld label
            lists = label_lists.split(cells, {})
            named = [x and ([known[i] for i in x if i in known] or None) for x in lists]
            return self._as_classes(named)
        cells = label_cells.without_placeholders(cells, [*self._classes, *self._codes])
        if not (self.task or self._codes):
            notes, is_sheet = self._table.notes, PICKED in self._table.columns
            self.task = label_cells.task_of_numbers(cells, columns[0], notes, is_sheet=is_sheet)
        if self.task == "regression":
            return label_cells.as_numbers(cells, rows, self._table.name)
        return self._from_cells(cells, columns[0])

    def _from_cells(self, cells: list[Cell], column: str) -> list[Cell]:
        parsed = label_lists.parse_lists(cells, self._classes)
        if vectors := label_lists.as_vectors(parsed):
            return self._from_vectors(vectors)
        if self.task == "classification":  # then text with several pieces is one class's name
            lists = label_lists.split(parsed, {})
            cells = [x if y and len(y) > 1 else y for x, y in zip(cells, lists, strict=True)]
            return self._as_classes(label_lists.split(cells, {}))
        if not self.task:
            label_lists.refuse_broken_vectors(parsed, column)
        parsed = label_lists.split_around_classes(parsed, self._classes)
        marks, listed = label_lists.delimiters(parsed, self._classes)
        is_plain = not listed and list not in map(type, parsed)
        is_inferred, kinds = not self.task, {type(x) for x in parsed if not is_blank(x)}
        if is_inferred and PICKED in self._table.columns and kinds == {list}:
            self.task = "multi_label"  # only then do we write lists
        self._choose_task(label_lists.split(parsed, listed), is_plain=is_plain)
        if self.task == "multi_label":
            for usual, _ in Counter((listed or marks).values()).most_common(1):
                listed |= {text: mark for text, mark in marks.items() if mark == usual}
                if is_inferred:
                    self._note(f"Labels are split at {usual!r}, unless --task is classification.")
        else:
            if not self._codes:
                label_cells.refuse_mistyped_numbers(cells, column)
            if whole := [text for text in marks if text not in listed]:
                self._note(f"Labels {listing(whole, 3)} are not split; --task multi_label does so.")
        lists = label_lists.split(parsed, listed)
        # Where `[]` is written out beside blanks, or in a sheet of ours, only it means "none".
        if has_zeros := PICKED in self._table.columns or (
            [] in parsed and any(map(is_blank, parsed))
        ):
            lists = [None if is_blank(x) else row for x, row in zip(parsed, lists, strict=True)]
        return self._as_classes(lists, has_zeros=has_zeros)

    def _from_columns(self, columns: tuple[str, ...], records: list[Record]) -> list[Cell]:
        if self.task == "regression":
            raise CatError("A regression has one label a row, so give one --label-column.")
        filled = label_lists.filled_cells(columns, records)
        if vectors := label_lists.as_vectors(filled):
            self.declared = columns
            return self._from_vectors(vectors)
        cells = [
            (n, *item) for n, row in zip(self._rows, filled, strict=True) for item in row.items()
        ]
        if sum(is_number(x) or label_lists.is_flag(x) for *_, x in cells) > len(cells) / 2:
            row, column, cell = next(x for x in cells if not label_lists.is_flag(x[2]))
            problem = f"{self._table.name}, row {row}: column {column!r} holds {listing([cell])}"
            raise CatError(f"{problem}. With several --label-column, each holds 0 or 1, or a name.")
        self._note(
            f"{listing(columns)} each hold a label. To read one, give --label-column its number."
        )
        slots: Lists = [list(row.values()) for row in filled]
        self._choose_task(slots)
        return self._as_classes(slots)

    def _from_vectors(self, vectors: list[Vector]) -> list[Cell]:
        weights = {weight for vector in vectors for weight in vector.values()}
        if weights - {0, 1} and self.task != "multi_label":
            if not self.task and any(abs(sum(v.values()) - 1) > 0.05 for v in vectors if v):
                raise CatError(
                    f"The labels of {self._table.name} are scores. Pass --task classification for "
                    "each row's highest, or --task multi_label for all that reach 0.5."
                )
            self._note("The labels are scores, so each row takes its likeliest class.")
            self.task = "classification"
            return self._as_classes(list(map(label_lists.likeliest, vectors)))
        if weights - {0, 1} or not self.declared:
            self._note("Each position or key is read as a label, which is on from 0.5.")
        # Where zeros say "none of them", a blank can only be a row that nobody has labelled.
        lists = [[k for k in v if v[k] >= 0.5] if v or 0 not in weights else None for v in vectors]
        self._choose_task(lists, has_zeros=0 in weights)
        return self._as_classes(lists, has_zeros=0 in weights)

    def _choose_task(
        self, lists: Lists, *, is_plain: bool = False, has_zeros: bool = False
    ) -> None:
        """Multi-label, unless all but a few rows have just one label."""
        sizes = [len(row) for row in lists if row or (row == [] and has_zeros and not self._blank)]
        max_strays = max(1, min(len(sizes) / 10, 5 + len(sizes) / 100)) if len(sizes) >= 5 else 0
        is_multi = self._blank == "none" or sum(size != 1 for size in sizes) > max_strays
        if sizes and not (self.task or is_multi or is_plain):
            self._note("Rows are read as having one class each; --task multi_label allows several.")
        self.task = self.task or ("multi_label" if is_multi else "classification")

    def _as_classes(self, lists: Lists, *, has_zeros: bool = False) -> list[Cell]:
        name, declared = self._table.name, self.declared
        if self._codes:
            lists = [row and [self._codes.get(class_key(x), x) for x in row] for row in lists]
        seen = [
            (x, row) for row, labels in zip(self._rows, lists, strict=True) for x in labels or ()
        ]
        for label, row in seen:
            if isinstance(label, list | tuple | dict) or label in (inf, -inf):
                cell = self._records[self._rows.index(row)].get(self._column)
                advice = path_advice("--label-column", self._column, cell)
                raise CatError(f"{name}, row {row}: {listing([label])} is not a label. {advice}")
        labels, typed = [label for label, _ in seen], self._table.typed or bool(declared)
        spelling = Spelling([*labels, *declared], self._classes or declared, typed=typed)
        label_cells.check_class_count(spelling.count, f"The labels of {name}")
        self._table.notes += spelling.notes
        if not declared:
            self._table.notes += typo_notes([(spelling(x), row) for x, row in seen], self._classes)
        self.declared = list(map(spelling, declared))
        lists = [row and list(dict.fromkeys(map(spelling, row))) for row in lists]
        if self.task == "multi_label":
            return self._resolve_blanks(lists, has_zeros)
        several = [row for row, x in zip(self._rows, lists, strict=True) if x and len(x) > 1]
        if len(several) > sum(map(bool, lists)) / 5:
            advice = "Keep one, or train with --task multi_label."
            raise CatError(f"{name}, row {several[0]} has several labels. {advice}")
        return [(row[0] if len(row) == 1 else row) if row else None for row in lists]

    def _resolve_blanks(self, lists: Lists, has_zeros: bool) -> Lists:
        if self._blank == "none":
            lists = [row or [] for row in lists]
        elif self._blank or not (has_zeros or _are_scattered([row == [] for row in lists])):
            lists = [row or None for row in lists]
        if count := lists.count([]):
            self._note(
                f"Rows kept as having none of the labels: {count:,}. See --blank unlabelled."
            )
        if (count := lists.count(None)) and not self._blank:
            self._note(f"Blank rows taken as not yet labelled: {count:,}. See --blank none.")
        return lists


def _are_scattered(blanks: list[bool]) -> bool:
    """Whether blanks are the fewer, with no long run such as unfinished labelling leaves."""
    count, rows = sum(blanks), len(blanks)
    run = max((len(list(group)) for is_blank, group in groupby(blanks) if is_blank), default=0)
    is_chance = run <= 2 or (run <= count / 2 and rows * (count / rows) ** run > 0.001)
    return count <= rows / 2 and is_chance
