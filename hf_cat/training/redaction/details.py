"""Find the personal details in a text."""

import re
import unicodedata
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from transformers import PreTrainedTokenizerBase

from hf_cat.training.redaction.known_names import known_names
from hf_cat.training.redaction.known_words import KnownWords

MIN_DIGITS = 4  # so that "3 days" and "5 stars" stay
MIN_PRIVATE_DIGITS = 7  # a phone's or a card's number is replaced however often it recurs
MIN_CODE_LENGTH = 6  # of a word of letters and digits, so that "mp3" stays
MIN_LETTERS = 3  # of a name, or of any word that is replaced
# The word lists have many surnames too. Those are this rare, and split into many short pieces.
MAX_NAME_FREQUENCY, MIN_PIECES, MAX_PIECE_LENGTH = 3e-7, 3, 2.25

# Scripts that put no space between an address and the sentence round it, and their punctuation.
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff！（），：；？"
# Vowel signs and accents, which `\w` leaves out.
_SIGNS = "".join(x for x in map(chr, range(0xE00)) if unicodedata.category(x)[0] == "M")
WORD = re.compile(rf"[{_UNSPACED}]|(?>[^\W{_UNSPACED}]++[{_SIGNS}]*+)++")
_LETTERS = re.compile(  # but not the start of "mustn't"
    rf"(?<![^\W_])(?<![{_SIGNS}])(?>[^\W\d_]++[{_SIGNS}]*+)++(?!\d|(?<=n)['’]t\b)"
)
_PLAIN_MARKS = str.maketrans("\xa0\u2009\u202f\u3000‐‑‒–−－＠", "    ------@")
_CAPITAL = f"[{''.join(filter(str.isupper, map(chr, range(0x2000))))}]"
_NAME = rf"{_CAPITAL}(?>['’]{_CAPITAL})?+[^\W\d_]++(?>-[^\W\d_]++){{,3}}+(?!\d)"
_TITLE = r"(?:Mrs?|Ms|Dr)\."
_INITIAL_OR_PARTICLE = rf"{_CAPITAL}\.? |{_TITLE} |(?:van|von|der|de|del|da|di|la|al|el|bin) "
_FULL_NAME = re.compile(
    rf"\b(?:{_TITLE}|{_NAME})(?>,?+\s++(?>{_INITIAL_OR_PARTICLE}){{,4}}+{_NAME})++"
)
_GAP = re.compile(r"[._]|,?\s+")
_HONOURED = re.compile(r"[\u4e00-\u9fff]{2,4}(?=様|さん|氏|先生|女士|小姐|と申します)")
_CODE = r"[A-Za-z]*+\d[A-Za-z\d]*+"
_STREET = "street|st|road|rd|avenue|ave|lane|ln|boulevard|blvd|terrace|crescent|gardens|square"
_CAPITAL_STREET = "Drive|Dr|Way|Court|Ct|Close|Place|Row|Hill|Park|Circle|Highway"  # or plain words
_HOST = r"(?<![\w.-])(?:[\w-]++\.)+?"
_ADDRESS = re.compile(
    r"(?P<email>(?<![\w.+'-])[\w.+'-]++@[\w-]++(?>\.[\w-]++)++)"
    rf"|(?P<link>(?:\b(?i:(?:https?|ftp)://|www\.)|{_HOST}(?:(?:com|org|net)\b|[a-z]{{2,}}+/))"
    r"""[^\s\0<>"')\]]*+)"""
    r"|(?P<handle>(?<![\w@])@\w++)"
    rf"|(?P<street>\b\d{{1,5}}[A-Za-z]?,? (?:(?:\w++ ){{1,3}}?(?i:{_STREET})"
    rf"|(?:{_NAME} ){{1,3}}?(?:{_CAPITAL_STREET}))\b)"
    r"|(?P<postcode>\b(?i:[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}|[a-z]\d[a-z] \d[a-z]\d)\b)"
)
_NUMBER = re.compile(rf"(?<![A-Za-z\d]){_CODE}(?>\)?+(?> - |[ ./_-])?+{_CODE})*+")
_MIXED_WORD = re.compile(rf"\b(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{{{MIN_CODE_LENGTH},}}")


class Detail(NamedTuple):
    start: int
    end: int
    kind: str


class DetailFinder:
    """Most kinds are details only if they have a word that is not among the `shared` ones."""

    def __init__(
        self,
        shared: Container[object],
        known: KnownWords | None,
        tokenizer: PreTrainedTokenizerBase,
    ) -> None:
        self._shared, self._known, self._tokenizer = shared, known, tokenizer
        self._piece_counts: dict[str, int] = {}

    def __call__(self, text: str) -> list[Detail]:
        """In their order in the text."""
        plain = re.sub(f"[{_UNSPACED}]", "\0", text.translate(_PLAIN_MARKS))  # of the same length
        details = [Detail(*found.span(), "honoured name") for found in _HONOURED.finditer(text)]
        # Addresses come first, or a name or number before one could take its start.
        for find in (self._addresses, self._numbers, self._names, self._unknown_words):
            found = list(find(plain))
            plain = replaced(plain, {x: "\0" * (x.end - x.start) for x in found})
            details += found
        return sorted(details)

    def _addresses(self, text: str) -> Iterator[Detail]:
        for found in _ADDRESS.finditer(text):
            if found.lastgroup == "email" or self._is_rare(found[0]):
                yield Detail(*found.span(), str(found.lastgroup))

    def _numbers(self, text: str) -> Iterator[Detail]:
        for found in _NUMBER.finditer(text):
            digits = sum(map(str.isdigit, found[0]))
            is_code = digits >= MIN_DIGITS or _MIXED_WORD.search(found[0])
            if digits >= MIN_PRIVATE_DIGITS or (is_code and self._is_rare(found[0])):
                yield Detail(*found.span(), "number")

    def _names(self, text: str) -> Iterator[Detail]:
        known, words = known_names(), _words(text, 0, len(text))
        names = [x for x in words if x[0].istitle() and x[0].lower() in known.given]
        for one, other in pairwise(words):
            if one[0].lower() in known.given and _GAP.fullmatch(text, one.end(), other.start()):
                is_family_name = other[0].lower() in known.family or self._is_unknown(other[0])
                names += [one, other] if is_family_name else []
        # A heading or a greeting has capitals too, so its other words stay.
        for run in _FULL_NAME.finditer(text):
            parts = [x for x in _words(text, *run.span()) if not x[0].islower()]
            is_name = [x[0].lower() in known.given or self._is_split(x[0]) for x in parts]
            names += [x for i, x in enumerate(parts) if any(is_name[max(0, i - 1) : i + 2])]
        return iter(sorted({Detail(*x.span(), "name") for x in names if self._is_rare(x[0])}))

    def _unknown_words(self, text: str) -> Iterator[Detail]:
        """Such as a password, a user name, or a rare name in lower case."""
        for word in _words(text, 0, len(text)):
            if self._is_unknown(word[0]):
                yield Detail(*word.span(), "unknown word")

    def _is_rare(self, text: str) -> bool:
        return any(word not in self._shared for word in WORD.findall(text.lower()))

    def _is_split(self, word: str) -> bool:
        return self._is_rare(word) and self._pieces(word) > 1

    def _is_unknown(self, word: str) -> bool:
        if not self._is_split(word):
            return False
        is_shattered = self._pieces(word) >= max(MIN_PIECES, len(word) / MAX_PIECE_LENGTH)
        if self._known is None:
            return is_shattered
        frequency = self._known.frequency(word)
        return not frequency or (is_shattered and frequency < MAX_NAME_FREQUENCY)

    def _pieces(self, word: str) -> int:
        if word not in self._piece_counts:
            self._piece_counts[word] = len(self._tokenizer.tokenize(f" {word}"))
        return self._piece_counts[word]


def _words(text: str, start: int, end: int) -> list[re.Match[str]]:
    return [word for word in _LETTERS.finditer(text, start, end) if len(word[0]) >= MIN_LETTERS]


def replaced(text: str, replacements: dict[Detail, str]) -> str:
    """The details must be in their order in the text."""
    parts, position = [], 0
    for detail, replacement in replacements.items():
        parts += [text[position : detail.start], replacement]
        position = detail.end
    return "".join([*parts, text[position:]])
