"""Rows that were picked on purpose, or that a model labelled, would bias an estimate."""

from dataclasses import replace
from statistics import median

from hf_cat.data.labelled import LabelledTexts
from hf_cat.data.provenance import LabelSource, missing_fair_rows
from hf_cat.estimation.scored import Scored

MAX_ROWS_A_CLASS_FOR_FLOOR = 3


def on_fair_sample(scored: Scored, training_rows: LabelledTexts) -> Scored | None:
    """The scores of the rows that may give an estimate, once those are enough."""
    if missing_fair_rows(scored.data.provenance):
        return None
    fair = [i for i, label in enumerate(scored.data.provenance) if label.can_score]
    if len(fair) < len(scored.data):
        how = f"{scored.how}, leaving out those that were {_unfair(scored.data)}"
        scored = replace(scored.select(fair), how=how)
    counts = training_rows.class_counts.values()
    is_floor = scored.task == "classification" and median(counts) <= MAX_ROWS_A_CLASS_FOR_FLOOR
    return replace(scored, is_floor=is_floor)


def note_on_missing_rows(rows: LabelledTexts) -> str:
    count = missing_fair_rows(rows.provenance)
    return (
        f"There is no estimate, since rows that were {_unfair(rows)} say nothing of accuracy. "
        f"Label {count} more at random to get one: hf-cat suggest DATA --random --count {count} "
        "--output random.csv"
    )


def _unfair(rows: LabelledTexts) -> str:
    if all(label.source == LabelSource.PERSON for label in rows.provenance):
        return "picked on purpose"
    return "picked on purpose or model-labelled"
