"""Where a label came from: who gave it, how its row was chosen, and how much it counts."""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple, Self

from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.table import Cell, Record, as_number, is_blank, is_number

MIN_FAIR_ROWS = 30  # for an estimate that leaves other rows out


class LabelSource(StrEnum):
    PERSON = "person"
    MODEL = "model"  # or any other machine, such as a set of rules
    CLASS_NAME = "class name"


class Selection(StrEnum):
    OWN_FILE = ""
    AT_RANDOM = "at random"
    BY_MODEL = "by the model"
    IN_REVIEW = "in review"
    AS_EXAMPLE = "as an example"  # of a class, in `--labels`
    REMOVED = "label removed"  # on a blank row, which takes an earlier file's label away


FAIR_SELECTIONS = (Selection.OWN_FILE, Selection.AT_RANDOM)


class Provenance(NamedTuple):
    source: LabelSource = LabelSource.PERSON
    selection: Selection = Selection.OWN_FILE
    weight: float = 1.0  # how many rows it counts as
    model: str = ""  # its name, if a model gave the label

    @property
    def is_model_labelled(self) -> bool:
        return self.source == LabelSource.MODEL

    @property
    def labelled_by(self) -> str:
        return f"{self.source}: {self.model}" if self.model else self.source.value

    @property
    def can_score(self) -> bool:
        """Whether it is a person's label on a row that is a fair sample of the others."""
        return self.selection in FAIR_SELECTIONS and self.source == LabelSource.PERSON

    @property
    def can_guide(self) -> bool:
        """A picker that had seen a random row would skip its neighbours, and so bias its score."""
        return self.selection != Selection.AT_RANDOM

    @property
    def cells(self) -> Record:
        return {
            names.PICKED: self.selection.value or None,
            names.LABELLED_BY: self.labelled_by,
            names.WEIGHT: self.weight,
        }

    @classmethod
    def read(cls, record: Record, source: LabelSource, place: str) -> Self:
        """From the cells that hf_cat writes. `source` is that of a label which has none."""
        label = cls(source)
        model = model_named_in(record.get(names.LABELLED_BY))
        if source == LabelSource.PERSON and model is not None:
            label = cls(LabelSource.MODEL, model=model)
        if names.PICKED not in record:  # then any other such column is the user's own
            return label
        weight = 1 if is_blank(record.get(names.WEIGHT)) else record[names.WEIGHT]
        if not (is_number(weight) and 0 < as_number(weight) < math.inf):
            raise CatError(f"{place}: {names.WEIGHT} must be a positive number, not {weight!r}.")
        picked = {x.value: x for x in Selection}.get(str(record[names.PICKED]).strip().casefold())
        return label._replace(selection=picked or Selection.OWN_FILE, weight=as_number(weight))


def model_named_in(cell: Cell) -> str | None:
    """The name in `model: NAME`, which may be empty. None for anything else."""
    kind, _, name = str(cell).partition(":")
    return name.strip() if kind.strip().casefold() == LabelSource.MODEL else None


def missing_fair_rows(labels: Sequence[Provenance]) -> int:
    """How many more random rows an estimate needs, if it must leave others out."""
    fair = sum(label.can_score for label in labels)
    return 0 if fair == len(labels) else max(0, MIN_FAIR_ROWS - fair)


def unfairness(labels: Iterable[Provenance]) -> str:
    """Why some of these cannot score a model, to follow "rows that were"."""
    is_persons = (x.source == LabelSource.PERSON for x in labels if not x.can_score)
    reasons = {"picked on purpose" if x else "model-labelled" for x in is_persons}
    return " or ".join(sorted(reasons, reverse=True))


def ask_for_rows(count: int) -> str:
    rows = "more" if count < MIN_FAIR_ROWS else "rows"
    return (
        f"For an estimate, label {count} {rows} at random: "
        f"hf-cat suggest DATA --random --count {count} --output random.csv"
    )


def provenance_columns(labels: Iterable[Provenance]) -> list[str]:
    """Those that a file needs, so that its labels are read back as they are."""
    usual, cells = Provenance().cells, [label.cells for label in set(labels)]
    unusual = (name for name in usual if any(row[name] != usual[name] for row in cells))
    return list(dict.fromkeys([names.PICKED, *unusual]))


def source_of(label_columns: Sequence[str], columns: Iterable[str]) -> LabelSource:
    """A column that `predict` wrote holds the model's own labels."""
    is_predicted = set(label_columns) & set(names.predicted(columns))
    return LabelSource.MODEL if is_predicted else LabelSource.PERSON
