"""Groups of texts that are far from every class that a model knows.

One unfamiliar text says little, since known classes have odd texts too. A whole group of texts
that are alike, unfamiliar and doubtfully answered says much.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from hf_cat.data.corpus import MAX_POOL, in_stable_order
from hf_cat.data.named_classes import NamedClass
from hf_cat.discovery.clustering import Clusters
from hf_cat.discovery.discovering import (
    Namer,
    Rows,
    assign_rows,
    build_discovery,
    describe_clusters,
)
from hf_cat.discovery.groups import Discovery
from hf_cat.errors import CatError
from hf_cat.inference.abstaining import UNFAMILIAR, are_unfamiliar
from hf_cat.inference.predictor import Predictor
from hf_cat.inference.scores import confidence_of, to_scores
from hf_cat.inference.spec import ModelSpec

SPARE_GROUPS, MIN_GROUPS, MIN_TEXTS_A_GROUP = 2, 14, 15
MIN_NEW_TEXTS = 8
COMMON_SHARE, MAX_COPIES = 0.005, 5  # a text counts once more for each such share of the rows
# An ordinary group has about 0.5. A small one is drawn towards that, as by this many more texts.
MAX_ORDINARINESS, ORDINARY_TEXTS, MAX_COUNTED_TEXTS = 0.17, 3, 30


def check_can_seek(predictor: Predictor) -> None:
    spec = predictor.spec
    if spec.task == "regression" or spec.pair_encoding:
        raise CatError("--model is for classes of single texts, not for pairs or numbers.")
    if not spec.has_familiarity:
        raise CatError(
            "This model has no class means to measure the texts against. Train it again, with the "
            "default method."
        )


def known_classes(spec: ModelSpec) -> tuple[NamedClass, ...]:
    return tuple(
        NamedClass(
            label,
            replaces=tuple(old for old, new in spec.label_codes.items() if label == new != old),
            split_from=tuple(old for old, parts in spec.split_classes.items() if label in parts),
        )
        for label in spec.labels
    )


def find_new_classes(
    rows: Rows, predictor: Predictor, count: int | None, seed: int, namer: Namer | None = None
) -> Discovery:
    spec, sample = predictor.spec, list(map(str, in_stable_order(rows, MAX_POOL)))

    def embed(texts: Sequence[str]) -> np.ndarray:
        return predictor.embeddings(texts)[:, spec.last_layer]

    chunks = [
        (x.embeddings[:, spec.last_layer].copy(), x.logits, x.familiarity)
        for x in predictor.outputs(sample)
    ]
    vectors, logits, familiarity = map(np.concatenate, zip(*chunks, strict=True))
    # A few texts that recur, as in an outage, would otherwise be too few for a group.
    often = COMMON_SHARE * sum(map(len, rows.values())) + 1
    copies = [min(MAX_COPIES, 1 + int(len(rows[text]) / often)) for text in sample]
    vectors, logits, familiarity = (x.repeat(copies, 0) for x in (vectors, logits, familiarity))
    sample = [text for text, times in zip(sample, copies, strict=True) for _ in range(times)]
    clusters = Clusters.of(vectors, count or groups_to_examine(len(spec.labels), len(sample)), seed)
    scores, members = to_scores(logits, spec.task), clusters.members
    wanted = far_clusters(clusters, familiarity, confidence_of(scores, spec.task, spec.thresholds))
    groups, notes = describe_clusters(sample, clusters, wanted, namer, spec.labels)
    for i, group in groups.items():
        [(answer, _)] = Counter(scores[members[i]].argmax(1).tolist()).most_common(1)
        groups[i] = replace(group, closest=str(spec.labels[answer]))
    if groups:
        groups = assign_rows(rows, sample, clusters, embed, groups)
    elif are_unfamiliar(unfamiliar := int(np.sum(familiarity < UNFAMILIAR)), len(sample)):
        share = unfamiliar / len(sample)
        notes.append(f"But {share:.0%} of the texts look unlike the training rows, one by one.")
    return replace(build_discovery(groups, rows, sample, clusters, notes), seeks_new=True)


def groups_to_examine(classes: int, texts: int) -> int:
    return max(2, min(max(classes + SPARE_GROUPS, MIN_GROUPS), texts // MIN_TEXTS_A_GROUP))


def far_clusters(clusters: Clusters, familiarity: np.ndarray, confidence: np.ndarray) -> list[int]:
    """The likeliest new class first."""
    sureness = rankdata(confidence) / len(confidence)
    found = [_ordinariness(familiarity[x], sureness[x]) for x in clusters.members]
    return [int(i) for i in np.argsort(found, kind="stable") if found[i] < MAX_ORDINARINESS]


def _ordinariness(familiarity: np.ndarray, sureness: np.ndarray) -> float:
    """Both are ranks from 0 to 1. A tuned model's familiarity alone misses a near class."""
    if len(familiarity) < MIN_NEW_TEXTS:
        return 1.0
    texts, own = min(len(familiarity), MAX_COUNTED_TEXTS), familiarity.mean() * sureness.mean()
    return float((texts * own**0.5 + ORDINARY_TEXTS * 0.5) / (texts + ORDINARY_TEXTS))
