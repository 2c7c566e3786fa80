"""Rows to predict on, streamed with every cell as it came."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from hf_cat.data.columns import Columns
from hf_cat.data.labelled import Input, TrainedColumns
from hf_cat.data.paths import with_paths
from hf_cat.data.rows import as_input, open_splits
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source
from hf_cat.files.table import SAMPLE_ROWS, Record, Table, listing


class InputRows:
    """Each row of a table, in order, with the text or pair in it."""

    def __init__(self, table: Table, options: ReadOptions, trained: TrainedColumns) -> None:
        self.columns, self.notes = table.columns or ["text"], table.notes
        self.schema = table.schema
        self._table = with_paths(replace(table, columns=self.columns), options, trained)
        sample = [record for _, record in islice(self._table.rows(), SAMPLE_ROWS)]
        self.text_columns, self.pair_column = Columns(self._table, sample, trained).texts(options)

    def __iter__(self) -> Iterator[tuple[Record, Input]]:
        return ((record, item) for _, record, item in self.numbered())

    def numbered(self) -> Iterator[tuple[int, Record, Input]]:
        """With the number under which a person finds each row."""
        absent = None if self._table.typed else ""
        for row, record in self._table.rows():
            if record or self._table.typed:  # an empty line between rows is not a row
                item = as_input(record, self.text_columns, self.pair_column, self._table.name, row)
                if list(record) != self.columns:
                    record = {column: record.get(column, absent) for column in self.columns}
                yield row, record, item


def open_inputs(
    source: Source, options: ReadOptions, trained: TrainedColumns, split: str = "test"
) -> InputRows:
    return InputRows(open_table(source, options, trained, split), options, trained)


def open_table(
    source: Source, options: ReadOptions, trained: TrainedColumns, split: str = "test"
) -> Table:
    """This split, if the source has several."""
    tables = open_splits(source, options, trained)
    name = next(name for name in (split, "validation", "train", "test") if name in tables)
    if len(tables) > 1:
        tables[name].notes.append(f"Of the splits {listing(tables)}, only {name!r} is read.")
    return tables[name]
