"""Fit the CNN branch's linear path: ridge regression on TF-IDF vectors."""

from copy import deepcopy

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from torch import Tensor

from hf_cat.compute.batching import batches_by_length, pad
from hf_cat.model.ngrams import NGrams
from hf_cat.training.examples import Examples
from hf_cat.training.linear import FOLDS

PENALTY = 0.5  # for rows of unit length
MIN_TEXTS = 2  # with an n-gram. The weights of one text's own n-grams would spell that text out
STEPS = 15  # of conjugate gradients


def fit_ngrams(
    template: NGrams, examples: Examples, task: str, seed: int
) -> tuple[NGrams, Tensor, Tensor]:
    """The fitted path, the bias to add to its outputs, and those sums out of fold."""
    counts = _counts(template, examples)
    targets = examples.targets.numpy()
    targets = targets if task == "regression" else 2 * targets - 1
    weights = examples.weights.numpy()

    def fit(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        frequencies = np.bincount(counts[rows].indices, minlength=template.buckets)
        idf = (np.log((1 + rows.sum()) / (1 + frequencies)) + 1).astype(np.float32)
        idf[frequencies < MIN_TEXTS] = 0
        return idf, *_ridge(_tfidf(counts[rows], idf), targets[rows], weights[rows])

    folds, held_out = examples.folds(FOLDS, seed).numpy(), np.zeros_like(targets)
    for fold in np.unique(folds):
        if not (out := folds == fold).all():
            idf, weight, bias = fit(~out)
            held_out[out] = _tfidf(counts[out], idf) @ weight + bias
    fitted, arrays = deepcopy(template).cpu(), fit(np.ones(len(examples), bool))
    fitted.idf, fitted.weight, offset = (torch.from_numpy(x).float().contiguous() for x in arrays)
    return fitted, offset, torch.from_numpy(held_out)


def _counts(ngrams: NGrams, examples: Examples) -> sparse.csr_array:
    sequences, parts = examples.sequences_of(torch.arange(len(examples))), []
    batches = batches_by_length(list(map(len, sequences)), 2**18)
    for batch in batches:
        tokens = map(torch.from_numpy, pad([sequences[i] for i in batch], 0))
        buckets, is_real = (x.numpy() for x in ngrams.hashed(*tokens))
        places = is_real.nonzero()[0], buckets[is_real]
        ones = np.ones(is_real.sum(), np.float32)
        parts.append(sparse.csr_array((ones, places), (len(batch), ngrams.buckets)))
    return sparse.vstack(parts, "csr")[np.concatenate(batches).argsort()]


def _tfidf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    return normalize(counts.log1p() @ sparse.diags_array(idf))


def _ridge(
    x: sparse.csr_array, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Conjugate gradients on every output at once, where scikit-learn takes them one by one."""
    bias, root = np.average(targets, 0, weights), np.sqrt(weights)[:, None]
    used = np.unique(x.indices)
    weight, x = np.zeros((x.shape[1], len(bias)), np.float32), x[:, used].multiply(root).tocsr()
    residual = ((targets - bias) * root).astype(np.float64)
    dual, direction, error = np.zeros_like(residual), residual.copy(), np.square(residual).sum(0)
    for _ in range(STEPS):
        change = x @ (x.T @ direction) + PENALTY * direction
        step = error / (direction * change).sum(0).clip(min=1e-200)
        dual, residual = dual + step * direction, residual - step * change
        earlier, error = error, np.square(residual).sum(0)
        direction = residual + error / earlier.clip(min=1e-200) * direction
    weight[used] = x.T @ dual
    return weight, bias
