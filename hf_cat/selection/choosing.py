"""The rows worth most: cluster centres at first, then uncertain and diverse ones."""

import warnings
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize, scale

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input
from hf_cat.data.near_duplicates import near_duplicate_groups
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.selection.active_learner import ActiveLearner
from hf_cat.training.results import Trained

RANDOM_SHARE = 0.2  # these rows give an estimate that the choosing cannot bias
SHORTLIST = 5  # uncertain rows that are clustered for each one that is picked
MAX_SPARES = 20  # rows looked at for each one picked, where many are near-duplicates


class Pick(NamedTuple):
    input: Input
    at_random: bool


def choose_rows(
    learner: ActiveLearner,
    fitted: Trained | None,
    data: Corpus,
    count: int,
    seed: int,
    random_share: float = RANDOM_SHARE,
) -> list[Pick]:
    """From `data.unlabelled`, without near-duplicates, the random rows spread among the rest."""
    candidates, labelled = data.unlabelled, data.labelled
    rng = np.random.default_rng([seed, len(labelled)])
    shuffled, wanted_random = rng.permutation(len(candidates)).tolist(), int(random_share * count)
    points = normalize(scale(learner.features(candidates)[:, -1].double().numpy()))
    if fitted and labelled:
        scores, config = learner.scores(fitted, candidates), fitted.model.config
        counts = np.array([labelled.class_counts.get(x, 0) for x in config.labels])
        ranked = _by_worth(points, scores, counts, config, count - wanted_random, seed)
    else:
        ranked = _centres(points, count - wanted_random, seed)
    random_rows, ranked = shuffled[: MAX_SPARES * wanted_random], ranked + shuffled[::-1]
    ranked = ranked[: MAX_SPARES * count]

    looked_at = list(dict.fromkeys(random_rows + ranked))
    groups = near_duplicate_groups([*labelled.inputs, *(candidates[i] for i in looked_at)]).tolist()
    group_of, taken = (
        dict(zip(looked_at, groups[len(labelled) :], strict=True)),
        set(groups[: len(labelled)]),
    )

    def without_near_duplicates(rows: Iterable[int]) -> Iterable[int]:
        for row in rows:
            if group_of[row] not in taken:
                taken.add(group_of[row])
                yield row

    at_random = list(islice(without_near_duplicates(random_rows), wanted_random))
    on_purpose = list(islice(without_near_duplicates(ranked), count - len(at_random)))
    picks = [Pick(candidates[i], False) for i in on_purpose]
    for place, row in enumerate(at_random, 1):
        picks.insert(round(place / random_share) - 1, Pick(candidates[row], True))
    return picks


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
    shortlist = order[: SHORTLIST * count]
    centres = shortlist[_centres(points[shortlist], count - len(unseen), seed)]
    return list(chain(unseen, centres.tolist(), order.tolist()))


def _centres(points: np.ndarray, count: int, seed: int) -> list[int]:
    """The row nearest to each cluster's centre, the largest cluster first."""
    clusters = KMeans(min(count, len(points)), n_init=1, max_iter=30, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of fewer distinct points than clusters
        nearest = clusters.fit_transform(points.astype(np.float32)).argmin(0)
    sizes = np.bincount(clusters.labels_, minlength=len(nearest))
    return nearest[(-sizes).argsort(kind="stable")].tolist()
