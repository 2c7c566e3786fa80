"""Give a new CNN its words and their first vectors."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from sys import intern
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerBase

from .cnn import PIECE_STEP, TextCNN
from .pieces import describe_pieces
from .shared_words import shared_features, without_numbers_and_addresses
from .words import WordSplitter

MAX_WORDS = 20_000
MAX_TOKENS = 512  # of one text
MAX_CHARACTERS = 16 * MAX_TOKENS  # so that a huge text is never tokenized whole
VECTOR_STD = 0.3
BATCH_SIZE = 256

Vector = Sequence[float] | np.ndarray | Tensor
WordVectors = str | Mapping[str, Vector]


class SplitText(NamedTuple):
    keys: list[int]
    words: list[str]  # in lower case, and hidden if they are numbers or parts of an address
    word_of_token: list[int | None]  # None for a space or a special token


class WordReader:
    """Finds the words in token ids as the CNN does, and spells them."""

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, only: Collection[int] | None = None
    ) -> None:
        """Naming the `only` tokens that it will meet is quicker, but its splitter suits no CNN."""
        ids = range(max(tokenizer.get_vocab().values()) + 1) if only is None else sorted(only)
        self.pieces = describe_pieces(tokenizer, ids)
        self._place = {x: i for i, x in enumerate(ids)}
        self.splitter = WordSplitter(len(self.pieces))
        self.splitter.learn(self.pieces)

    def __call__(self, sequences: Sequence[Sequence[int]]) -> Iterator[SplitText]:
        for start in range(0, len(sequences), BATCH_SIZE):
            batch = [[self._place[i] for i in ids] for ids in sequences[start : start + BATCH_SIZE]]
            rows = [torch.tensor([*ids, -1]) for ids in batch]
            padded = pad_sequence(rows, batch_first=True, padding_value=-1)
            found = self.splitter(padded.clamp(min=0), padded >= 0)
            yield from map(self._spelt, batch, found.keys.tolist(), found.of_piece.tolist())

    def _spelt(self, ids: Sequence[int], keys: list[int], of_piece: list[int]) -> SplitText:
        contents = [self.pieces[i].content for i in ids]
        places = [word if x else None for x, word in zip(contents, of_piece, strict=False)]
        spellings: dict[int, bytes] = defaultdict(bytes)
        for content, word in zip(contents, places, strict=True):
            if word is not None:
                spellings[word] += content
        words = [intern(x.decode(errors="surrogateescape")) for x in spellings.values()]
        return SplitText(keys[: len(words)], without_numbers_and_addresses(words), places)


class Vocabulary:
    """The commonest words of the training texts, and any that come with a vector.

    Unless it `is_full`, it has only words that several unrelated rows share.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        rows: Sequence[Sequence[str]],
        vectors: WordVectors,
        is_full: bool,
    ) -> None:
        self.tokenizer, self.vectors, self.reader = tokenizer, vectors, WordReader(tokenizer)
        self.given: dict[int, Vector] = {}
        if not isinstance(vectors, str):
            for text, vector in zip(self.split(list(vectors)), vectors.values(), strict=True):
                if len(text.keys) == 1:
                    self.given.setdefault(text.keys[0], vector)
        counts, key_of, words = Counter[int](), dict[str, int](), []
        for text in self.split([text for row in rows for text in row]):
            counts.update(text.keys)
            key_of.update(zip(text.words, text.keys, strict=True))
            words.append(text.words)
        if not is_full:
            texts = iter(words)
            shared = shared_features([[next(texts) for _ in row] for row in rows])
            counts = Counter({key: counts[key] for word, key in key_of.items() if word in shared})
        self.keys = sorted({key for key, _ in counts.most_common(MAX_WORDS)} | self.given.keys())

    def config_fields(self) -> dict[str, int]:
        fields = {
            "num_words": len(self.keys),
            "num_pieces": len(self.reader.pieces),
            "piece_vectors": self.vectors == "encoder",
        }
        if self.given:
            fields["word_size"] = len(next(iter(self.given.values())))
        return fields

    @torch.no_grad()
    def fill(self, cnn: TextCNN, input_embeddings: Tensor) -> None:
        cnn.splitter = self.reader.splitter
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

    def split(self, texts: Sequence[str]) -> Iterator[SplitText]:
        for start in range(0, len(texts), BATCH_SIZE):
            batch = [text[:MAX_CHARACTERS] for text in texts[start : start + BATCH_SIZE]]
            sequences = self.tokenizer(batch, verbose=False)["input_ids"]
            yield from self.reader([ids[:MAX_TOKENS] for ids in sequences])


def _principal_components(embeddings: Tensor, rows: int, size: int) -> Tensor:
    centred = embeddings[:rows] - embeddings[:rows].mean(0)
    directions = torch.linalg.eigh((centred.T @ centred).double()).eigenvectors.flip(1)[:, :size]
    reduced = centred @ directions.float()
    reduced *= VECTOR_STD / reduced.std()
    return functional.pad(reduced, (0, size - reduced.shape[1], 0, rows - reduced.shape[0]))
