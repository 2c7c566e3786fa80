"""The texts to label, each with its rows and with the labels that the files give it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256

from hf_cat.data.collection import Collection
from hf_cat.data.labelled import SourceRow
from hf_cat.data.model_labels import is_model_labelled
from hf_cat.files.table import Record, as_text


class Files:
    """A text goes by its place in `texts`."""

    def __init__(
        self, first: Collection, every: Collection, answered: Mapping[str, list[Record]]
    ) -> None:
        """The first file gives the rows and their numbers, and every file gives labels.

        :param answered: The rows that each answered text had, or none if they were not kept.
        """
        self.text_columns = first.splits.train.reading.text_columns
        columns, self.label_column = every.sheet_columns
        self.classes, self.schema = every.classes, first.schema
        self.file_classes = list(every.splits.train.class_counts)
        self.rows = list(first.splits.rows)
        own = {row.input for row in self.rows}
        others = dict.fromkeys(row.input for row in every.splits.rows if row.input not in own)
        self.rows += [row._replace(number=0) for row in every.rows_of(others)]
        self.lost = [text for text in answered if text not in own and text not in others]
        for text in self.lost:
            records = answered[text] or [{}]
            self.rows += [SourceRow(0, self._with_text(x, text), text, None) for x in records]
        kept = (name for text in self.lost for record in answered[text] for name in record)
        self.columns = [x for x in dict.fromkeys([*columns, *kept]) if x != self.label_column]

        self.rows_of = _by_text(self.rows)
        self.texts = list(self.rows_of)
        self.place = {text: place for place, text in enumerate(self.texts)}
        labelled = [x for x in (*every.splits.rows, *every.splits.overruled) if x.label is not None]
        labelled = [row for row in labelled if row.input in self.place]
        self.by_person = _by_text(row for row in labelled if not is_model_labelled(row))
        self.by_model = {str(row.input): row for row in labelled if is_model_labelled(row)}

    def first_row(self, place: int) -> SourceRow:
        return self.rows_of[self.texts[place]][0]

    def cells(self, row: SourceRow) -> Record:
        """The user's own."""
        return {name: row.record[name] for name in self.columns if name in row.record}

    def records_of(self, texts: Iterable[str]) -> dict[str, list[Record]]:
        return {text: list(map(self.cells, self.rows_of[text])) for text in texts}

    def matching(self, search: str) -> set[int]:
        """The texts whose rows have every word in some column, whatever its case and accents."""
        words = _folded(search).split()
        return {i for i, cells in enumerate(self._searched) if all(x in cells for x in words)}

    @cached_property
    def digest(self) -> str:
        """Of the rows, and of the labels that a model gave them."""
        by_model = [(text, row.label) for text, row in self.by_model.items()]
        return sha256(ascii([list(map(self.cells, self.rows)), by_model]).encode()).hexdigest()

    @cached_property
    def _searched(self) -> list[str]:
        return [
            _folded(" ".join(as_text(x) for row in rows for x in self.cells(row).values()))
            for rows in self.rows_of.values()
        ]

    def _with_text(self, record: Record, text: str) -> Record:
        """The file's columns of text may have changed since."""
        has_text = record.keys() >= set(self.text_columns)
        return (
            record
            if has_text
            else record | dict.fromkeys(self.text_columns) | {self.text_columns[0]: text}
        )


def _by_text(rows: Iterable[SourceRow]) -> dict[str, list[SourceRow]]:
    found = defaultdict(list)
    for row in rows:
        found[str(row.input)].append(row)
    return dict(found)


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return (
        letters if text.isascii() else "".join(x for x in letters if not unicodedata.combining(x))
    )
