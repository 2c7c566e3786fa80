"""The project's classes as a `--labels` file."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from hf_cat.data.named_classes import NamedClass, class_entries
from hf_cat.data.spelling import class_key
from hf_cat.files.atomic import atomic_file
from hf_cat.labelling.project import Project


def with_earlier_names(project: Project) -> list[NamedClass]:
    """So that `train` reads the labels of older files as the page does."""
    with project.lock:
        classes, spellings = project.classes, project.store.spellings()
    now = {class_key(one.name) for one in classes.values()}
    every = _given_spellings(project.files.classes, spellings) | spellings
    earlier = {name: number for name, number in every.items() if name not in now}
    # The rows of a class that was split or deleted may go to any other.
    removed = tuple(name for name, number in earlier.items() if number not in classes)
    return [
        replace(one, replaces=tuple(x for x in earlier if earlier[x] == number), split_from=removed)
        for number, one in classes.items()
    ]


def _given_spellings(
    given: Iterable[NamedClass], spellings: Mapping[str, int]
) -> dict[str, int | None]:
    """The codes and earlier names in `--labels`, which were never classes in the store."""
    found: dict[str, int | None] = {}
    for one in given:
        names = [*one.replaces, one.code] if one.code else one.replaces
        found |= dict.fromkeys(map(class_key, names), spellings[class_key(one.name)])
        found |= dict.fromkeys(map(class_key, one.split_from))
    return found


def write_classes(path: Path, classes: Iterable[NamedClass]) -> None:
    entries = [entry for one in classes for entry in class_entries(one)]
    with atomic_file(path) as draft:
        draft.write_text(json.dumps(entries, indent=1))
