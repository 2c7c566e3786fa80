"""What the report's learning curve and branch scores need, so that it encodes no text again."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from hf_cat.estimation.calibration import Blend
from hf_cat.training.examples import Examples
from hf_cat.training.heads.linear import Candidate

# Past this many numbers only one layer's features are kept, which bounds memory and refitting.
MAX_FEATURE_VALUES = 2**23
RIDGES = ("last layer", "all layers", "cosines")


@dataclass(frozen=True)
class Diagnostics:
    examples: Examples
    features: Tensor | None  # that the best ridge candidate reads, unless they have seen the labels
    ridge: Tensor  # and its leave-one-out outputs
    branches: dict[str, Tensor]  # out-of-fold logits of "encoder", "cnn" and "both", if both exist

    @classmethod
    def of(
        cls,
        examples: Examples,
        features: Tensor,
        candidates: dict[str, Candidate],
        blend: Blend,
        logits: Tensor,
    ) -> Self:
        """`features` is [examples, layers, features of a layer], and `logits` is the blend's."""
        flat = features.flatten(1)
        limit = max(MAX_FEATURE_VALUES, features[:, 0].numel())
        weights = dict(zip(candidates, blend.weights.tolist(), strict=True))
        ridges = [
            name
            for name, candidate in candidates.items()
            if name in RIDGES and flat[:, candidate.columns].numel() <= limit
        ]
        best = candidates[max(ridges, key=weights.__getitem__)]
        branches = {}
        if own := [name for name in ("cnn", "tuned cnn", "n-grams") if name in candidates]:
            cnn = torch.stack([candidates[x].held_out for x in own], 2) @ torch.tensor(
                [weights[x] for x in own]
            )
            alone = candidates[max(own, key=weights.__getitem__)].held_out
            branches = {"encoder": logits - (cnn - cnn.mean(0)), "cnn": alone, "both": logits}
        return cls(examples, flat[:, best.columns].clone(), best.held_out, branches)
