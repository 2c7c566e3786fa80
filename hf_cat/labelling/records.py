"""The user's rows with their labels, as the files that are written have them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from hf_cat.data.labelled import SourceRow, Target
from hf_cat.data.provenance import Provenance, Selection, provenance_columns
from hf_cat.files.table import Record
from hf_cat.labelling.project import Project

# A person's labels alone; those in every row; or those and a model's, in every row.
Scope = Literal["answers", "rows", "training"]


class Records(NamedTuple):
    columns: list[str]
    rows: list[Record]
    numbers: list[int]  # in the user's file, or 0


def records(project: Project, scope: Scope) -> Records:
    files = project.files
    with project.lock:
        found = list(_labelled_rows(project, scope))
    marks = provenance_columns(label for _, _, label in found if label)
    blank = dict.fromkeys(marks)
    rows = [
        files.cells(row) | (label.cells if label else blank) | {files.label_column: target}
        for row, target, label in found
    ]
    columns = list(dict.fromkeys([*files.columns, *marks, files.label_column]))
    return Records(columns, rows, [row.number for row, _, _ in found])


def _labelled_rows(
    project: Project, scope: Scope
) -> Iterator[tuple[SourceRow, Target | None, Provenance | None]]:
    files, labelled = project.files, project.labelled()
    for row in files.rows:
        place = project.place[text := str(row.input)]
        if scope == "rows" and not row.number:  # it is not in the user's file
            continue
        if place in labelled:
            repeats = files.by_person[text] if place in project.conflicts else ()
            own = next((project.classes_of(x) for x in repeats if x.record == row.record), None)
            classes = labelled[place] if own is None else own
            yield row, project.label(classes), project.provenance(place)
        elif scope == "answers":
            if text in files.by_person:  # or `train` would take the label from the input again
                yield row, None, Provenance(selection=Selection.REMOVED)
        elif scope == "training" and place in project.model_labels:
            yield row, project.label(project.model_labels[place]), files.by_model[text].provenance
        else:
            yield row, None, None
