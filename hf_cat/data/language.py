"""Tell English from other languages, which decides the default encoder."""

import re
from collections.abc import Sequence

# Common words that belong to English, and to other languages in Latin script but not to English.
ENGLISH = frozenset(
    """
    the and of with that this it you not are have has what how but they from would very be can
    """.split()  # noqa: SIM905
)
OTHER = frozenset(
    """
    und der das ist nicht ich ein eine mit sehr auf zu für wie kann mein meine wurde
    le les des est une je pas très pour avec dans qui sur vous mon ne du et ce au
    el los las que una por para muy es del pero está mi lo como se de la en
    il che di è sono molto della gli ho não uma com muito os foi meu da em um
    het een niet van ik zijn voor mijn och att det är jag inte på og ikke jeg er
    nie się jest że na bardzo jsem ale ve bir bu çok için değil ja ei että oli
    yang dan tidak saya ini dengan và không của là tôi és nem egy az și este nu ang ng mga
    """.split()  # noqa: SIM905
)
MAX_FOREIGN = 0.2  # of the texts that show any sign either way
SAMPLE = 2000


def is_english(texts: Sequence[str]) -> bool:
    """False if a fair share of the texts is in another script, or uses another language's words."""
    sample = texts[:: max(1, len(texts) // SAMPLE)]
    signs = [_foreignness(text[:1000].lower()) for text in sample]
    foreign, english = sum(sign > 0 for sign in signs), sum(sign < 0 for sign in signs)
    return foreign <= max(MAX_FOREIGN * (foreign + english), 0.05 * len(sample))


def _foreignness(text: str) -> int:
    words = re.findall(r"[^\W\d_]+", text)
    letters = "".join(words)
    if sum(letter > "\u024f" for letter in letters) > len(letters) / 3:  # beyond Latin
        return 1
    return sum((word in OTHER or not word.isascii()) - (word in ENGLISH) for word in words)
