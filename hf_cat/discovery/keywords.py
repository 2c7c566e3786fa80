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
# scikit-learn's list has words that a class may well be about.
_STOP_WORDS = ENGLISH_STOP_WORDS - {
    *("amount", "bill", "call", "empty", "fire", "interest", "move", "name", "system", "top")
} | {"just", "did", "does", "got", "hi", "hello", "thanks"}
_PARTICLES = {"up", "out", "off", "back"}
_ENDING = regex.compile(r"(?<=\w{3})(ing|ed|ies|es|s|e|y)$")
_HAN = regex.compile(r"\p{Han}")


def keywords_of(groups: Sequence[Sequence[str]]) -> list[list[str]]:
    """For each group, the terms that many of its texts have, and few of the rest."""
    counts = [Counter(x for text in texts for x in set(_terms(text))) for texts in groups]
    totals, rows = sum(counts, Counter()), sum(map(len, groups))
    found = []
    for texts, own in zip(groups, counts, strict=True):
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
    words: dict[str, str] = {}
    for keyword in keywords:
        own = {_stem(word): word for word in keyword.split()}
        more = {x: words[x] for x in words if x not in own} | own  # a phrase keeps its order
        if len(more) <= WORDS_IN_A_NAME:
            words = more
    return " ".join(words.values())


def _terms(text: str) -> Iterator[str]:
    """Words and pairs of words. Where no space shows a word's end, short runs of characters."""
    words = []
    for token in _TOKEN.finditer(text[:MAX_CHARACTERS].lower()):
        word, clitic = token["word"], token["clitic"] or ""
        words.append("not" if clitic[1:] == "t" else word and word.removesuffix(clitic))
        if run := token["unspaced"]:
            letters, sizes = (
                regex.findall(r"\X", run),
                (2, 3, 4) if _HAN.match(run) else (3, 4, 5, 6),
            )
            for size in sizes:
                yield from ("".join(letters[i : i + size]) for i in range(len(letters) - size + 1))
    yield from filter(_is_content, words)
    for one, other in pairwise(words):
        if (_is_content(one) and (_is_content(other) or other in _PARTICLES)) or (
            one == "not" and _is_content(other)
        ):
            yield f"{one} {other}"


def _is_content(word: str | None) -> bool:
    return bool(word) and len(str(word)) > 1 and word not in _STOP_WORDS


def _stem(word: str) -> str:
    return _ENDING.sub("", word)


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
    return set(map(_stem, term.split())) <= set(map(_stem, better.split()))
