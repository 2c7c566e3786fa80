"""What the readers share. They trust no cell to have the type that its tool would give it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from hf_cat.files.names import plain
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Row, Table, is_blank

Labels = list[Cell] | None  # None is not yet labelled, and [] is none of the labels
Votes = list[list[Cell]]  # what each annotator chose

DISAGREEMENT = (
    "Annotators disagree on {:,} texts. The majority's label is taken, and a tie is unlabelled."
)


def with_cells(
    table: Table, columns: Sequence[str], cells: Callable[[Record], Record], note: str
) -> Table:
    """Add columns to a table, or replace them."""

    def rows() -> Iterator[Row]:
        return ((number, record and record | cells(record)) for number, record in table.rows())

    table.notes.append(note)
    return replace(table, columns=list(dict.fromkeys([*table.columns, *columns])), rows=rows)


def single_labels(table: Table, columns: Sequence[str], options: ReadOptions) -> Table:
    """Unwrap the lists in each of these columns where no row has more than one label."""
    if options.task == "multi_label":
        return table
    single, empty = set(columns), Counter[str]()
    for _, record in table.rows():
        lists = {c: cell for c, cell in record.items() if c in single and isinstance(cell, list)}
        empty.update(column for column, labels in lists.items() if not labels)
        single -= {column for column, labels in lists.items() if len(labels) > 1}
    if count := max((empty[column] for column in single), default=0):
        table.notes.append(
            f"Rows with none of the labels are left out: {count:,}. --task multi_label keeps them."
        )

    def rows() -> Iterator[Row]:
        for number, record in table.rows():
            lists = (c for c, cell in record.items() if c in single and isinstance(cell, list))
            yield number, record | {column: next(iter(record[column]), None) for column in lists}

    return replace(table, rows=rows)


def label_columns(raw: str, options: ReadOptions) -> list[str]:
    """Where the labels go: in `label`, and in the tool's own column if the user has named that."""
    return ["label", raw] if plain(raw) in map(plain, options.label_columns) else ["label"]


def differ(votes: Votes) -> bool:
    return len(set(map(_ballot, votes))) > 1


def majority(votes: Votes) -> Labels:
    tally = Counter(map(_ballot, votes))
    return next((labels for labels in votes if tally[_ballot(labels)] > len(votes) / 2), None)


def _ballot(labels: list[Cell]) -> frozenset[str]:
    return frozenset(map(str, labels))


def records_in(cell: Cell) -> list[Record]:
    return [item for item in cell if isinstance(item, dict)] if isinstance(cell, list) else []


def scalars_in(cell: Cell) -> list[Cell]:
    items = cell if isinstance(cell, list) else [cell]
    return [item for item in items if isinstance(item, str | int | float) and not is_blank(item)]
