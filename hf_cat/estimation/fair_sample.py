"""Rows that were picked for being hard, or for being easy, would bias an estimate."""

from collections.abc import Set
from dataclasses import replace

from hf_cat.data.labelled import Input
from hf_cat.estimation.scored import Scored

MIN_FAIR_ROWS = 30


def on_fair_sample(scored: Scored, picked: Set[Input]) -> tuple[Scored, list[str]]:
    """The scores of the rows that were not picked, once those are enough, and else a note."""
    fair = [i for i, item in enumerate(scored.data.inputs) if item not in picked]
    if len(fair) == len(scored.data):
        return scored, []
    if len(fair) >= MIN_FAIR_ROWS:
        how = f"{scored.how}, leaving out those that were picked on purpose"
        return replace(scored.select(fair), how=how), []
    return replace(scored, how=f"{scored.how}, some of which were picked on purpose"), [
        "The estimate includes rows that were picked on purpose, so it is biased: low, if they "
        f"were the hard ones. It will leave them out once {MIN_FAIR_ROWS} rows are picked at "
        f"random, and there are {len(fair)}."
    ]
