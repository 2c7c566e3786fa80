"""A corpus's pool of unlabelled texts, as the model reads it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Input
from hf_cat.features.batching import Ids
from hf_cat.features.sequences import Sequences
from hf_cat.inference.tokenization import tokenize
from hf_cat.model import BertWithDomainCNN

MAX_TOKENS = 400_000  # a few minutes on two cores


@dataclass(frozen=True)
class Pool:
    sequences: Sequence[Ids] = ()
    inputs: Sequence[Input] = ()  # the text of each

    @classmethod
    def of(cls, corpus: Corpus, model: BertWithDomainCNN, labelled: Collection[Ids] = ()) -> Self:
        token_ids = tokenize(corpus.redact(corpus.pool), model.tokenizer, model.config)
        read, known = Sequences.of(token_ids, model.config), set(labelled)
        sequences = (read.ids[i] for i in read.of_input[:, 0].tolist())
        texts = dict(zip(sequences, corpus.pool, strict=True))
        new = [ids for ids in texts if ids not in known]
        return cls(new, [texts[ids] for ids in new]).first(MAX_TOKENS)

    def __len__(self) -> int:
        return len(self.sequences)

    def first(self, tokens: int) -> Self:
        count = sum(total <= tokens for total in accumulate(map(len, self.sequences)))
        return type(self)(self.sequences[:count], self.inputs[:count])
