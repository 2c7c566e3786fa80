"""A text or a personal detail in the label column, which a model would publish as a class."""

import re
from statistics import median

from hf_cat.data.labelled import Label, LabelledTexts
from hf_cat.errors import CatError
from hf_cat.files.table import listing

_MAX_SHORT_WORDS = 4
_DETAIL = re.compile(r"\w@[\w-]++\.\w|https?://|\d(?:[ ()./-]{0,2}\d){6}")


def refuse_stray_labels(data: LabelledTexts) -> None:
    """Only a class of one row that is unlike the others, since all may be long, or addresses."""
    counts = data.class_counts
    lone = [label for label, count in counts.items() if count == 1]
    if not lone:
        return
    recurring = [_words(label) for label, count in counts.items() if count > 1]
    max_words = max(_MAX_SHORT_WORDS, 2 * max(recurring, default=median(map(_words, counts))))
    details = {label for label in counts if _DETAIL.search(str(label))}
    are_details_rare = len(details) <= len(counts) / 2
    for label in lone:
        is_stray = _words(label) > max_words or (label in details and are_details_rare)
        if is_stray and label not in data.declared_classes:
            row = data.where(label in labels for labels in data.label_lists).rows[0]
            raise CatError(
                f"Only row {row} has the label {listing([label])}, which looks "
                "like a text or a personal detail. The model and its card would quote it. Correct "
                "that row or, if this is a class, name all the classes with --labels."
            )


def _words(label: Label) -> int:
    return len(str(label).split())
