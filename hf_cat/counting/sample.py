"""The rows that a person labelled at random, if they can check the model on these very texts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hf_cat.data.labelled import Input, Label, SourceRow, identity, to_truth
from hf_cat.data.provenance import MIN_FAIR_ROWS, Selection
from hf_cat.data.random_rows import marks_of
from hf_cat.data.rows import read_rows
from hf_cat.estimation.shares import Sample
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Table
from hf_cat.inference.spec import ModelSpec

MIN_CHANCE = 0.001  # that a fair sample would miss so long a stretch at one end of the file


@dataclass(frozen=True)
class FoundSample:
    classes: list[Label]  # the model's, and then any that only the person gave
    rows: np.ndarray  # every counted row that has one of the sample's texts
    texts: np.ndarray  # and which of those it has
    truth: np.ndarray  # of each text

    def within(self, is_kept: np.ndarray) -> Sample:
        """Its rows are numbered among those that are kept."""
        here = is_kept[self.rows]
        texts, first, copies = np.unique(self.texts[here], return_index=True, return_counts=True)
        return Sample((is_kept.cumsum() - 1)[self.rows[here][first]], copies, self.truth[texts])


def random_labels(
    sheets: Sequence[Table], options: ReadOptions, spec: ModelSpec
) -> list[SourceRow]:
    like = replace(spec.columns, are_named=True)
    read = (read_rows(replace(x, notes=[]), options, like, require_labels=False) for x in sheets)
    rows = (row for sheet in read for row in sheet.rows if row.label is not None)
    drawn = (x for x in rows if x.provenance.selection == Selection.AT_RANDOM)
    return list({identity(x.input): x for x in drawn if x.provenance.can_score}.values())


def find_sample(
    labelled: list[SourceRow], inputs: Iterable[Input], spec: ModelSpec
) -> tuple[FoundSample | None, list[str]]:
    """The sample among the `inputs` that are counted, or else why it is not used."""
    if not labelled:
        return None, []
    number = {identity(row.input): i for i, row in enumerate(labelled)}
    text_of_row = np.fromiter((number.get(identity(item), -1) for item in inputs), np.int32)
    rows = np.flatnonzero(text_of_row >= 0)
    found = [labelled[i] for i in np.unique(text_of_row[rows])]
    if problem := _problem(labelled, len(found), rows, len(text_of_row), spec):
        return None, [f"The {len(labelled):,} random rows are not used, since {problem}."]
    lists = [x.label if isinstance(x.label, list) else [x.label] for x in labelled]
    classes = list(
        dict.fromkeys([*spec.labels, *(x for row in lists for x in row if x is not None)])
    )
    truth = to_truth(lists, "multi_label", classes)
    return FoundSample(classes, rows, text_of_row[rows], truth), []


def _problem(
    labelled: list[SourceRow], found: int, rows: np.ndarray, total: int, spec: ModelSpec
) -> str | None:
    if marks_of(row.input for row in labelled) & set(spec.random_row_marks):
        return "the model has trained on them"
    if found < MIN_FAIR_ROWS:
        return f"only {found} are among the counted texts, and it takes {MIN_FAIR_ROWS}"
    missed = max(rows[0], total - 1 - rows[-1]) / total
    if (1 - missed) ** found < MIN_CHANCE:
        return f"they miss {missed:.0%} of the rows at one end, and so are a sample of the rest"
    return None
