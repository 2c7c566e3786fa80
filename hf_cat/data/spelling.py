"""One spelling for each class, however its rows wrote it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from math import inf

from hf_cat.data.labelled import Label
from hf_cat.files.table import Cell, listing

_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2}|\.0*)?")
_UNDECIDED = re.compile(r"(?i)\?++|n/a|null|to ?do|tbd|unlabell?ed")
_MAX_TYPO_CHARACTERS = 64
_MAX_TYPO_NOTES = 10


class Spelling:
    """Maps each label to its class: the one in `like`, else its commonest spelling."""

    def __init__(self, labels: Iterable[Cell], like: Sequence[Label], *, typed: bool) -> None:
        # With its type, because Python takes 1, 1.0 and True for one key.
        counts = Counter((type(label), label) for label in labels)
        groups: dict[str, list[Cell]] = {}
        for (_, label), _ in counts.most_common():
            groups.setdefault(class_key(label), []).append(label)

        known = {class_key(label): label for label in like}
        for word, digit in (("true", "1"), ("false", "0")):
            for missing, present in ((word, digit), (digit, word)):
                if present in known:
                    known.setdefault(missing, known[present])
        kinds = {kind for kind, _ in counts}
        whole = all(map(_WHOLE.fullmatch, groups)) and not (typed and kinds == {str})
        keeps_type = kinds <= {int, float} or kinds == {bool}
        classes = {
            key: known.get(key, int(key) if whole else usual if keeps_type else _tidy(usual))
            for key, (usual, *_) in groups.items()
        }
        exact = {(type(label), label): label for label in like}
        self._classes = {seen: exact.get(seen, classes[class_key(seen[1])]) for seen in counts}
        self.count = len(classes)
        self.notes = [
            f"Labels {listing(group)} are merged as {classes[key]!r}."
            for key, group in groups.items()
            if len(group) > 1 and len({self(label) for label in group}) == 1
        ]

    def __call__(self, label: Cell) -> Label:
        return self._classes[type(label), label]


def typo_notes(labels: list[tuple[Label, int]], known: Sequence[Label]) -> list[str]:
    """Ask about classes that may mean "no label", or are one typo away from a commoner one."""
    counts = {**Counter(label for label, _ in labels), **dict.fromkeys(known, inf)}
    first_rows, notes = dict(reversed(labels)), []
    commonest: dict[str, Label] = {}
    for label in sorted(counts, key=counts.__getitem__, reverse=True):
        similar = [commonest.setdefault(key, label) for key in _deletions(str(label))]
        likeliest = max(similar, key=counts.__getitem__, default=label)
        if counts[label] < counts[likeliest] and counts[label] <= max(1, counts[likeliest] / 5):
            rare = f"The label {label!r} (row {first_rows[label]}) is rare"
            notes.append(f"{rare}: did you mean {likeliest!r}?")
        if label not in known and (_UNDECIDED.fullmatch(str(label)) or label == "-"):
            notes.append(f"{label!r} is read as a class. If it means no label yet, leave it blank.")
    return notes[:_MAX_TYPO_NOTES]


def _deletions(label: str) -> list[str]:
    """The name, and the name less one letter of a long word. A typo shares one with it."""
    name = re.sub(r"(?<=[^\W\d_])[ _-]", " ", label.casefold())
    if len(name) > _MAX_TYPO_CHARACTERS:
        return []
    found = [name]
    for word in re.finditer(r"[^\W\d_]{4,}", name):
        start, end = word.span()
        if end - start < 6 and not word[0].endswith("s"):
            end -= 1  # one more letter after a short word often makes another: time, timer
        found += [name[:i] + name[i + 1 :] for i in range(start, end)]
    return found


def _tidy(label: Cell) -> str:
    visible = re.sub("[\u200b\ufeff]", "", str(label))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def class_key(label: Cell) -> str:
    text = unicodedata.normalize("NFKC", _tidy(label)).casefold().replace("−", "-")
    text = re.sub(r"(?<=[^\W\d]{2})\.$", "", text)  # phones add a full stop
    if re.fullmatch(r"-?\d(\.\d+)?e\+0\d", text):  # as NumPy saves whole numbers
        text = str(float(text))
    whole = _WHOLE.fullmatch(text)
    return str(int(whole[1])) if whole else text
