"""The CNN branch's linear path: a filter for each token, and for each pair of neighbours."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .words import BASES, PRIME


class NGrams(nn.Module):
    """A linear map of a text's TF-IDF vector. Its n-grams are hashed, so it needs no vocabulary."""

    idf: Tensor
    weight: Tensor

    def __init__(self, buckets: int, size: int) -> None:
        super().__init__()
        self.buckets = buckets
        # Buffers, since gradient steps on so many weights would only memorise the rows.
        self.register_buffer("idf", torch.zeros(buckets))
        self.register_buffer("weight", torch.zeros(buckets, size))

    def hashed(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The bucket of each token and then of each pair, and which of those are real."""
        tokens = (ids + 1) * BASES[1] % PRIME
        pairs = (functional.pad(tokens, (1, 0))[:, :-1] * BASES[0] + tokens) % PRIME
        pairs = (pairs + 1) * BASES[1] % PRIME
        return torch.cat([tokens, pairs], dim=1) % self.buckets, torch.cat([mask, mask], dim=1)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        buckets, is_real = self.hashed(ids, mask)
        counts = torch.zeros(ids.shape[0], self.buckets, device=ids.device)
        tfidf = counts.scatter_add(1, buckets, is_real.float()).log1p() * self.idf
        return functional.normalize(tfidf).to(self.weight.dtype) @ self.weight
