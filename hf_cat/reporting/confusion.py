"""What each class is taken for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hf_cat.data.labelled import Label
from hf_cat.estimation.scored import Scored

MAX_IN_MATRIX = 80
MAX_MIX_UPS = 10


@dataclass(frozen=True)
class Confusion:
    labels: list[Label]  # of the matrix, which holds the most confused classes if there are many
    cells: list[tuple[int, int, int, float]]  # true class, given class, rows, share of the true
    mix_ups: list[tuple[Label, Label, int, float]]  # the commonest wrong cells
    left_out: int

    @classmethod
    def of(cls, scored: Scored) -> Self:
        labels = [*scored.classes, *scored.unseen]
        true, given = scored.truth.argmax(1), scored.chosen.argmax(1)
        pairs, counts = np.unique(np.stack([true, given], axis=1), axis=0, return_counts=True)
        shares = counts / np.bincount(true)[pairs[:, 0]]
        cells = list(zip(*pairs.T.tolist(), counts.tolist(), shares.tolist(), strict=True))
        wrong = sorted((c for c in cells if c[0] != c[1]), key=lambda c: (-c[2], -c[3]))
        most_confused = dict.fromkeys(index for cell in wrong + cells for index in cell[:2])
        place = {i: n for n, i in enumerate(sorted(list(most_confused)[:MAX_IN_MATRIX]))}
        return cls(
            [labels[i] for i in place],
            [(place[t], place[g], n, s) for t, g, n, s in cells if t in place and g in place],
            [(labels[t], labels[g], n, s) for t, g, n, s in wrong[:MAX_MIX_UPS]],
            len(most_confused) - len(place),
        )
