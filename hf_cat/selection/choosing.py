"""The rows worth most: cluster centres at first, then uncertain and diverse ones."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress, filterfalse

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize, scale

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input
from hf_cat.data.near_duplicates import near_duplicate_groups
from hf_cat.data.provenance import Selection
from hf_cat.data.random_rows import (
    are_leftovers_fair,
    in_random_order,
    is_reserved,
    random_rows_due,
)
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.selection.active_learner import ActiveLearner
from hf_cat.training.results import Trained

SHORTLIST = 5  # uncertain rows that are clustered for each one that is picked
MAX_SHORTLIST_SHARE = 1 / 3  # or in a small file, the picks would be as easy as any
MAX_SPARES = 20  # rows looked at for each one picked, where many are near-duplicates


def for_guiding(data: Corpus) -> Corpus:
    """What the picker may know: to it, the random rows have no label."""
    guides = [label.can_guide for label in data.labelled.provenance]
    if all(guides):
        return data
    rows, hidden = data.labelled.where(guides), data.labelled.where(np.logical_not(guides))
    unlabelled = [*data.unlabelled, *hidden.inputs]
    return replace(data, labelled=rows, unlabelled=unlabelled).with_learnable_classes()


def choose_rows(
    learner: ActiveLearner, guide: Trained | None, data: Corpus, count: int
) -> dict[Input, Selection]:
    """The next questions, with the random rows that are due spread among those that are picked."""
    if again := dict.fromkeys(data.to_relabel[:count], Selection.IN_REVIEW):
        rest = replace(
            data, unlabelled=[x for x in data.unlabelled if x not in again], to_relabel=()
        )
        return again | choose_rows(learner, guide, rest, count - len(again))
    labelled, seed = data.labelled, learner.settings.seed
    asked = (label.selection for label in labelled.provenance if not label.is_model_labelled)
    drawn = draw_rows(data, random_rows_due(asked, count), seed)
    taken = [*labelled.inputs, *drawn]
    picked = pick_rows(learner, guide, learner.candidates(data), taken, count - len(drawn))
    places = {
        item: (place / len(part), how)
        for part, how in ((picked, Selection.BY_MODEL), (drawn, Selection.AT_RANDOM))
        for place, item in enumerate(part, 1)
    }
    return {item: places[item][1] for item in sorted(places, key=lambda item: places[item][0])}


def pick_rows(
    learner: ActiveLearner,
    guide: Trained | None,
    candidates: Sequence[Input],
    taken: Sequence[Input],
    count: int,
) -> list[Input]:
    """The candidates worth most, none of them a near-duplicate of another or of a `taken` text.

    :param guide: A model of the corpus `for_guiding`.
    """
    seed = learner.settings.seed
    reserved = list(filter(is_reserved, candidates))
    free = list(filterfalse(is_reserved, candidates))
    ranked: list[int] = []
    if free and count:
        points = normalize(scale(learner.features(free)[:, -1].double().numpy()))
        if guide and (rows := guide.result.data.labelled):
            scores, config = learner.scores(guide, free), guide.model.config
            counts = np.array([rows.class_counts.get(x, 0) for x in config.labels])
            ranked = _by_worth(points, scores, counts, config, count, seed)
        else:
            ranked = _centres(points, count, seed)
    # The reserved texts come only once all others are used up.
    return _distinct([*(free[i] for i in ranked), *free, *reserved], taken, count)


def draw_rows(data: Corpus, count: int, seed: int) -> list[Input]:
    """At random, from the texts that no person has labelled."""
    is_open = np.array([label.is_model_labelled for label in data.labelled.provenance], bool)
    candidates = [*data.unlabelled, *data.labelled.where(is_open).inputs]
    by_people = data.labelled.where(~is_open)
    picked = sum(not label.can_score for label in by_people.provenance)
    if not are_leftovers_fair(picked, len(candidates) + len(by_people)):
        candidates = list(filter(is_reserved, candidates))
    return _distinct(in_random_order(candidates, seed), by_people.inputs, count)


def _distinct(ranked: list[Input], taken: Sequence[Input], count: int) -> list[Input]:
    looked_at = list(dict.fromkeys(ranked))[: MAX_SPARES * count]
    groups = near_duplicate_groups([*taken, *looked_at])[len(taken) :]
    is_first = groups == np.arange(len(taken), len(taken) + len(looked_at))
    return list(compress(looked_at, is_first))[:count]


def _by_worth(
    points: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    config: BertWithDomainCNNConfig,
    count: int,
    seed: int,
) -> list[int]:
    """`counts` are each class's labelled rows: doubt about a rare class is worth more."""
    commonness = np.sqrt(counts + 1)
    if config.task == "multi_label":
        margins = (np.abs(scores - (config.thresholds or 0.5)) * commonness).min(1)
    else:
        second, first = np.partition(scores, -2)[:, -2:].T
        margins = (first - second) * commonness[scores.argmax(1)]
    unseen = scores[:, counts == 0].argmax(0)[: count // 2].tolist()  # their likeliest rows
    order = margins.argsort(kind="stable")
    shortlist = order[: min(SHORTLIST * count, max(count, int(MAX_SHORTLIST_SHARE * len(order))))]
    centres = shortlist[_centres(points[shortlist], count - len(unseen), seed)]
    return list(chain(unseen, centres.tolist(), order.tolist()))


def _centres(points: np.ndarray, count: int, seed: int) -> list[int]:
    """The row nearest to each cluster's centre, the largest cluster first."""
    clusters = KMeans(min(count, len(points)), n_init=1, max_iter=30, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of fewer distinct points than clusters
        nearest = clusters.fit_transform(points.astype(np.float32)).argmin(0)
    sizes = np.bincount(clusters.labels_, minlength=len(nearest))
    return nearest[(-sizes).argsort(kind="stable")].tolist()
