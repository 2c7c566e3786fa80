"""Rows to predict on, streamed with every cell as it came."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hf_cat.data.columns import Columns, TextColumns
from hf_cat.data.labelled import Input
from hf_cat.files.options import ReadOptions
from hf_cat.files.sources import open_tables
from hf_cat.files.table import SAMPLE_ROWS, Record, Table


class InputRows:
    """Each row of a source, in order, with the text or pair in it."""

    def __init__(self, table: Table, texts: TextColumns) -> None:
        self._table, self._texts = table, texts
        self.columns = table.columns
        self.notes = table.notes

    def __iter__(self) -> Iterator[tuple[Record, Input]]:
        for row, record in self._table.rows():
            if record or self._table.typed:  # an empty line between rows is not a row
                complete = {column: record.get(column) for column in self.columns}
                yield complete, self._texts.input(record, self._table.name, row)


def open_inputs(
    source: Any, options: ReadOptions, *, pairs: bool, trained_columns: tuple[str, ...] = ()
) -> InputRows:
    """Open a source for prediction: its test split, if it has several.

    `trained_columns` are the model's text columns, the pair column last. They are used when
    `options` names none and the source has them.
    """
    trained = replace(options, label_columns=()).preferring(trained_columns, pairs=pairs)
    tables = open_tables(source, trained)
    table = next(tables[split] for split in ("test", "validation", "train") if split in tables)
    table.columns = table.columns or ["text"]
    columns = Columns(table, SAMPLE_ROWS)
    chosen = trained if columns.has(trained) else options
    return InputRows(table, columns.texts(chosen, pairs=pairs))
