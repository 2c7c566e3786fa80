"""Which words a model may keep a weight for. One that few texts have would give them away."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

MIN_TEXTS = 5
MAX_OVERLAP = 0.5  # of the shorter text's word pairs. From this, two texts count as one
MAX_WORDS_READ = 2_000_000  # of more, a sample of the rows is read, which bounds the memory
MAX_TEXTS_KEPT = 4096
EDGE = ""  # stands before a text's first word and after its last
HIDDEN = "\0"  # stands for a number or a part of an address, and is never shared
ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]*+@[\w.-]++|\b(?:https?://|www\.)\S++")

Text = Sequence[str]  # its words
Feature = str | tuple[str, str]  # a word, or two neighbours


def shared_features(rows: Sequence[Sequence[Text]], *, with_pairs: bool = False) -> set[Feature]:
    """The words, and perhaps pairs, that `MIN_TEXTS` unrelated rows of one or two texts have.

    Repeats, near-duplicates and a reply that quotes a message are related, so they count once.
    """
    rows = rows[:: 1 + sum(len(words) for row in rows for words in row) // MAX_WORDS_READ]
    texts = [(row, words) for row, halves in enumerate(rows) for words in halves]

    def features_of(words: Text) -> set[Feature]:
        return {*words, *_pairs(words)} if with_pairs else set(words)

    @lru_cache(maxsize=MAX_TEXTS_KEPT)
    def pairs_of(text: int) -> set[int]:
        return set(map(hash, _pairs(texts[text][1])))

    @lru_cache(maxsize=MAX_TEXTS_KEPT)
    def are_related(one: int, other: int) -> bool:
        first, second = pairs_of(one), pairs_of(other)
        is_alike = len(first & second) >= MAX_OVERLAP * min(len(first), len(second))
        return is_alike or texts[one][0] == texts[other][0]

    counts = Counter(feature for _, words in texts for feature in features_of(words))
    owners: dict[Feature, list[int]] = {
        feature: []
        for feature, count in counts.items()
        if count >= MIN_TEXTS and HIDDEN not in feature
    }
    shared: set[Feature] = set()
    for text, (_, words) in enumerate(texts):
        for feature in features_of(words) & owners.keys():
            if not any(are_related(text, other) for other in owners[feature]):
                owners[feature].append(text)
            if len(owners[feature]) == MIN_TEXTS:
                shared.add(feature)
                del owners[feature]
    return shared


def without_numbers_and_addresses(words: Text) -> list[str]:
    """The words, with `HIDDEN` for each that has a digit or is part of an address."""
    spaced = list(_spaced(words))
    text, ends = "".join(spaced), accumulate(map(len, spaced))
    marked = ADDRESS.sub(lambda found: HIDDEN * len(found[0]), text)
    return [
        HIDDEN if marked[end - 1 : end] == HIDDEN or re.search(r"\d", word) else word
        for word, end in zip(words, ends, strict=True)
    ]


def _spaced(words: Text) -> Iterator[str]:
    """Tokens do not always say where spaces were, so there is none beside punctuation."""
    for before, word in pairwise([EDGE, *words]):
        yield f" {word}" if before[-1:].isalnum() and word[:1].isalnum() else word


def _pairs(words: Text) -> Iterator[tuple[str, str]]:
    return pairwise([EDGE, *words, EDGE])
