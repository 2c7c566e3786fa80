"""Give a new CNN its words and their first vectors."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from .cnn import PIECE_STEP, TextCNN
from .pieces import describe_pieces
from .words import WordSplitter

MAX_WORDS = 20_000
MAX_TOKENS = 512  # of one text
MAX_CHARACTERS = 16 * MAX_TOKENS  # so that a huge text is never tokenized whole
VECTOR_STD = 0.3

WordVectors = str | Mapping[str, Any]


class Vocabulary:
    """The commonest words of the training texts, and any that come with a vector."""

    def __init__(self, tokenizer: Any, texts: Sequence[str], vectors: WordVectors) -> None:
        self.tokenizer, self.vectors = tokenizer, vectors
        pieces = describe_pieces(tokenizer)
        self.splitter = WordSplitter(len(pieces))
        self.splitter.learn(pieces)

        self.given: dict[int, Any] = {}
        if not isinstance(vectors, str):
            for keys, vector in zip(self.split(list(vectors)), vectors.values(), strict=True):
                if len(keys) == 1:
                    self.given.setdefault(keys[0], vector)
        counts = Counter(key for keys in self.split(texts) for key in keys)
        self.keys = sorted({key for key, _ in counts.most_common(MAX_WORDS)} | self.given.keys())

    def config_fields(self) -> dict[str, Any]:
        fields = {
            "num_words": len(self.keys),
            "num_pieces": len(self.splitter.lengths),
            "piece_vectors": self.vectors == "encoder",
        }
        if self.given:
            fields["word_size"] = len(next(iter(self.given.values())))
        return fields

    @torch.no_grad()
    def fill(self, cnn: TextCNN, input_embeddings: Tensor) -> None:
        cnn.splitter = self.splitter
        cnn.word_keys[1:] = torch.tensor(self.keys, dtype=torch.long)
        table = cnn.words.weight.zero_()
        if cnn.piece_vectors is not None:
            reduced = _principal_components(input_embeddings, *cnn.piece_vectors.shape)
            cnn.piece_vectors.copy_((reduced / PIECE_STEP).round().clamp(-127, 127))
            return
        table[1:].normal_(std=VECTOR_STD)
        for row, key in enumerate(self.keys, start=1):
            if key in self.given:
                table[row] = torch.as_tensor(self.given[key])

    def split(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """The keys of each text's words."""
        for start in range(0, len(texts), 256):
            batch = [text[:MAX_CHARACTERS] for text in texts[start : start + 256]]
            sequences = self.tokenizer(batch, verbose=False)["input_ids"]
            rows = [torch.tensor([*ids[:MAX_TOKENS], -1]) for ids in sequences]
            ids = pad_sequence(rows, batch_first=True, padding_value=-1)
            words = self.splitter(ids.clamp(min=0), ids >= 0)
            for keys, count in zip(words.keys.tolist(), words.mask.sum(1).tolist(), strict=True):
                yield keys[:count]


def _principal_components(embeddings: Tensor, rows: int, size: int) -> Tensor:
    centred = embeddings[:rows] - embeddings[:rows].mean(0)
    directions = torch.linalg.eigh((centred.T @ centred).double()).eigenvectors.flip(1)[:, :size]
    reduced = centred @ directions.float()
    reduced *= VECTOR_STD / reduced.std()
    return functional.pad(reduced, (0, size - reduced.shape[1], 0, rows - reduced.shape[0]))
