"""One label from the answers of several annotators."""

from collections import Counter

from hf_cat.files.table import Cell

Votes = list[list[Cell]]  # what each annotator chose

DISAGREEMENT = (
    "Annotators disagree on {:,} texts. The majority's label is taken, and a tie is unlabelled."
)


def differ(votes: Votes) -> bool:
    return len(set(map(_ballot, votes))) > 1


def majority(votes: Votes) -> list[Cell] | None:
    tally = Counter(map(_ballot, votes))
    return next((labels for labels in votes if tally[_ballot(labels)] > len(votes) / 2), None)


def _ballot(labels: list[Cell]) -> frozenset[str]:
    return frozenset(map(str, labels))
