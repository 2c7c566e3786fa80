"""Keep personal details out of training, by putting stand-ins in their place.

Even a linear head scores a name or a number that it has trained on above one that it has not, so
it is not enough to store no table of words.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, compress
from typing import NamedTuple

from transformers import PreTrainedTokenizerBase

from hf_cat.data.labelled import Input, halves
from hf_cat.model.shared_words import shared_features

# Of the words. Beyond it, such details are what the texts are classified by.
MAX_SHARE = {"name": 1 / 3, "link": 1 / 3, "handle": 1 / 3, "email": 2 / 3, "number": 2 / 3}
MAX_CHARACTERS = 8000  # of a text, that count towards which words are shared
MIN_DIGITS = 4  # so that "3 days" and "5 stars" stay
MIN_PRIVATE_DIGITS = 7  # a phone's or a card's number is replaced however often it recurs

# Scripts that put no space between an address and the sentence round it, and their punctuation.
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff！（），：；？"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_PLAIN_MARKS = str.maketrans("\xa0\u2009\u202f\u3000‐‑‒–−－＠", "    ------@")
_CAPITAL = f"[{''.join(filter(str.isupper, map(chr, range(0x2000))))}]"
_NAME = rf"{_CAPITAL}(?:['’]{_CAPITAL})?+[^\W\d_]++(?:-[^\W\d_]++){{,3}}+(?!\d)"
_TITLE = r"(?:Mrs?|Ms|Dr)\."
_INITIAL_OR_PARTICLE = rf"{_CAPITAL}\.? |{_TITLE} |(?:van|von|der|de|del|da|di|la|al|el|bin) "
_CODE = r"[A-Za-z]*+\d[A-Za-z\d]*+"
_ADDRESS = re.compile(
    r"(?P<email>(?<![\w.+'-])[\w.+'-]++@[\w-]++(?:\.[\w-]++)++)"
    r"""|(?P<link>\b(?i:(?:https?|ftp)://|www\.)[^\s<>"')\]]++)"""
    r"|(?P<handle>(?<![\w@])@\w++)"
)
_NUMBER_OR_NAME = re.compile(
    rf"(?P<number>(?<![A-Za-z\d]){_CODE}(?:\)?+(?: - |[ ./_-])?+{_CODE})*+)"
    rf"|(?P<name>\b(?:{_TITLE}|{_NAME})(?:,?+ ++(?:{_INITIAL_OR_PARTICLE}){{,4}}+{_NAME})++)"
)
# Several of each, so that the two texts of a pair still agree or differ as they did.
STAND_INS = {
    "email": ("name@example.com", "info@example.org", "mail@example.net"),
    "link": ("https://example.com", "https://example.org", "https://example.net"),
    "handle": ("@user", "@name", "@someone"),
    "number": ("1234", "5678", "9012"),
    "name": ("John", "Smith", "Mary", "Jones", "David", "Lee"),
}


class Detail(NamedTuple):
    kind: str
    start: int
    end: int


class Redactor:
    """Replaces the addresses, long numbers and full names that few of these inputs share."""

    def __init__(self, inputs: Sequence[Input], tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer, self._piece_counts = tokenizer, dict[str, int]()
        rows = [[text[:MAX_CHARACTERS] for text in halves(item)] for item in inputs]
        self._shared = shared_features([[_WORD.findall(x.lower()) for x in row] for row in rows])
        words, replaced = 0, Counter[str]()
        for text in chain.from_iterable(rows):
            words += len(_WORD.findall(text))
            for kind, start, end in self._details(text):
                words -= len(_WORD.findall(text, start, end)) - 1  # a detail counts as one word
                replaced[kind] += 1
        self.kept_kinds = [kind for kind, n in replaced.items() if n > MAX_SHARE[kind] * words]

    def __call__(self, inputs: Sequence[Input]) -> list[Input]:
        return list(map(self._redacted, inputs))

    def notes_on(self, inputs: Sequence[Input]) -> Iterator[str]:
        if count := sum(item != self._redacted(item) for item in inputs):
            yield (
                f"In {count:,} rows, training read stand-ins for names, addresses or long numbers, "
                "so that the model cannot give them away. --no-redact trains on them."
            )
        for kind in self.kept_kinds:
            yield (
                f"These texts consist largely of {kind}s, so the model trained on those as they "
                "are. Its scores can hint at which ones it saw: share it only where they may go."
            )

    def _redacted(self, item: Input) -> Input:
        numbers: defaultdict[str, dict[str, int]] = defaultdict(dict)

        def parts(text: str) -> Iterator[str]:
            position = 0
            for kind, start, end in self._details(text):
                if kind not in self.kept_kinds:
                    number = numbers[kind].setdefault(text[start:end], len(numbers[kind]))
                    yield text[position:start] + STAND_INS[kind][number % len(STAND_INS[kind])]
                    position = end
            yield text[position:]

        first, *second = ("".join(parts(text)) for text in halves(item))
        return (first, second[0]) if second else first

    def _is_unknown(self, word: str) -> bool:
        """A word that the tokenizer keeps whole, such as Paris, points to no one person."""
        if word not in self._piece_counts:
            self._piece_counts[word] = len(self._tokenizer.tokenize(f" {word}"))
        return self._piece_counts[word] > 1

    def _details(self, text: str) -> Iterator[Detail]:
        for found in _candidates(text):
            kind, words = str(found.lastgroup), list(_WORD.finditer(text, *found.span()))
            is_rare = [word[0].lower() not in self._shared for word in words]
            if kind == "name":
                # A heading or a greeting has capitals too, so its other words stay.
                rare = [x for x in compress(words, is_rare) if len(x[0]) > 2 and not x[0].islower()]
                is_unknown = [self._is_unknown(word[0]) for word in rare]
                for place, word in enumerate(rare):
                    if any(is_unknown[max(0, place - 1) : place + 2]):
                        yield Detail(kind, *word.span())
            elif kind == "number":
                digits = sum(map(str.isdigit, found[0]))
                if digits >= (MIN_DIGITS if any(is_rare) else MIN_PRIVATE_DIGITS):
                    yield Detail(kind, *found.span())
            elif kind == "email" or any(is_rare):
                yield Detail(kind, *found.span())


def _candidates(text: str) -> Iterator[re.Match[str]]:
    """Addresses are found first, or a name or number before one could take its start."""
    plain = re.sub(f"[{_UNSPACED}]", "\n", text.translate(_PLAIN_MARKS))  # of the same length
    position = 0
    for address in _ADDRESS.finditer(plain):
        yield from _NUMBER_OR_NAME.finditer(plain, position, address.start())
        yield address
        position = address.end()
    yield from _NUMBER_OR_NAME.finditer(plain, position)
