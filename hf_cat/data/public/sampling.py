"""Clean a data set's rows, and draw the fixed sample of them that the catalogue describes."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from hf_cat.files.table import Record

RowsBySplit = dict[str, list[Record]]
_CONTACT = re.compile(
    r"(?<![\w.+-])[\w.+-]++@[\w-]+\.\w"  # an e-mail address
    r"|(?<![\d./])\d{10,13}(?!\d)|\d{3}[ ./)-]{1,2}\d{3}[ .-]\d{4}"  # or a phone number
)


@dataclass(frozen=True)
class Sampling:
    is_balanced: bool = False
    drops_conflicts: bool = True  # the texts that repeat with different labels

    def __call__(self, splits: RowsBySplit, sizes: Mapping[str, int]) -> RowsBySplit:
        """Of rows that have no split, the first after shuffling are the test."""
        splits = {name: _shuffled(rows) for name, rows in self._cleaned(splits).items()}
        if "all" in splits:
            splits = {"test": splits["all"], "train": splits["all"][sizes["test"] :]}
        if self.is_balanced:
            return {name: _balanced(splits[name], size) for name, size in sizes.items()}
        return {name: splits[name][:size] for name, size in sizes.items()}

    def _cleaned(self, splits: RowsBySplit) -> RowsBySplit:
        labels = defaultdict(set)
        for row in chain.from_iterable(splits.values()):
            labels[_key(row)].add(str(row.get("label")))
        unwanted = {key for key, own in labels.items() if len(own) > 1 and self.drops_conflicts}
        kept: RowsBySplit = {name: [] for name in splits}
        for name in reversed(splits):  # a text in two splits stays in the later, such as the test
            for row in splits[name]:
                if _key(row) not in unwanted and not _CONTACT.search(row["text"]):
                    kept[name].append(row)
                unwanted.add(_key(row))
        return kept


def _key(row: Record) -> str:
    return " ".join(row["text"].lower().split())


def _shuffled(rows: list[Record]) -> list[Record]:
    rows = list(rows)
    random.Random(0).shuffle(rows)
    return rows


def _balanced(rows: list[Record], size: int) -> list[Record]:
    if "label" not in rows[0]:
        return rows[:size]
    each, taken, kept = size // len({row["label"] for row in rows}), Counter[str](), []
    for row in rows:
        taken[row["label"]] += 1
        if taken[row["label"]] <= each:
            kept.append(row)
    return _shuffled(kept)
