"""doccano: labels are a list in JSON and are joined by # in CSV. No label is not yet labelled."""

import re

from hf_cat.files.exports.common import Labels, scalars_in, single_labels, with_cells
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Table, is_blank

_JOIN = re.compile(r"(?<=\S)#(?=[^#\s])")  # not the # of "C#" or "room #2"


def read(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    columns = set(table.columns)
    if not {"id", "label"} <= columns or not {"text", "data"} & columns or not sample:
        return None
    cells = [row["label"] for row in sample if not is_blank(row.get("label"))]
    comments = all(str(row.get("Comments", "none"))[:1] in "[" for row in sample)
    if table.typed:
        if not cells or any(cell != scalars_in(cell) for cell in cells):  # spans, say
            return None
        # Early versions write no Comments, and are known by their shape alone.
        known = comments or "data" in columns or all(_is_one_name(cell) for cell in cells)
    else:
        joined = {cell for cell in map(str, cells) if _JOIN.search(cell)}
        alone = set(map(str, cells))
        known = comments or any(alone.intersection(_JOIN.split(cell)) for cell in joined)
        known &= not any(cell.startswith("[") for cell in alone)
    if not known:
        return None

    def labels(cell: Cell) -> Labels:
        split = isinstance(cell, str) and cell.strip() and options.task != "classification"
        return (_JOIN.split(cell) if split else scalars_in(cell)) or None

    renamed = "text" not in columns

    def cells_of(row: Record) -> Record:
        return {"label": labels(row.get("label"))} | ({"text": row.get("data")} if renamed else {})

    note = "Read as a doccano export, in which a row with no label is not yet labelled."
    if not table.typed:
        note += " Labels are split at '#', unless --task is classification."
    table = with_cells(table, ["text"] * renamed, cells_of, note)
    return single_labels(table, ["label"], options)


def _is_one_name(labels: list[Cell]) -> bool:
    return len(labels) < 2 and all(isinstance(label, str) for label in labels)
