"""Label Studio: JSON has a row for each task, and JSON-MIN and CSV one for each annotation."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from hf_cat.files import names
from hf_cat.files.exports.common import record_at, records_in, scalars_in, single_labels
from hf_cat.files.exports.votes import DISAGREEMENT, Votes, differ, majority
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Row, Table, is_blank

_KINDS = ("choices", "taxonomy", "rating", "number")  # the controls that label a whole text
_BOOKKEEPING = {
    *("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement")
}


def read_tasks(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    if not {"annotations", "completions", "predictions"} & set(table.columns):
        return None
    if not sample or not all(isinstance(task.get("data"), dict) for task in sample):
        return None
    fields: dict[str, bool] = {}  # with whether each holds prose
    controls: dict[str, None] = {}
    disputed = 0
    for _, task in table.rows():
        for field, cell in record_at(task, "data").items():
            fields[field] = fields.get(field) or " " in str(cell)
        votes = _votes(task)
        controls |= dict.fromkeys(votes)
        annotators = len(_annotations(task))
        disputed += any(differ(_with_blanks(each, annotators)) for each in votes.values())
    # A field that was imported as "label" is no annotation. It stays under data.label.
    taken = {*table.columns, "label"}
    free = {field: None for field in fields if field not in taken}
    prose = [field for field in free if fields[field]]
    text = {"text": prose[0]} if len(prose) == 1 and "text" not in (*free, *taken) else {}
    label = {"label": next(iter(controls), "")} if len(controls) < 2 else {}

    def cells(task: Record) -> Record:
        added = {field: cell for field, cell in record_at(task, "data").items() if field in free}
        added |= {column: added.get(field) for column, field in text.items()}
        votes, annotators = _votes(task), len(_annotations(task))
        chosen = {c: majority(_with_blanks(votes.get(c, []), annotators)) for c in controls}
        return added | chosen | {c: chosen.get(name) for c, name in label.items()}

    table.notes.append(
        "Read as a Label Studio export. Predictions, drafts, cancelled annotations and marked "
        "spans are not labels."
    )
    table = table.with_cells([*text, *label, *free, *controls], cells)
    if disputed:
        table.notes.append(DISAGREEMENT.format(disputed))
    return single_labels(table, [*label, *controls], options)


def read_annotations(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    own = [column for column in table.columns if column not in _BOOKKEEPING]
    complete = {"annotation_id", "annotator", "id"} <= set(table.columns)
    cells = (cell for row in sample for cell in row.values())
    if not complete and not any(_packed(cell) and "choices" in str(cell) for cell in cells):
        return None

    def tasks() -> Iterator[list[Row]]:
        by_id = groupby(table.rows(), lambda row: (complete and row[1].get("id")) or row)
        return (list(annotations) for _, annotations in by_id)

    # Nothing tells a control from an imported field, but only a control is packed or disputed.
    packed, disputed, disputes = set[str](), set[str](), 0
    for task in tasks():
        packed.update(c for _, row in task for c, cell in row.items() if _packed(cell))
        differing = {column for column, votes in _row_votes(task, own).items() if differ(votes)}
        disputed |= differing
        disputes += bool(differing)
    source = {column: column for column in own if column in packed or column in disputed}
    lengths = Counter[str]()
    for row in sample:
        lengths.update({c: len(str(cell)) for c, cell in row.items() if c not in packed})
    text = max(own, key=lengths.__getitem__, default=None)
    others = [column for column in own if column != text]
    if len(others) == 1:
        is_named = any(names.plain(others[0]) in rank for rank in names.LABELS_BY_RANK)
        source[others[0] if is_named else "label"] = others[0]
    kept = {f"raw_{column}": column for column in own if column in disputed}

    def rows() -> Iterator[Row]:
        for task in tasks():
            votes = _row_votes(task, own)
            labels = {column: majority(votes[c]) for column, c in source.items()}
            for number, row in task:
                yield number, row and row | {raw: row.get(c) for raw, c in kept.items()} | labels

    table.notes.append("Read as a Label Studio export, with a row for each annotation.")
    if disputes:
        table.notes.append(DISAGREEMENT.format(disputes))
    columns = list(dict.fromkeys([*table.columns, *source, *kept]))
    return single_labels(replace(table, columns=columns, rows=rows), list(source), options)


def _annotations(task: Record) -> list[Record]:
    """Those that count. Ground truth silences the others."""
    annotations = records_in(task.get("annotations") or task.get("completions"))
    done = [a for a in annotations if not (a.get("was_cancelled") or a.get("skipped"))]
    return [a for a in done if a.get("ground_truth")] or done


def _votes(task: Record) -> dict[str, Votes]:
    """For each control, what each annotation chose."""
    votes: dict[str, Votes] = {}
    for annotation in _annotations(task):
        for result in records_in(annotation.get("result")):
            if labels := _chosen(result.get("value")):
                votes.setdefault(str(result.get("from_name", "label")), []).append(labels)
    return votes


def _chosen(value: Cell) -> list[Cell]:
    if not isinstance(value, dict) or "start" in value:
        return []
    chosen = next((value[kind] for kind in _KINDS if kind in value), None)
    choices = chosen if isinstance(chosen, list) else [chosen]
    return scalars_in([_path(each) if isinstance(each, list) else each for each in choices])


def _path(steps: list[Cell]) -> str:
    """A taxonomy or a nested choice gives the way down to the label."""
    return " > ".join(map(str, scalars_in(steps)))


def _parsed(cell: Cell) -> Cell:
    """CSV holds lists and objects as JSON."""
    if isinstance(cell, str) and cell.startswith(('{"', '[{"', '["')):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _packed(cell: Cell) -> list[Cell]:
    """The labels in a cell such as {"choices": ["a", "b"]}."""
    cell = _parsed(cell)
    if not isinstance(cell, list | dict):
        return []
    values = cell if isinstance(cell, list) else [cell]
    return [x for v in values if isinstance(v, dict) and len(v) == 1 for x in _chosen(v)]


def _row_votes(task: list[Row], columns: list[str]) -> dict[str, Votes]:
    annotators = sum(not is_blank(row.get("annotation_id")) for _, row in task)
    cells = {c: [row[c] for _, row in task if not is_blank(row.get(c))] for c in columns}
    return {c: _with_blanks(list(map(_cell_labels, cells[c])), annotators) for c in columns}


def _cell_labels(cell: Cell) -> list[Cell]:
    """Several choices are packed, so a plain list is one nested choice."""
    steps = _parsed(cell)
    return _packed(cell) or [_path(steps) if steps == scalars_in(steps) else cell]


def _with_blanks(votes: Votes, annotators: int) -> Votes:
    """Ticking nothing leaves no result, and is a vote for no label. Giving no rating is no vote."""
    if any(not isinstance(label, str) for labels in votes for label in labels):
        return votes
    return votes + [[] for _ in range(annotators - len(votes))]
