"""The rows that a person labelled at random, if they can check the model on these very texts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hf_cat.data.labelled import Input, Label, SourceRow, halves, identity, to_truth
from hf_cat.data.near_duplicates import near_duplicate_groups, repeat_groups
from hf_cat.data.provenance import MIN_FAIR_ROWS, Selection
from hf_cat.data.random_rows import marks_of
from hf_cat.data.rows import read_rows
from hf_cat.data.spelling import class_key
from hf_cat.estimation.shares import Sample
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Table, listing
from hf_cat.inference.spec import ModelSpec

MIN_CHANCE = 0.001  # that a fair sample would miss so long a stretch at one end of the file
MIN_LARGE_GROUP = 5  # of rows, if that is also half of what one row of the sample stands for
MIN_MISSED_TO_TELL = 0.05
COMPARED_CHARACTERS = 300  # of each text, to find near-duplicates in little memory


@dataclass(frozen=True)
class FoundSample:
    classes: list[Label]  # the model's, and then any that only the person gave
    truth: np.ndarray  # of each of its texts
    groups: np.ndarray  # and that text's group of near-duplicates
    group_of_row: np.ndarray
    texts_in_group: np.ndarray  # how many different ones, each of which could have been drawn

    def within(self, is_kept: np.ndarray) -> Sample:
        """Its rows are numbered among those that are kept.

        `suggest` draws texts and not rows, so each is weighed by the rows that it stands for.
        """
        groups, first, sizes = np.unique(
            self.group_of_row[is_kept], return_index=True, return_counts=True
        )
        is_here = np.isin(self.groups, groups)
        own, shares = np.searchsorted(groups, self.groups[is_here]), sizes / sizes.sum()
        is_large = (sizes >= MIN_LARGE_GROUP) & (shares > 0.5 / max(1, len(own)))
        is_draw = ~is_large[own]
        weights = np.where(is_draw, shares[own] / self.texts_in_group[groups[own]], shares[own])
        weights[is_draw] *= (1 - weights[~is_draw].sum()) / max(weights[is_draw].sum(), 1e-12)
        is_large[own] = False
        return Sample(first[own], weights, self.truth[is_here], is_draw, shares[is_large])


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
    numbers, openings = [], []
    for item in inputs:
        numbers.append(number.get(identity(item), -1))
        openings.append(" | ".join(text[:COMPARED_CHARACTERS] for text in halves(item)))
    rows = np.flatnonzero((text_of_row := np.array(numbers)) >= 0)
    lists = [x.label if isinstance(x.label, list) else [x.label] for x in labelled]
    given = [label for labels in lists for label in labels if label is not None]
    if problem := _problem(labelled, given, len(set(text_of_row[rows])), rows, len(numbers), spec):
        return None, [f"The {len(labelled):,} random rows are not used, since {problem}."]
    classes = list(dict.fromkeys([*spec.labels, *given]))
    group_of_row = near_duplicate_groups(openings)
    groups, first = np.unique(group_of_row[rows], return_index=True)
    truth = to_truth([lists[i] for i in text_of_row[rows[first]]], "multi_label", classes)
    texts_in_group = np.bincount(group_of_row[np.unique(repeat_groups(openings))])
    sample, notes = FoundSample(classes, truth, groups, group_of_row, texts_in_group), []
    if (missed := sample.within(np.ones(len(numbers), bool)).missed.sum()) > MIN_MISSED_TO_TELL:
        notes.append(
            f"{missed:.0%} of the rows are repeats of a few texts that the sample lacks, which "
            "widens the intervals. Add one row of each to the sheet, marked 'at random'."
        )
    return sample, notes


def _problem(
    labelled: list[SourceRow],
    labels: list,
    found: int,
    rows: np.ndarray,
    total: int,
    spec: ModelSpec,
) -> str | None:
    if marks_of(row.input for row in labelled) & set(spec.random_row_marks):
        return (
            "the model has trained on them, or on some. For new rows, give `suggest` every file "
            "that the model trained on"
        )
    if split := [x for x in spec.split_classes if class_key(x) in set(map(class_key, labels))]:
        return f"some have the label {listing(split)}, which has been split"
    if found < MIN_FAIR_ROWS:
        return f"only {found} are among the counted texts, and it takes {MIN_FAIR_ROWS}"
    missed = max(rows[0], total - 1 - rows[-1]) / total
    if (1 - missed) ** found < MIN_CHANCE:
        return f"they miss {missed:.0%} of the rows at one end, and so are a sample of the rest"
    return None
