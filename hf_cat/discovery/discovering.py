"""Group a sample of the texts, describe the groups, and then place every other text in one."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import LabelledTexts
from hf_cat.data.near_duplicates import near_duplicate_groups
from hf_cat.data.spelling import class_key
from hf_cat.discovery.clustering import Clusters
from hf_cat.discovery.groups import TYPICAL_TEXTS, Discovery, Group, MapTexts
from hf_cat.discovery.keywords import keywords_of, name_from
from hf_cat.errors import CatError
from hf_cat.progress import track
from hf_cat.selection.active_learner import ActiveLearner
from hf_cat.training.settings import Settings

MIN_TEXTS, MAX_GROUPS = 10, 500
MAX_CHOSEN_GROUPS, MAX_CHOSEN_PARTS = 20, 4  # which a person can read through; and of a split
EXAMPLES, MAX_EXAMPLE_CHARACTERS = 8, 400
MAP_TEXTS = 1500
CHUNK = 1024

Rows = Mapping[str, Sequence[int]]  # each text, and where the file has it
Embed = Callable[[Sequence[str]], np.ndarray]
Namer = Callable[[Sequence[Group]], tuple[list[Group], list[str]]]  # which gives notes too


def check_group_count(texts: int, count: int | None) -> None:
    if texts < MIN_TEXTS:
        raise CatError(f"Finding groups takes at least {MIN_TEXTS} different texts, not {texts}.")
    most = min(MAX_GROUPS, texts // 2)
    if count is not None and not (isinstance(count, int) and 2 <= count <= most):
        raise CatError(f"For these texts, --count must be from 2 to {most}, not {count!r}.")


def readable_count(texts: int, most: int = MAX_CHOSEN_GROUPS) -> int:
    """No score finds the number that a person means, and merging is easier than splitting."""
    return max(2, min(most, round(math.sqrt(texts / 3))))


def find_groups(
    rows: Rows,
    settings: Settings,
    count: int,
    namer: Namer | None = None,
    taken: Sequence[object] = (),
) -> Discovery:
    """:param taken: Names that no group may have."""
    corpus = Corpus(LabelledTexts([], [], "classification", []), unlabelled=list(rows))
    learner = ActiveLearner(settings, corpus)
    sample = list(map(str, learner.candidates(corpus)))  # which training will find in the cache
    check_group_count(len(sample), count)
    clusters = Clusters.of(learner.features(sample)[:, -1].numpy(), count, settings.seed)
    groups, notes = describe_clusters(sample, clusters, range(len(clusters.members)), namer, taken)
    groups = with_closest(groups, clusters)
    found = assign_rows(
        rows, sample, clusters, lambda x: learner.last_layer_once(x).numpy(), groups
    )
    order = sorted(found, key=lambda number: -found[number].size)
    if len(order) < count:
        notes.append(f"The texts are too alike for more than {len(order)} groups.")
    return build_discovery(
        {number: found[number] for number in order}, rows, sample, clusters, notes
    )


def describe_clusters(
    sample: Sequence[str],
    clusters: Clusters,
    wanted: Sequence[int],
    namer: Namer | None,
    taken: Sequence[object],
) -> tuple[dict[int, Group], list[str]]:
    """The wanted clusters as groups, by their numbers, and any notes."""
    texts = [[sample[i] for i in members] for members in clusters.members]
    keywords = keywords_of(texts)
    examples = _examples([texts[i] for i in wanted])
    groups = [
        Group(name_from(keywords[i]) or "unnamed", keywords[i], own)
        for i, own in zip(wanted, examples, strict=True)
    ]
    groups, notes = namer(groups) if namer and groups else (groups, [])
    used = set(map(_name_key, taken))
    for i, group in enumerate(groups):
        names = (group.name if n == 1 else f"{group.name} {n}" for n in range(1, len(used) + 2))
        groups[i] = replace(group, name=next(x for x in names if _name_key(x) not in used))
        used.add(_name_key(groups[i].name))
    return dict(zip(wanted, groups, strict=True)), notes


def with_closest(groups: dict[int, Group], clusters: Clusters) -> dict[int, Group]:
    if len(groups) < 2:
        return groups
    cosines = clusters.similarities - 3 * np.eye(len(groups))
    return {
        i: replace(
            group, closest=groups[cosines[i].argmax()].name, similarity=cosines[i].max().item()
        )
        for i, group in groups.items()
    }


def assign_rows(
    rows: Rows, sample: Sequence[str], clusters: Clusters, embed: Embed, groups: dict[int, Group]
) -> dict[int, Group]:
    """With their texts and rows."""
    cluster_of = dict(zip(sample, clusters.of_text.tolist(), strict=True))
    others = [text for text in rows if text not in cluster_of]
    for start in track(range(0, len(others), CHUNK), "Placing the other texts"):
        chunk = others[start : start + CHUNK]
        cluster_of.update(zip(chunk, clusters.assign(embed(chunk)).tolist(), strict=True))
    texts = defaultdict[int, list[str]](list)
    for text in rows:
        texts[cluster_of[text]].append(text)
    return {
        i: replace(group, texts=texts[i], rows=sorted(row for x in texts[i] for row in rows[x]))
        for i, group in groups.items()
    }


def build_discovery(
    groups: dict[int, Group],
    rows: Rows,
    sample: Sequence[str],
    clusters: Clusters,
    notes: list[str],
) -> Discovery:
    place = {number: i for i, number in enumerate(groups)}
    places = list(map(place.get, clusters.of_text[:MAP_TEXTS].tolist()))
    # The smoothed points alone would pile up.
    points = np.c_[clusters.points[:MAP_TEXTS] / 2, clusters.units[:MAP_TEXTS]]
    drawn = MapTexts(list(sample[:MAP_TEXTS]), points, places)
    return Discovery(list(groups.values()), sum(map(len, rows.values())), notes, drawn)


def _examples(groups: list[list[str]]) -> list[list[str]]:
    """From each group's more typical half, and spread over it, so that they show its breadth."""
    halves = (ranked[: max(TYPICAL_TEXTS, len(ranked) // 2)] for ranked in groups)
    spread = [half[:: max(1, len(half) // (2 * EXAMPLES))] for half in halves]
    every = [text for own in spread for text in own]
    alike = dict(zip(every, near_duplicate_groups(every).tolist(), strict=True))
    examples = []
    for own in spread:
        firsts: dict[int, str] = {}
        for text in own:
            firsts.setdefault(alike[text], _opening(text))
        examples.append(list(firsts.values())[:EXAMPLES])
    return examples


def _opening(text: str) -> str:
    if len(text) > MAX_EXAMPLE_CHARACTERS:
        text = text[:MAX_EXAMPLE_CHARACTERS] + "…"
    return " ".join(text.split())


def _name_key(name: object) -> str:
    return class_key(str(name).replace("_", " ").replace("-", " "))
