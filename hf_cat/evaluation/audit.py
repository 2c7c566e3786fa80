"""Find the rows of a data set that deserve a second look."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input, LabelledTexts, as_record, halves, identity
from hf_cat.data.provenance import Provenance, provenance_columns
from hf_cat.estimation.scored import Scored
from hf_cat.files.table import Cell, Record, free_name
from hf_cat.inference.scores import Target
from hf_cat.tasks import Task
from hf_cat.training.pipeline import train
from hf_cat.training.settings import Settings

UNUSUAL_ERROR = 2  # times the root mean squared error


class Suspect(NamedTuple):
    """A row on which the model and the label disagree."""

    row: int
    input: Input
    label: Target
    suggested: Target
    doubt: float  # how sure the model is of its side, or for regression how far off the label is

    @property
    def record(self) -> Record:
        found = {"label": self.label, "suggested_label": self.suggested, "doubt": self.doubt}
        return {"row": self.row, **as_record(self.input), **found}


class Repeat(NamedTuple):
    """Rows whose texts differ at most in case and spacing."""

    input: Input
    rows: list[int]
    labels: list[Target]

    @property
    def conflicts(self) -> bool:
        sets = [set(label) if isinstance(label, list) else label for label in self.labels]
        return any(label != sets[0] for label in sets)


@dataclass(frozen=True)
class Audit:
    rows: int
    task: Task
    suspects: list[Suspect]  # most doubtful first
    duplicates: list[Repeat]  # whose labels agree
    conflicts: list[Repeat]
    notes: list[str]
    columns: list[str]  # of `records`
    ids: dict[str, dict[int, Cell]]  # the file's id columns, and where its labels came from, by row

    def ids_of(self, row: int) -> Record:
        return {name: by_row.get(row) for name, by_row in self.ids.items()}

    def records(self) -> Iterator[Record]:
        """A line for each row in any of the lists."""
        for suspect in self.suspects:
            yield {"problem": "suspect", **suspect.record, **self.ids_of(suspect.row)}
        for problem, repeats in (("conflict", self.conflicts), ("duplicate", self.duplicates)):
            for item, rows, labels in repeats:
                shared = {"problem": problem, **as_record(item), "first_row": rows[0]}
                yield from (
                    shared | {"row": n, "label": y, **self.ids_of(n)}
                    for n, y in zip(rows, labels, strict=True)
                )


def audit_labels(data: LabelledTexts, settings: Settings) -> Audit:
    """Judge every row by a model that did not train on it."""
    result = train(Corpus(data), replace(settings, method="frozen", redact=False)).result
    suspects, repeated = mistakes(result.held_out) if result.held_out else [], repeats(data)
    if result.held_out and data.task == "regression":  # where every prediction is a little off
        usual = UNUSUAL_ERROR * result.held_out.metrics["rmse"]
        suspects = [suspect for suspect in suspects if suspect.doubt > usual]
    columns = [
        "problem",
        "row",
        *as_record(data.inputs[0]),
        "label",
        "suggested_label",
        "doubt",
        "first_row",
    ]
    ids = {free_name(name, columns): by_row for name, by_row in data.reading.ids.items()}
    if set(data.provenance) != {Provenance()}:
        cells = dict(zip(data.rows, (label.cells for label in data.provenance), strict=True))
        for name in provenance_columns(data.provenance):
            ids[name] = {row: own[name] for row, own in cells.items()}
    return Audit(
        len(data),
        data.task,
        suspects,
        duplicates=[repeat for repeat in repeated if not repeat.conflicts],
        conflicts=[repeat for repeat in repeated if repeat.conflicts],
        notes=data.reading.remarks + result.notes,
        columns=[*columns, *ids],
        ids=ids,
    )


def mistakes(scored: Scored, limit: int | None = None) -> list[Suspect]:
    """The rows whose prediction is not their label, surest first."""
    data, doubts = scored.data, _doubts(scored)
    order = np.argsort(-doubts, kind="stable")[:limit]
    return [
        Suspect(data.rows[i], data.inputs[i], data.labels[i], scored.predicted[i], float(doubts[i]))
        for i in order[doubts[order] > 0]
    ]


def repeats(data: LabelledTexts) -> list[Repeat]:
    groups = defaultdict(list)
    for index, item in enumerate(data.inputs):
        # Half by half, since a pair and its reverse can rightly have different labels.
        groups[tuple(map(identity, halves(item)))].append(index)
    parts = (data.select(indices) for indices in groups.values() if len(indices) > 1)
    return [Repeat(part.inputs[0], part.rows, part.labels) for part in parts]


def _doubts(scored: Scored) -> np.ndarray:
    """Zero where the prediction is the label."""
    if scored.task == "regression":
        return np.abs(scored.scores - scored.truth)[:, 0]
    scores = np.pad(scored.scores, ((0, 0), (0, len(scored.unseen))))
    wrong = scored.chosen != scored.truth
    if scored.task == "classification":
        return scores.max(1) * wrong.any(1)
    return (np.abs(scores - scored.truth) * wrong).max(1)
