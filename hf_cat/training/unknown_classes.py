"""Unless the user names the classes, new texts may be of one that no row has.

That happens about as often as a row is the only one of its class (Good, 1953).
"""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from hf_cat.data.corpus import Corpus
from hf_cat.estimation.calibration import flattening
from hf_cat.estimation.scored import Scored
from hf_cat.model import BertWithDomainCNN

MIN_LONE_SHARE = 0.05  # of the rows. Fewer change too little to tell


def with_lone_rows_missed(scored: Scored, corpus: Corpus) -> Scored:
    """Without its only row, a class would be unknown."""
    if not (is_lone := _is_lone(scored, corpus)).any():
        return scored
    scores = np.where(is_lone[:, None] & (scored.truth > 0), 0, scored.scores.clip(min=1e-30))
    return replace(scored, scores=scores / scores.sum(1, keepdims=True))


def allow_for_unknown_classes(
    model: BertWithDomainCNN, scored: Scored, corpus: Corpus
) -> tuple[Scored, list[str]]:
    """Make the model only as sure as it is right, with the lone rows missed, and say so."""
    is_lone = _is_lone(scored, corpus)
    if is_lone.mean() < MIN_LONE_SHARE:
        return scored, []
    logits = np.log(scored.scores.clip(min=1e-30))
    factor = flattening(logits, float(scored.right.mean()))
    for parameter in model.classifier.linear.parameters():
        parameter.detach().mul_(factor)
    note = (
        f"{is_lone.mean():.0%} of the rows are the only one of their class, so about as many new "
        "texts will be of a class that has no row. The scores allow for that. If these are all "
        "the classes, name them with --labels."
    )
    scores = softmax(factor * logits, axis=1) * (scored.scores > 0)
    return replace(scored, scores=scores), [note]


def _is_lone(scored: Scored, corpus: Corpus) -> np.ndarray:
    if corpus.classes or scored.task != "classification":
        return np.zeros(len(scored.data), bool)
    texts = set(zip(corpus.labelled.labels, corpus.groups, strict=True))
    counts = Counter(label for label, _ in texts)
    return np.array([counts[label] == 1 for label in scored.data.labels])
