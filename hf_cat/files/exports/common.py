"""What the readers share. They trust no cell to have the type that its tool would give it."""

from collections import Counter
from collections.abc import Sequence

from hf_cat.files.names import plain
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Table, is_blank

Labels = list[Cell] | None  # None is not yet labelled, and [] is none of the labels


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

    def unwrapped(record: Record) -> Record:
        lists = (c for c, cell in record.items() if c in single and isinstance(cell, list))
        return {column: next(iter(record[column]), None) for column in lists}

    return table.with_cells([], unwrapped)


def label_columns(raw: str, options: ReadOptions) -> list[str]:
    """Where the labels go: in `label`, and in the tool's own column if the user has named that."""
    return ["label", raw] if plain(raw) in map(plain, options.label_columns) else ["label"]


def record_at(record: Record, key: str) -> Record:
    return record[key] if isinstance(record.get(key), dict) else {}


def records_in(cell: Cell) -> list[Record]:
    return [item for item in cell if isinstance(item, dict)] if isinstance(cell, list) else []


def texts_in(items: list[Cell]) -> list[str]:
    """Each item is a text, or an object that holds one."""
    texts = (item.get("text") if isinstance(item, dict) else item for item in items)
    return [text for text in texts if isinstance(text, str)]


def scalars_in(cell: Cell) -> list[Cell]:
    items = cell if isinstance(cell, list) else [cell]
    return [item for item in items if isinstance(item, str | int | float) and not is_blank(item)]
