"""How common a word is in public text, from wordfreq's lists for about 40 languages."""

from collections.abc import Iterable

import wordfreq
from wordfreq.preprocess import preprocess_text

_LIST_OF_LANGUAGE = {"bs": "sh", "hr": "sh", "sr": "sh", "no": "nb", "nn": "nb", "tl": "fil"}


class KnownWords:
    """Those of English, which texts in any language borrow, and of the given languages."""

    def __init__(self, languages: Iterable[str]) -> None:
        wanted = {"en", *(_LIST_OF_LANGUAGE.get(code, code) for code in languages)}
        self._lists = wanted & wordfreq.available_languages().keys()

    def frequency(self, word: str) -> float:
        """Its share of the words of the language that uses it most, or 0 if no list has it."""
        return max(
            wordfreq.get_frequency_dict(code).get(preprocess_text(word, code), 0.0)
            for code in self._lists
        )
