"""Rows that were picked on purpose, or that a model labelled, would bias an estimate."""

from dataclasses import replace
from statistics import fmean

from hf_cat.data.labelled import LabelledTexts
from hf_cat.data.provenance import Selection, ask_for_rows, missing_fair_rows, unfairness
from hf_cat.estimation.scored import Scored
from hf_cat.files.table import listing

MAX_ROWS_A_CLASS_FOR_FLOOR = 8
# Rows that trained each other's models err together (Bates, Hastie and Tibshirani, 2024).
SHARED_ERROR = 0.5  # the variance that this adds, in the draws of recipes/estimates.py
MIN_EVENNESS = 0.6  # the smallest class, beside the mean one


def on_fair_sample(scored: Scored, training_rows: LabelledTexts | None = None) -> Scored | None:
    """The scores of the rows that may give an estimate, once those are enough.

    :param training_rows: Those that the scored rows were held out from, if they were.
    """
    if missing_fair_rows(scored.data.provenance):
        return None
    fair = [i for i, label in enumerate(scored.data.provenance) if label.can_score]
    if len(fair) < len(scored.data):
        how = f"{scored.how}, leaving out those that were {unfairness(scored.data.provenance)}"
        scored = replace(scored.select(fair), how=how)
    if split := scored.data.reading.unscored:
        how = f"{scored.how}, and only on texts outside {listing(split)}, which was split"
        scored = replace(scored, how=how)
    if not training_rows:
        return scored
    design_effect = 1 + SHARED_ERROR * len(scored.data) / len(training_rows)
    return replace(
        scored, is_floor=_has_few_of_each_class(training_rows), design_effect=design_effect
    )


def _has_few_of_each_class(rows: LabelledTexts) -> bool:
    """Then a held-out row meets a smaller class than a new text will.

    Among random rows it does not, since a row more often comes from a class that got many.
    """
    if rows.task != "classification" or Selection.AT_RANDOM in {
        x.selection for x in rows.provenance
    }:
        return False
    counts = rows.class_counts.values()
    is_even = min(counts) >= max(2, MIN_EVENNESS * fmean(counts)) or max(counts) == 1
    return is_even and fmean(counts) <= MAX_ROWS_A_CLASS_FOR_FLOOR


def note_on_missing_rows(rows: LabelledTexts) -> str:
    return (
        f"Rows that were {unfairness(rows.provenance)} say nothing of accuracy, so none is given. "
        f"{ask_for_rows(missing_fair_rows(rows.provenance))}"
    )
