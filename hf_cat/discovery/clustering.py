"""Group texts by their vectors. Every text is in a group."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import normalize

MIN_NEIGHBOURS, MAX_NEIGHBOURS, VOTERS = 3, 15, 10
FALL_OFF, MUTUAL_WEIGHT = 1.3, 4
STEPS, FROM_NEIGHBOURS = 12, 0.9
AXES_A_GROUP, MIN_AXES, MAX_AXES = 2, 8, 96


@dataclass(frozen=True)
class Clusters:
    of_text: np.ndarray
    units: np.ndarray  # each text's vector, standardised
    points: np.ndarray  # and where it lies among its neighbours
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, count: int, seed: int) -> Self:
        """Each text moves towards its neighbours. Ward's linkage then gives k-means its start."""
        mean, variance = vectors.mean(0), vectors.var(0)
        scale = 1 / np.sqrt(0.9 * variance + 0.1 * variance.mean() + 1e-12)
        smooth = units = normalize((vectors - mean) * scale)
        neighbours = MIN_NEIGHBOURS + len(units) // (2 * count)  # which should share a group
        graph = _neighbour_graph(units, min(neighbours, MAX_NEIGHBOURS))
        for _ in range(STEPS):
            smooth = FROM_NEIGHBOURS * (graph @ smooth) + (1 - FROM_NEIGHBOURS) * units
        axes = min(max(AXES_A_GROUP * count, MIN_AXES), MAX_AXES, *units.shape)
        with warnings.catch_warnings(action="ignore"):  # of fewer distinct points than groups
            points = normalize(PCA(axes, random_state=seed).fit_transform(smooth))
            first = hierarchy.fcluster(hierarchy.ward(points), count, "maxclust")
            starts = np.array([points[first == i].mean(0) for i in np.unique(first)])
            found = KMeans(len(starts), init=starts, n_init=1).fit_predict(points)
        return cls(np.unique(found, return_inverse=True)[1], units, points, mean, scale)

    @cached_property
    def members(self) -> list[np.ndarray]:
        """Each group's texts, the most typical first."""
        groups = (np.flatnonzero(self.of_text == i) for i in range(self.of_text.max() + 1))
        return [
            x[np.argsort(-self.units[x] @ self.units[x].mean(0), kind="stable")] for x in groups
        ]

    @property
    def similarities(self) -> np.ndarray:
        """The cosine between each two groups' means."""
        means = normalize([self.units[members].mean(0) for members in self.members])
        return means @ means.T

    def assign(self, vectors: np.ndarray) -> np.ndarray:
        """Other texts go where their neighbours are."""
        voters = KNeighborsClassifier(min(VOTERS, len(self.units)), weights="distance")
        return voters.fit(self.units, self.of_text).predict(
            normalize((vectors - self.mean) * self.scale)
        )


def _neighbour_graph(units: np.ndarray, count: int) -> sparse.csr_array:
    """Each row sums to 1. Distances count by each text's own scale, and mutual neighbours most."""
    distances, nearest = NearestNeighbors(n_neighbors=count).fit(units).kneighbors()
    gaps = distances**2 - distances[:, :1] ** 2
    weights = np.exp(-FALL_OFF * gaps / (gaps.mean(1, keepdims=True) + 1e-6)).astype(np.float32)
    starts = np.arange(len(units) + 1) * count
    edges = sparse.csr_array((weights.ravel(), nearest.ravel(), starts), (len(units),) * 2)
    return normalize(edges + edges.T + MUTUAL_WEIGHT * edges.multiply(edges.T).sqrt(), "l1")
