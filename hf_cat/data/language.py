"""Tell which languages the texts are in, which decides the default encoder and the word lists."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

# Odds against English. A phrase of two words often looks a little foreign, and a sentence seldom.
LIKELY, CERTAIN = 12, 100
MAX_LIKELY_SHARE = 0.2
# English collections have their strays too: up to 0.5% of reviews, and of bug reports.
MAX_CERTAIN_SHARE, MAX_STRAYS = 0.035, 1
MAX_TEXTS, MAX_CHARACTERS = 2000, 300
MIN_LANGUAGE_SHARE, TEXTS_FOR_LANGUAGES = 0.05, 300


def is_english(texts: Sequence[str]) -> bool:
    """False if more than a few stray texts are in another language."""
    sample = _sample(texts, MAX_TEXTS)
    odds = list(map(_odds_against_english, sample))
    if sum(x > CERTAIN for x in odds) > max(MAX_STRAYS, MAX_CERTAIN_SHARE * len(sample)):
        return False
    if sum(x > LIKELY for x in odds) > MAX_LIKELY_SHARE * len(sample):
        return False
    # Texts that are too short to tell one by one.
    return _odds_against_english(" ".join(sample[:500])) <= LIKELY


def languages_of(texts: Sequence[str]) -> list[str]:
    """The ISO 639 codes of the languages that more than a few of the texts are in."""
    counts = Counter(_identifier().classify(x)[0] for x in _sample(texts, TEXTS_FOR_LANGUAGES))
    return [code for code, count in counts.items() if count >= MIN_LANGUAGE_SHARE * counts.total()]


def _sample(texts: Sequence[str], most: int) -> list[str]:
    sample = random.Random(0).sample(texts, min(len(texts), most))
    return [text[:MAX_CHARACTERS] for text in sample if any(map(str.isalpha, text))]


def _odds_against_english(text: str) -> float:
    ranking = _identifier().rank(text)
    (language, probability), english = ranking[0], dict(ranking)["en"]
    if language == "zxx":  # no language: codes, numbers and links
        return 0
    return probability / english if english else math.inf


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
