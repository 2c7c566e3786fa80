"""From the rows of one table to labelled texts."""

import re
from collections import defaultdict
from dataclasses import replace

from hf_cat.data.columns import Columns, Names
from hf_cat.data.label_columns import LabelColumns
from hf_cat.data.labelled import Input, Reading, SourceRow, Splits, TrainedColumns, halves
from hf_cat.data.labels import LabelReader
from hf_cat.data.paths import path_advice, with_paths
from hf_cat.data.provenance import Provenance, source_of
from hf_cat.errors import CatError
from hf_cat.files.limits import MAX_CELL_CHARACTERS, too_long
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source
from hf_cat.files.sources import open_tables
from hf_cat.files.table import Cell, Record, Row, Table, is_blank, listing, whole_characters

Dropped = dict[str, list[int]]  # reason -> rows
_SUM = "total[se]?|totaal|gesamt(summe|ergebnis)?|итого|всего|合計|総計|合计|总计|합계"
_TOTAL = re.compile(
    rf"(?i)((grand|sub|overall)[ -]?)?((?P<sum>{_SUM})|sum|summe|somme|suma|average|mean|avg)"
    r"( (count|responses|rows|score|g[ée]n[ée]ral|geral|\(.*\)))? ?:?"
)
_RULE = re.compile(r":?-{3,}+:?|```\w*+")  # what Markdown puts round and inside a table
_FIGURE = re.compile(r"\W*+\d[\d\WeE]*+")
_WITHOUT_LABELS = "To train with no labels, name the classes with --labels."
_NOTES = {
    "repeated header": "The header is repeated in row {}, which is left out.",
    "total row": "A Total row is left out: row {}.",
    "several labels": "Left out for several labels: row {}. --task classification splits no text.",
}


class NoUsableRows(CatError):
    pass


def open_splits(source: Source, options: ReadOptions, trained: TrainedColumns) -> dict[str, Table]:
    """The names of training help to find the header, as flagged ones do."""
    texts, labels = options.text_columns or trained.texts, options.label_columns or trained.labels
    task = trained.task or options.task
    return open_tables(
        source, replace(options, text_columns=texts, label_columns=labels, task=task)
    )


def read_rows(
    table: Table, options: ReadOptions, trained: TrainedColumns, *, require_labels: bool = True
) -> Splits:
    """The labelled rows, and every usable row, whether it has a label yet or not."""
    options = replace(options, task=trained.task or options.task)
    table = with_paths(table, options, trained)
    rows, dropped = _data_rows(table)
    if not rows:
        raise NoUsableRows(f"{table.name} has no rows.")
    columns = Columns(table, [record for _, record in rows], trained)
    texts, pair = columns.texts(options)
    used = (*texts, pair) if pair else texts
    label_columns = LabelColumns(columns, used, options).choose()
    if require_labels and not label_columns:
        advice = table.notes.copy()
        if len(table.columns) == 1:
            advice.append("If its columns ran together, pass --separator.")
        if not any("--label-column" in line for line in advice):
            advice.append("Name it with --label-column.")
        error = columns.error("has no label column", " ".join([*advice, _WITHOUT_LABELS]))
        raise NoUsableRows(str(error))

    items, records, numbers = [], [], []
    ids: dict[str, dict[int, Cell]] = {name: {} for name in columns.ids({*used, *label_columns})}
    for row, record in rows:
        if not all(halves(item := as_input(record, texts, pair, table.name, row))):
            dropped["no text"].append(row)
            continue
        items.append(item)
        records.append(record)
        numbers.append(row)
        for name in filter(ids.__contains__, record):
            ids[name][row] = record[name]
    reader = LabelReader(table, options, trained)
    labels = reader.read(label_columns, records, numbers) if label_columns else [None] * len(items)
    task = reader.task or "classification"
    if options.blank == "none" and task != "multi_label" and label_columns:
        raise CatError(f"--blank none is for multi-label tasks, not {task}. See --task.")
    source, usable = source_of(label_columns, table.columns), []
    for row, record, item, label in zip(numbers, records, items, labels, strict=True):
        provenance = Provenance.read(record, source, f"{table.name}, row {row}")
        if task == "classification" and isinstance(label, list):
            dropped["several labels"].append(row)
            continue
        if label is None:
            dropped["no label"].append(row)
        usable.append(SourceRow(row, record, item, label, provenance))
    counts = {reason: len(found) for reason, found in dropped.items()}
    unlabelled = counts.get("no label", 0)
    if not usable or (require_labels and unlabelled == len(usable)):
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in counts.items())
        problem = (
            f"{table.name} has no usable rows ({reasons}), with text from {listing(used)} and "
            f"labels from {listing(label_columns)}. See --text-column and --label-column."
        )
        raise NoUsableRows(f"{problem} {_WITHOUT_LABELS}" if unlabelled else problem)
    table.notes += [_NOTES[why].format(listing(dropped[why])) for why in dropped if why in _NOTES]
    notes = tuple(table.notes)
    reading = Reading(texts, pair, label_columns, counts, notes, unlabelled, ids, trained.codes)
    return Splits.of(usable, task, reading, reader.declared)


def as_input(record: Record, texts: Names, pair: str | None, source: str, row: int) -> Input:
    joined = _text(record, texts[0], source, row)
    for column in texts[1:]:
        joined = "\n".join(filter(None, (joined, _text(record, column, source, row))))
    return (joined, _text(record, pair, source, row)) if pair else joined


def _text(record: Record, column: str, source: str, row: int) -> str:
    if not isinstance(cell := record.get(column), str):
        if isinstance(cell, list) and all(isinstance(word, str) for word in cell):
            cell = " ".join(cell)
        if isinstance(cell, list | dict | bytes):
            problem = f"{source}, row {row}: the text is {listing([cell])}"
            raise CatError(f"{problem}. {path_advice('--text-column', column, cell)}")
        cell = "" if is_blank(cell) else str(cell)
    if len(whole := whole_characters(cell)) > MAX_CELL_CHARACTERS:
        raise too_long(source, row)
    return whole.replace("\r\n", "\n").replace("\r", "\n").strip()


def _data_rows(table: Table) -> tuple[list[Row], Dropped]:
    """The rows, less those that would mislead every guess: blanks, repeated headers and totals."""
    rows: list[Row] = []
    totals, dropped = {}, defaultdict(list)
    for row, record in table.rows():
        cells = [(name, str(cell).strip()) for name, cell in record.items() if not is_blank(cell)]
        cells = [] if all(_RULE.fullmatch(cell) for _, cell in cells) else cells
        same = sum(cell.lstrip("\ufeff").casefold() == name.casefold() for name, cell in cells)
        if not cells or same > max(len(cells), min(len(table.columns), 2)) / 2:
            dropped["repeated header" if cells else "blank row"].append(row)
            continue
        words = [cell for _, cell in cells if not _FIGURE.fullmatch(cell)]
        if words and (total := _TOTAL.fullmatch(words[0])):
            # Any two of these tell it from a text or a class that happens to be such a word.
            signs = (bool(total["sum"]), len(words) == 1, len(words) < len(cells))
            if sum(signs) > 1:
                figures = [item for item in cells if _FIGURE.fullmatch(item[1])]
                # Of several sums, one may well equal a value above it.
                totals[len(rows)] = [] if all(signs) and len(figures) > 2 else figures
        rows.append((row, record))
    # A review that says "Average" has a rating that other rows have too, and a class recurs.
    others = (record for i, (_, record) in enumerate(rows) if totals and i not in totals)
    usual = {(name, str(cell).strip()) for record in others for name, cell in record.items()}
    found = {i: rows[i][0] for i, figures in totals.items() if usual.isdisjoint(figures)}
    if not found or len(found) > max(2, len(rows) / 5):
        return rows, dropped
    dropped["total row"] = list(found.values())
    return [row for i, row in enumerate(rows) if i not in found], dropped
