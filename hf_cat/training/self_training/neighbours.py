"""Let each text's scores lean on those of its nearest neighbours (Zhou et al., 2004)."""

import numpy as np
import torch
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from torch import Tensor
from torch.nn import functional

NEIGHBOURS = 10
STEPS = 8
FROM_NEIGHBOURS = 0.8
MIN_ROWS_PER_NEIGHBOUR = 20  # in a small pool, the tenth nearest text is no neighbour


def neighbour_graph(vectors: Tensor) -> sparse.csr_array:
    """Sparse, symmetric and degree-normalised, with an edge's weight the cube of its cosine."""
    count = min(NEIGHBOURS, len(vectors) // MIN_ROWS_PER_NEIGHBOUR)
    if not count:
        return sparse.eye_array(len(vectors), dtype=np.float32, format="csr")
    units = functional.normalize(vectors).numpy()
    edges = sparse.csr_array(kneighbors_graph(units, count, mode="distance"), dtype=np.float32)
    edges.data = (1 - edges.data**2 / 2).clip(min=0) ** 3
    edges = edges + edges.T
    scale = sparse.diags_array(1 / np.sqrt(edges.sum(1) + 1e-9))
    return (scale @ edges @ scale).tocsr()


def smooth(probabilities: Tensor, graph: sparse.csr_array) -> Tensor:
    start = current = probabilities.numpy()
    for _ in range(STEPS):
        current = FROM_NEIGHBOURS * (graph @ current) + (1 - FROM_NEIGHBOURS) * start
    return functional.normalize(torch.from_numpy(current).float(), p=1)
