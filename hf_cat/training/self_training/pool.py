"""The sample of unlabelled texts that training reads. Its cap bounds time and memory."""

import heapq
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from hf_cat.data.labelled import Input
from hf_cat.features.batching import Ids
from hf_cat.features.sequences import Sequences
from hf_cat.inference.tokenization import Tokenizer, tokenize
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.training.redaction import Redact

MAX_ROWS = 5000
MAX_TOKENS = 400_000  # a few minutes on two cores


def sample(inputs: Sequence[Input], count: int = MAX_ROWS) -> list[Input]:
    """In an order that depends on the texts alone, so that a later run finds them in the cache."""
    return heapq.nsmallest(count, dict.fromkeys(inputs), key=lambda x: zlib.crc32(repr(x).encode()))


@dataclass(frozen=True)
class Pool:
    sequences: Sequence[Ids] = ()
    inputs: Sequence[Input] = ()  # the text of each

    @classmethod
    def of(
        cls,
        inputs: Sequence[Input],
        tokenizer: Tokenizer,
        config: BertWithDomainCNNConfig,
        labelled: Collection[Ids] = (),
        redact: Redact = list,
    ) -> Self:
        drawn, known = sample(inputs), set(labelled)
        read = Sequences.of(tokenize(redact(drawn), tokenizer, config), config)
        texts = {read.ids[i]: x for i, x in zip(read.of_input[:, 0].tolist(), drawn, strict=True)}
        new = [ids for ids in texts if ids not in known]
        return cls(new, [texts[ids] for ids in new]).first(MAX_TOKENS)

    def __len__(self) -> int:
        return len(self.sequences)

    def first(self, tokens: int) -> Self:
        count = sum(total <= tokens for total in accumulate(map(len, self.sequences)))
        return type(self)(self.sequences[:count], self.inputs[:count])
