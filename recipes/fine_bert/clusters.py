"""A vector's cluster as a further feature, fitted once on the training vectors."""

import torch
from sklearn.cluster import KMeans, SpectralClustering
from torch import Tensor, nn
from torch.nn import functional

CLUSTERS = 5  # one for each grade of SST-5
NEIGHBOURS = 10


class ClusterFeatures(nn.Module):
    """Each vector, or its approximation of a low `rank`, then its cluster as five indicators.

    A vector joins the cluster of its nearest anchor: a centre for k-means, and a training vector
    for spectral clustering, which has no rule of its own for new points. So, unlike with the
    report's clustering of each batch, a row's features depend on no other row that is scored.
    """

    mean: Tensor
    axes: Tensor
    anchors: Tensor
    clusters: Tensor

    def __init__(self, vectors: Tensor, kind: str, rank: int | None, seed: int) -> None:
        super().__init__()
        self.register_buffer("mean", vectors.mean(0))
        if rank is None:
            self.register_buffer("axes", torch.eye(vectors.shape[1]))
        else:
            axes = torch.linalg.svd(vectors - self.mean, full_matrices=False).Vh
            self.register_buffer("axes", axes[:rank])
        anchors, clusters = FITTERS[kind](self._coordinates(vectors), seed)
        self.register_buffer("anchors", anchors)
        self.register_buffer("clusters", clusters)

    def forward(self, vectors: Tensor) -> Tensor:
        coordinates = self._coordinates(vectors)
        cluster = self.clusters[torch.cdist(coordinates, self.anchors).argmin(1)]
        approximation = coordinates @ self.axes + self.mean
        return torch.cat([approximation, functional.one_hot(cluster, CLUSTERS)], dim=1)

    def _coordinates(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) @ self.axes.T


def _k_means(points: Tensor, seed: int) -> tuple[Tensor, Tensor]:
    fitted = KMeans(CLUSTERS, n_init=10, random_state=seed).fit(points.numpy())
    return torch.from_numpy(fitted.cluster_centers_), torch.arange(CLUSTERS)


def _spectral(points: Tensor, seed: int) -> tuple[Tensor, Tensor]:
    clustering = SpectralClustering(
        CLUSTERS, affinity="nearest_neighbors", n_neighbors=NEIGHBOURS, random_state=seed
    )
    return points, torch.from_numpy(clustering.fit_predict(points.numpy())).long()


FITTERS = {"k-means": _k_means, "spectral": _spectral}
