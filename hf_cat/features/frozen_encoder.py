"""An encoder that will not train, and so need read each text only once."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hf_cat.features.batching import Ids
from hf_cat.features.branches import encode, encode_cached
from hf_cat.model import BertWithDomainCNN


class FrozenEncoder:
    """Keeps some layers' vectors in memory. The disk cache gets them all, for `train` to find."""

    def __init__(self, model: BertWithDomainCNN, layer_step: int, *, cache: bool) -> None:
        self.model, self._encode = model, encode_cached if cache else encode
        self._kept = list(range(len(model.config.layers)))[::-layer_step][::-1]
        self.layers = [model.config.layers[i] for i in self._kept]
        self._vectors: dict[Ids, Tensor] = {}

    def __contains__(self, sequence: object) -> bool:
        return sequence in self._vectors

    def __call__(self, sequences: Sequence[Ids]) -> Tensor:
        """[sequences, layers, size]."""
        if new := [ids for ids in dict.fromkeys(sequences) if ids not in self._vectors]:
            vectors = self._encode(self.model, new)[:, self._kept]
            self._vectors.update(zip(new, vectors, strict=True))
        return torch.stack([self._vectors[ids] for ids in sequences])
