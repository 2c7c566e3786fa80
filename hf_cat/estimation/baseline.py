"""Whether a model does better than one that gives every text the same answer."""

from typing import TYPE_CHECKING

import numpy as np

from hf_cat.estimation.wording import figure

if TYPE_CHECKING:
    from hf_cat.estimation.scored import Scored

ADVICE = "Check the columns and the labels, add rows, or try another method."


def baseline_warning(scored: "Scored | None") -> str | None:
    """What to say, before anything else, of a model that has learnt nothing of use."""
    if scored is None:
        return None
    checks = {"classification": _majority_class, "multi_label": _commonest_labels}
    verdict = checks.get(scored.task, _middle_value)(scored)
    return verdict and f"This model {verdict}. {ADVICE}"


def with_warning_first(notes: list[str], scored: "Scored | None") -> list[str]:
    if warning := baseline_warning(scored):
        return [warning, *(note for note in notes if note != warning)]
    return notes


def _majority_class(scored: "Scored") -> str | None:
    counts = scored.data.class_counts
    common = max(counts, key=counts.__getitem__)
    # Where one class dominates, a useful model may trade accuracy for finding the others.
    is_rare = np.array([label != common for label in scored.data.labels])
    finds_rare = scored.is_imbalanced and scored.right[is_rare].any()
    share = counts[common] / len(scored.data)
    # A model that guesses is above the majority's share half the time.
    if len(counts) < 2 or scored.interval("accuracy")[0] > share or finds_rare:
        return None
    verb = "may be" if scored.is_floor or scored.right.sum() > counts[common] else "is"
    baseline = f"always answering {common!r} gets {figure(share)}"
    return f"{verb} no better than the majority class: {baseline}"


def _commonest_labels(scored: "Scored") -> str | None:
    counts, rows = np.sort(scored.truth.sum(0))[::-1], len(scored.data)
    # The micro-F1 of always giving the commonest label, the two commonest, and so on.
    f1 = 2 * counts.cumsum() / (rows * np.arange(1, len(counts) + 1) + counts.sum())
    if (scored.truth == scored.truth[0]).all() or scored.metrics["f1_micro"] > f1.max() + 1e-6:
        return None
    baseline = f"the commonest labels, which gets a micro-F1 of {figure(f1.max())}"
    return f"is no better than always answering {baseline}"


def _middle_value(scored: "Scored") -> str | None:
    error = float(np.abs(scored.truth - np.median(scored.truth)).mean())
    if not error or scored.metrics["mae"] < error:
        return None
    baseline = f"the middle value, which is off by {figure(error, 'mae')} on average"
    return f"is no better than always answering {baseline}"
