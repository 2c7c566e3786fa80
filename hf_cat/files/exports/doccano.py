"""doccano: labels are a list in JSON and are joined by # in CSV. No label is not yet labelled."""

import re

from hf_cat.files.exports.common import Labels, records_in, scalars_in, single_labels
from hf_cat.files.names import PICKED
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Table, is_blank

_JOIN = re.compile(r"(?<=\S)#(?=[^#\s])")  # not the # of "C#" or "room #2"


def read(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    if PICKED in table.columns:  # one of our own sheets, in which an empty list is an answer
        return None
    named = {column.casefold(): column for column in table.columns}
    if {"text", "annotations", "annotation_approver"} <= named.keys() and "label" not in named:
        table.notes.append(
            "Read as a doccano 1.0 export, whose labels are the numbers of its classes."
        )
        return single_labels(table.with_cells(["label"], _annotated), ["label"], options)
    if not {"id", "label"} <= named.keys() or not {"text", "data"} & named.keys() or not sample:
        return None
    label = named["label"]
    cells = [row[label] for row in sample if not is_blank(row.get(label))]
    comments = all(str(row.get(named.get("comments", "")))[:1] in ("", "[") for row in sample)
    if table.typed:
        if not cells or any(cell != scalars_in(cell) for cell in cells):  # spans, say
            return None
        # Early versions write no Comments, and are known by their shape alone.
        known = comments or "data" in named or all(_is_one_name(cell) for cell in cells)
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

    text = {} if "text" in named else {"text": named["data"]}

    def cells_of(row: Record) -> Record:
        return {label: labels(row.get(label))} | {new: row.get(old) for new, old in text.items()}

    note = "Read as a doccano export, in which a row with no label is not yet labelled."
    if not table.typed:
        note += " Labels are split at '#', unless --task is classification."
    table.notes.append(note)
    return single_labels(table.with_cells(text, cells_of), [label], options)


def _annotated(row: Record) -> Record:
    whole = [each for each in records_in(row.get("annotations")) if "start_offset" not in each]
    return {"label": list(dict.fromkeys(scalars_in([each.get("label") for each in whole]))) or None}


def _is_one_name(labels: list[Cell]) -> bool:
    return len(labels) < 2 and all(isinstance(name, str) for name in labels)
