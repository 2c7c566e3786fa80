"""What `discover` gives, and the file of classes that it writes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from hf_cat.data.named_classes import NamedClass, class_entries
from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file, check_output
from hf_cat.files.inputs import Inputs

TYPICAL_TEXTS = 3
MAX_CLOSEST_PAIRS = 5
HEADER = """\
# Edit this file, and then pass it to train, label or annotate as --labels.
# To rename a group, change its name. To drop one, delete its lines.
# To merge groups, give them the same name.
# The names come from your texts, and will be part of the model: check them for people's names.
# The examples are your own texts, and a model chose them. Delete any that do not fit.
"""


@dataclass(frozen=True)
class Group:
    name: str
    keywords: list[str]
    examples: list[str]  # the most typical first
    rows: list[int] = field(default_factory=list, repr=False)  # each numbered in its own file
    texts: list[str] = field(default_factory=list, repr=False)  # of those rows, without repeats
    description: str = ""
    closest: str | None = None  # another group or, for a new class, the known one that it is given
    similarity: float | None = None  # to that group, as a cosine

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def typical(self) -> list[str]:
        return self.examples[:TYPICAL_TEXTS]


class MapTexts(NamedTuple):
    """A sample to draw."""

    texts: list[str]
    points: np.ndarray
    groups: list[int | None]  # places in `Discovery.groups`


@dataclass(frozen=True)
class Discovery:
    groups: list[Group]  # the largest first or, given a model, the likeliest new class
    rows: int
    notes: list[str]
    sample: MapTexts = field(repr=False)
    known: Sequence[NamedClass] = ()  # which the file of classes keeps
    split_from: Sequence[str] = ()  # the class that was split, and its earlier names
    seeks_new: bool = False  # whether the groups are only those that a model lacks
    input_files: Inputs = field(default=(), repr=False)  # which an output must not replace

    def __repr__(self) -> str:
        return f"Discovery({self.rows:,} rows, groups={[one.name for one in self.groups]})"

    @property
    def verdict(self) -> str:
        if not self.seeks_new:
            return f"{self.rows:,} texts are in {len(self.groups)} groups."
        if not self.groups:
            return f"No new class: no group of the {self.rows:,} texts is far from every class."
        count = "1 group is" if len(self.groups) == 1 else f"{len(self.groups)} groups are"
        return f"Among {self.rows:,} texts, {count} far from every known class."

    @property
    def closest_pairs(self) -> list[tuple[str, str]]:
        pairs: dict[frozenset[str], tuple[str, str]] = {}
        for one in sorted(self.groups, key=lambda group: -(group.similarity or 0)):
            if one.closest and (one.similarity or 0) > 0:
                pairs.setdefault(frozenset([one.name, one.closest]), (one.name, one.closest))
        return list(pairs.values())[:MAX_CLOSEST_PAIRS]

    def save(self, output: str | Path, *, overwrite: bool = False) -> None:
        check_name(output)
        check_output(output, overwrite=overwrite, folder=False, inputs=self.input_files)
        entries = [*map(_dumped, self.known), *map(self._entry, self.groups)]
        with atomic_file(output, overwrite=overwrite) as draft:
            draft.write_text("\n".join([HEADER, *entries]), encoding="utf-8")

    def _entry(self, group: Group) -> str:
        facts = f"{group.size:,} rows. Keywords: {', '.join(group.keywords) or 'none'}."
        if group.closest:
            facts += f" Closest: {group.closest}."
        comment = "".join(x if x.isprintable() else " " for x in facts)
        named = NamedClass(
            group.name,
            group.description,
            tuple(group.examples),
            model_labelled=frozenset(group.examples),
            split_from=tuple(self.split_from),
        )
        return f"# {comment}\n{_dumped(named)}"


def check_name(output: str | Path) -> None:
    if Path(output).suffix.lower() not in (".yaml", ".yml"):
        raise CatError(f"The classes are written as YAML, so end the name {output} in .yaml.")


def _dumped(one: NamedClass) -> str:
    return yaml.safe_dump(class_entries(one), allow_unicode=True, sort_keys=False, width=1000)
