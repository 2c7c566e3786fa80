"""Put stand-ins in the place of personal details."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from transformers import PreTrainedTokenizerBase

from hf_cat.data.labelled import Input, halves
from hf_cat.data.language import languages_of
from hf_cat.errors import CatError
from hf_cat.model.shared_words import shared_features
from hf_cat.training.redaction.details import WORD, DetailFinder, replaced
from hf_cat.training.redaction.known_words import KnownWords

MAX_CHARACTERS = 8000  # of a text, that count towards which words are shared


class Kind(NamedTuple):
    stand_ins: Sequence[str]  # several, so that the two texts of a pair still agree or differ
    max_share: float = 1 / 3  # of the words. Beyond it, such details are what is classified


KINDS = {
    "email": Kind(("name@example.com", "info@example.org", "mail@example.net"), 2 / 3),
    "link": Kind(("https://example.com", "https://example.org", "https://example.net")),
    "handle": Kind(("@user", "@name", "@someone")),
    "street": Kind(("12 Main Street", "34 Park Road", "56 Hill Avenue")),
    "postcode": Kind(("12345", "67890", "24680")),
    "number": Kind(("1234", "5678", "9012"), 2 / 3),
    "name": Kind(("John", "Smith", "Mary", "Jones", "David", "Lee")),
    "honoured name": Kind(("田中", "山田", "王")),
    # Where there are many, they are the language, which no word list covers.
    "unknown word": Kind(("x", "y", "z"), 1 / 6),
}


class Redactor:
    """Replaces the details that few of these inputs share."""

    def __init__(self, inputs: Sequence[Input], tokenizer: PreTrainedTokenizerBase) -> None:
        rows = [[text[:MAX_CHARACTERS] for text in halves(item)] for item in inputs]
        shared = shared_features([[WORD.findall(x.lower()) for x in row] for row in rows])
        texts = list(chain.from_iterable(rows))
        self._details = DetailFinder(shared, KnownWords(languages_of(texts)), tokenizer)
        self.kept_kinds = self._too_common(texts)
        if "unknown word" in self.kept_kinds:  # no list covers them, so the tokenizer must judge
            self._details = DetailFinder(shared, None, tokenizer)
            self.kept_kinds = self._too_common(texts)
        if personal := [f"{kind}s" for kind in self.kept_kinds if kind != "unknown word"]:
            raise CatError(
                f"These texts have so many {' and '.join(personal)} that stand-ins would leave "
                "little to learn from. To train on them as they are, pass --no-redact, or "
                "redact=False in Python. The model's scores can then hint at which ones it saw."
            )

    def _too_common(self, texts: Sequence[str]) -> list[str]:
        words, counts = 0, Counter[str]()
        for text in texts:
            words += len(WORD.findall(text))
            for start, end, kind in self._details(text):
                words -= len(WORD.findall(text, start, end)) - 1  # a detail counts as one word
                counts[kind] += 1
        return [kind for kind, n in counts.items() if n > KINDS[kind].max_share * words]

    def __call__(self, inputs: Sequence[Input]) -> list[Input]:
        return list(map(self._redacted, inputs))

    def notes_on(self, inputs: Sequence[Input]) -> Iterator[str]:
        if count := sum(item != self._redacted(item) for item in inputs):
            rows = "1 row" if count == 1 else f"{count:,} rows"
            yield (
                f"In {rows}, training read stand-ins for names, addresses, long numbers or "
                "rare words, so that the model cannot give them away. To train on them, pass "
                "--no-redact, or redact=False in Python."
            )
        for kind in self.kept_kinds:
            yield (
                f"These texts have so many {kind}s that the model trained on those as they are. "
                "Its scores can hint at which ones it saw: share it only where they may go."
            )

    def _redacted(self, item: Input) -> Input:
        numbers: defaultdict[str, dict[str, int]] = defaultdict(dict)

        def stand_in(detail: str, kind: str) -> str:
            number, choices = numbers[kind].setdefault(detail, len(numbers[kind])), KINDS[kind]
            return choices.stand_ins[number % len(choices.stand_ins)]

        def redacted(text: str) -> str:
            details = (x for x in self._details(text) if x.kind not in self.kept_kinds)
            return replaced(text, {x: stand_in(text[x.start : x.end], x.kind) for x in details})

        first, *second = map(redacted, halves(item))
        return (first, second[0]) if second else first
