"""Fit the CNN branch's linear path: ridge regression on TF-IDF vectors."""

from copy import deepcopy
from itertools import chain, pairwise

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from hf_cat.estimation.fitting import out_of_fold
from hf_cat.features.batching import Ids, batches_by_length, pad
from hf_cat.model.ngrams import NGrams
from hf_cat.model.shared_words import EDGE, shared_features
from hf_cat.model.vocabulary import SplitText, WordReader
from hf_cat.training.examples import Examples

PENALTY = 0.5  # for rows of unit length
STEPS = 15  # of conjugate gradients


def fit_ngrams(
    template: NGrams, examples: Examples, tokenizer: PreTrainedTokenizerBase, seed: int
) -> tuple[NGrams, Tensor, Tensor]:
    """The fitted path, the bias to add to its outputs, and those sums out of fold."""
    sequences = examples.sequences_of(torch.arange(len(examples)))
    # The fit never sees the other n-grams, but a new text's can share a bucket with those it saw.
    shared, counts = _counts(template, sequences, _shared_ngrams(sequences, tokenizer))
    targets = examples.targets.numpy()
    targets = targets if examples.task == "regression" else 2 * targets - 1
    weights = examples.weights.numpy()

    def fit(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        frequencies = np.bincount(shared[rows].indices, minlength=template.buckets)
        idf = (np.log((1 + rows.sum()) / (1 + frequencies)) + 1).astype(np.float32)
        idf[frequencies == 0] = 0
        return idf, *_ridge(_tfidf(shared[rows], idf), targets[rows], weights[rows])

    def predict(held: Tensor) -> Tensor:
        if held.all():
            return torch.zeros_like(examples.targets)
        idf, weight, bias = fit(~held.numpy())
        return torch.from_numpy(_tfidf(counts[held.numpy()], idf) @ weight + bias).float()

    fitted, arrays = deepcopy(template).cpu(), fit(np.ones(len(examples), bool))
    fitted.idf, fitted.weight, offset = (torch.from_numpy(x).float().contiguous() for x in arrays)
    return fitted, offset, out_of_fold(examples.folds(seed), predict)


def _shared_ngrams(sequences: list[Ids], tokenizer: PreTrainedTokenizerBase) -> list[np.ndarray]:
    """For each token: whether it may have a weight, and whether the pair that it ends may.

    Both go by whole words, so the pieces of a rare word count for nothing, and no pair joins the
    pieces of one word.
    """
    texts = list(WordReader(tokenizer, set(chain.from_iterable(sequences)))(sequences))
    shared = shared_features([[text.words] for text in texts], with_pairs=True) | {EDGE}

    def flags(text: SplitText) -> np.ndarray:
        places = [None, *text.word_of_token]
        words = [EDGE if place is None else text.words[place] for place in places]
        neighbours = zip(pairwise(places), pairwise(words), strict=True)
        pairs = [one != other and pair in shared for (one, other), pair in neighbours]
        return np.array([[word in shared for word in words[1:]], pairs], dtype=bool)

    return list(map(flags, texts))


def _counts(
    ngrams: NGrams, sequences: list[Ids], is_shared: list[np.ndarray]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Each bucket's count in each sequence: of the shared n-grams, and of all of them."""
    batches = batches_by_length(list(map(len, sequences)), 2**18)
    shared: list[sparse.csr_array] = []
    every: list[sparse.csr_array] = []
    for batch in batches:
        tokens = map(torch.from_numpy, pad([sequences[i] for i in batch], 0))
        buckets, is_real = (x.numpy() for x in ngrams.hashed(*tokens))
        rows, columns = is_real.nonzero()[0], buckets[is_real]
        flags = np.concatenate([is_shared[i].ravel() for i in batch])
        for parts, kept in ((shared, flags), (every, np.ones_like(flags))):
            cells = np.ones(kept.sum(), np.float32), (rows[kept], columns[kept])
            parts.append(sparse.csr_array(cells, (len(batch), ngrams.buckets)))
    order = np.concatenate(batches).argsort()
    return sparse.vstack(shared, "csr")[order], sparse.vstack(every, "csr")[order]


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
