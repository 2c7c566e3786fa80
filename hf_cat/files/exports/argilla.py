"""Argilla's records, nested or flattened. Only people's responses are labels."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from hf_cat.errors import CatError
from hf_cat.files.exports.common import record_at, records_in, scalars_in, single_labels
from hf_cat.files.exports.votes import DISAGREEMENT, Votes, differ, majority
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Row, Table, is_blank, listing

_NOT_LABELS = re.compile(r"status|.+\.(suggestion(\.\w+)?|responses\.(users|status))")
_FLATTENED = re.compile(r".+\.(responses|suggestion)")
_NOTE = "Read as Argilla's records. Suggestions and the status are left out, and are not labels."


def read(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    is_nested = "responses" in table.columns and any(record_at(row, "fields") for row in sample)
    is_flat = "_server_id" in table.columns or (
        "status" in table.columns and any(map(_FLATTENED.fullmatch, table.columns))
    )
    if not (is_nested or is_flat):
        return None
    fields: dict[str, None] = {}
    questions: dict[str, None] = {}
    disputed = 0
    for _, record in table.rows():
        votes = _votes(record, table.name)
        fields |= dict.fromkeys(record_at(record, "fields"))
        questions |= dict.fromkeys(votes)
        disputed += any(map(differ, votes.values()))
    # The question that each column of labels answers.
    asked = {question: question for question in questions}
    if len(questions) < 2:
        asked["label"] = next(iter(questions), "")
    asked |= {f"{q}.responses": q for q in questions if f"{q}.responses" in table.columns}
    hidden = {c for c in table.columns if _NOT_LABELS.fullmatch(c) or c.endswith(".responses")}
    hidden -= set(options.named_columns)
    columns = [c for c in dict.fromkeys([*table.columns, *fields, *asked]) if c not in hidden]

    def cells(record: Record) -> Record:
        votes = _votes(record, table.name)
        labels = {column: majority(votes.get(question, [])) for column, question in asked.items()}
        whole = record | record_at(record, "fields") | labels
        return {column: whole.get(column) for column in columns}

    def rows() -> Iterator[Row]:
        return ((number, record and cells(record)) for number, record in table.rows())

    table.notes.append(_NOTE)
    if disputed:
        table.notes.append(DISAGREEMENT.format(disputed))
    return single_labels(replace(table, columns=columns, rows=rows), list(asked), options)


def _votes(record: Record, name: str) -> dict[str, Votes]:
    """For each question, what each annotator submitted."""
    responses = [
        (question, response.get("value"), response.get("status"))
        for question, given in record_at(record, "responses").items()
        for response in records_in(given)
    ]
    # The server's own form has a response for each annotator, with a value for each question.
    for response in records_in(record.get("responses")):
        values = record_at(response, "values")
        responses += [
            (q, record_at(values, q).get("value"), response.get("status")) for q in values
        ]
    for column in record:
        if column.endswith(".responses"):
            lists = (_as_list(record.get(key), name) for key in (column, f"{column}.status"))
            question = column.removesuffix(".responses")
            responses += [(question, value, status) for value, status in zip_longest(*lists)]
    votes: dict[str, Votes] = {}
    for question, value, status in responses:
        if status not in ("draft", "discarded") and scalars_in(value):
            votes.setdefault(question, []).append(scalars_in(value))
    return votes


def _as_list(cell: Cell, name: str) -> list[Cell]:
    """A CSV file holds a list as Python prints it, or as NumPy does, with no commas."""
    if not (isinstance(cell, str) and cell.startswith("[")):
        return cell if isinstance(cell, list) else [] if is_blank(cell) else [cell]
    try:
        return list(ast.literal_eval(re.sub(r"""(?<=['"\]])\s+(?=['"\[])""", ",", cell)))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise CatError(
            f"{name} has Argilla responses that cannot be read: {listing([cell])}. "
            "Export the records as JSON."
        ) from error
