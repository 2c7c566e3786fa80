"""The page of `discover`: a map of the texts, beside the groups."""

from typing import NamedTuple

import numpy as np
from sklearn.manifold import TSNE

from hf_cat.discovery.groups import Discovery
from hf_cat.reporting.rendering import render

MARGIN = 3  # of the map's 100 units


class Dot(NamedTuple):
    x: float
    y: float
    text: str


def render_groups(found: Discovery, title: str | None) -> str:
    texts, points, groups = found.sample
    flat = TSNE(perplexity=min(30, len(points) / 4), max_iter=500, random_state=0).fit_transform(
        points + np.random.default_rng(0).normal(0, 1e-4, points.shape)  # which may all be equal
    )
    flat = (flat - flat.min(0)) / np.ptp(flat, axis=0) * (100 - 2 * MARGIN) + MARGIN
    dots: dict[int | None, list[Dot]] = {None: []}
    for (x, y), text, group in zip(
        flat.astype(float).round(1).tolist(), texts, groups, strict=True
    ):
        dots.setdefault(group, []).append(Dot(x, y, text))
    return render(
        "groups.html",
        title=title or ("Is there a new class?" if found.seeks_new else "Groups of texts"),
        found=found,
        dots=dots,
        centres={group: _most_central(own) for group, own in dots.items() if group is not None},
        notes=found.notes,
        warning=None,
        quotes_rows=True,
    )


def _most_central(dots: list[Dot]) -> Dot:
    places = np.array([(dot.x, dot.y) for dot in dots])
    return dots[np.abs(places[:, None] - places).sum((1, 2)).argmin()]
