"""Tell English from other languages, which decides the default encoder."""

import random
from collections.abc import Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

MAX_FOREIGN_SHARE = 0.2
MIN_ODDS = 12  # against English; a phrase of two words often looks a little foreign
MAX_TEXTS, MAX_CHARACTERS = 500, 300


def is_english(texts: Sequence[str]) -> bool:
    """False if a fair share of the texts is clearly in another language."""
    sample = random.Random(0).sample(texts, min(len(texts), MAX_TEXTS))
    sample = [text[:MAX_CHARACTERS] for text in sample if any(map(str.isalpha, text))]
    if sum(map(_is_foreign, sample)) > MAX_FOREIGN_SHARE * len(sample):
        return False
    return not _is_foreign(" ".join(sample))  # texts too short to tell one by one


def _is_foreign(text: str) -> bool:
    ranking = _identifier().rank(text)
    language, probability = ranking[0]
    # "zxx" stands for no language: codes, numbers and links.
    return language != "zxx" and probability > MIN_ODDS * dict(ranking)["en"]


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
