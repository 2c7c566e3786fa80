"""Rows that were picked on purpose, or that a model labelled, would bias an estimate."""

from dataclasses import replace

from hf_cat.data.provenance import LabelSource
from hf_cat.estimation.scored import Scored

MIN_FAIR_ROWS = 30


def on_fair_sample(scored: Scored) -> tuple[Scored, list[str]]:
    """The scores of the rows that may give one, once those are enough, and else a note."""
    fair = [i for i, label in enumerate(scored.data.provenance) if label.can_score]
    if len(fair) == len(scored.data):
        return scored, []
    unfair = "picked on purpose"
    if any(label.source != LabelSource.PERSON for label in scored.data.provenance):
        unfair += " or model-labelled"
    if len(fair) >= MIN_FAIR_ROWS:
        how = f"{scored.how}, leaving out those that were {unfair}"
        return replace(scored.select(fair), how=how), []
    return replace(scored, how=f"{scored.how}, some of which were {unfair}"), [
        f"The estimate includes rows that were {unfair}, so it is biased: low, if they "
        f"were the hard ones. It will leave them out once {MIN_FAIR_ROWS} rows are picked at "
        f"random, and there are {len(fair)}."
    ]
