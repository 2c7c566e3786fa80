"""The words that set each group of texts apart, in scripts with spaces or without."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

KEYWORDS, WORDS_IN_A_NAME = 8, 3
MAX_CHARACTERS = 2000  # read of each text
MIN_TEXTS = 2  # or a keyword could be one person's name
_UNSPACED = r"\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_TOKEN = regex.compile(
    rf"(?V1)\S*(@|://)\S*|&?#?\w+;"  # addresses, links and HTML entities
    rf"|(?P<unspaced>[{_UNSPACED}]+)|(?P<word>[\p{{Katakana}}ー]+"
    rf"|[[\p{{L}}\p{{M}}]--[{_UNSPACED}\p{{Hiragana}}\p{{Katakana}}]]+(?P<clitic>['’][a-z]{{1,2}}\b)?)|\S"
)
_HAN = regex.compile(r"\p{Han}")


def keywords_of(groups: Sequence[Sequence[str]], others: Sequence[str] = ()) -> list[list[str]]:
    """For each group, the terms that many of its texts have, and few of the rest."""
    counts = [
        Counter(x for text in texts for x in set(_terms(text))) for texts in (*groups, others)
    ]
    totals, rows = sum(counts, Counter()), sum(map(len, groups)) + len(others)
    found = []
    for texts, own in zip(groups, counts, strict=False):
        scores = {}
        for term, count in own.items():
            inside, outside = (
                count / len(texts),
                (totals[term] - count + 1) / (rows - len(texts) + 1),
            )
            if count >= MIN_TEXTS and inside > outside:
                scores[term] = inside * math.log(inside / outside) * _worth(term)
        found.append(_distinct(sorted(scores, key=lambda term: (-scores[term], term))))
    return found


def name_from(keywords: Sequence[str]) -> str:
    words: list[str] = []
    for keyword in keywords:
        if len(more := list(dict.fromkeys([*words, *keyword.split()]))) <= WORDS_IN_A_NAME:
            words = more
    return " ".join(words)


def _terms(text: str) -> Iterator[str]:
    """Words and pairs of words. Where no space shows a word's end, short runs of characters."""
    words = []
    for token in _TOKEN.finditer(text[:MAX_CHARACTERS].lower()):
        word = token["word"] if token["clitic"] not in ("'t", "’t") else None
        word = word and word.removesuffix(token["clitic"] or "")
        words.append(word if word and len(word) > 1 and word not in ENGLISH_STOP_WORDS else None)
        if run := token["unspaced"]:
            letters, sizes = (
                regex.findall(r"\X", run),
                (2, 3, 4) if _HAN.match(run) else (3, 4, 5, 6),
            )
            for size in sizes:
                yield from ("".join(letters[i : i + size]) for i in range(len(letters) - size + 1))
    yield from filter(None, words)
    yield from (f"{one} {other}" for one, other in pairwise(words) if one and other)


def _worth(term: str) -> float:
    """A phrase says more than its parts, and so goes first if it is nearly as common."""
    return (1.3 if " " in term else 1) + len(term) / 100


def _distinct(ranked: list[str]) -> list[str]:
    kept: list[str] = []
    for term in ranked:
        if not any(_overlap(term, other) for other in kept):
            kept.append(term)
        if len(kept) == KEYWORDS:
            break
    return kept


def _overlap(term: str, better: str) -> bool:
    if regex.match(f"[{_UNSPACED}]", term):
        return (
            term in better or better in term or term[1:] == better[:-1] or term[:-1] == better[1:]
        )
    words, others = ([word.removesuffix("s") for word in x.split()] for x in (term, better))
    return set(words) <= set(others)
