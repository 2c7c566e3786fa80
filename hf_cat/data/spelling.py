"""One spelling for each class, however its rows wrote it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from hf_cat.data.labelled import Label
from hf_cat.files.table import listing

_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2}|\.0*)?")


class Spelling:
    """Maps each label to its class: the one in `like`, else its commonest spelling."""

    def __init__(self, labels: Iterable[Any], like: Sequence[Label], *, typed: bool) -> None:
        # With its type, because Python takes 1, 1.0 and True for one key.
        counts = Counter((type(label), label) for label in labels)
        groups: dict[str, list[Any]] = {}
        for (_, label), _ in counts.most_common():
            groups.setdefault(_key(label), []).append(label)

        known = {_key(label): label for label in like}
        for word, digit in (("true", "1"), ("false", "0")):
            for missing, present in ((word, digit), (digit, word)):
                if present in known:
                    known.setdefault(missing, known[present])
        kinds = {kind for kind, _ in counts}
        whole = all(map(_WHOLE.fullmatch, groups)) and not (typed and kinds == {str})
        uniform = len(kinds) == 1 and str not in kinds

        def spell(key: str, commonest: Any) -> Label:
            if key in known:
                return known[key]
            if whole:
                return int(key)
            if isinstance(commonest, bool | float) and (uniform or kinds == {int, float}):
                return commonest
            return commonest if kinds == {int, float} else _tidy(commonest)

        classes = {key: spell(key, group[0]) for key, group in groups.items()}
        exact = {(type(label), label): label for label in like}
        self._classes = {seen: exact.get(seen, classes[_key(seen[1])]) for seen in counts}
        self.count = len(classes)
        self.notes = [
            f"Labels {listing(group)} are merged as {classes[key]!r}."
            for key, group in groups.items()
            if len(group) > 1 and len({self(label) for label in group}) == 1
        ]

    def __call__(self, label: Any) -> Label:
        return self._classes[type(label), label]


def _tidy(label: Any) -> str:
    visible = re.sub("[\u200b\ufeff]", "", str(label))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def _key(label: Any) -> str:
    text = unicodedata.normalize("NFKC", _tidy(label)).casefold().replace("−", "-")
    text = re.sub(r"(?<=[^\W\d]{2})\.$", "", text)  # phones add a full stop
    whole = _WHOLE.fullmatch(text)
    return str(int(whole[1])) if whole else text
