"""k-means and BERTopic, on the vectors of the encoder that hf_cat has."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from sklearn.cluster import KMeans


def groupers(
    texts: list[str], vectors: np.ndarray, count: int, seed: int
) -> dict[str, Callable[[], np.ndarray]]:
    _compile_umap()
    k_means = KMeans(count, n_init=10, random_state=seed)
    return {
        "k-means": partial(k_means.fit_predict, vectors),
        "BERTopic": partial(_by_bertopic, texts, vectors, seed, nr_topics=count + 1),
        "BERTopic with k-means": partial(_by_bertopic, texts, vectors, seed, hdbscan_model=k_means),
    }


def _by_bertopic(texts: list[str], vectors: np.ndarray, seed: int, **options: object) -> np.ndarray:
    from bertopic import BERTopic
    from umap import UMAP

    umap = UMAP(15, 5, metric="cosine", min_dist=0, random_state=seed)  # its own, with a seed
    model = BERTopic(umap_model=umap, **options)
    topics, _ = model.fit_transform(texts, vectors)
    if -1 in topics:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    return np.array(topics)


@cache
def _compile_umap() -> None:
    """So that no timing includes that."""
    vectors = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
    _by_bertopic([f"text {i}" for i in range(60)], vectors, 0, hdbscan_model=KMeans(2))
