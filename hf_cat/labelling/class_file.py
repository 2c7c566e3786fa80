"""The project's classes as a `--labels` file."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from hf_cat.data.named_classes import NamedClass
from hf_cat.data.spelling import class_key
from hf_cat.files.atomic import atomic_file
from hf_cat.labelling.project import Project


def with_earlier_names(project: Project) -> list[NamedClass]:
    """So that `train` reads the labels of older files as the page does."""
    with project.lock:
        classes, spellings = project.classes, project.store.spellings()
    now = {class_key(one.name) for one in classes.values()}
    earlier = {name: number for name, number in spellings.items() if name not in now}
    # The rows of a class that was split or deleted may go to any other.
    removed = tuple(name for name, number in earlier.items() if number not in classes)
    return [
        replace(one, replaces=tuple(x for x in earlier if earlier[x] == number), split_from=removed)
        for number, one in classes.items()
    ]


def write_classes(path: Path, classes: Iterable[NamedClass]) -> None:
    with atomic_file(path) as draft:
        draft.write_text(json.dumps(list(map(_entry, classes)), indent=1))


def _entry(one: NamedClass) -> dict[str, object]:
    details = {
        "description": one.description,
        "examples": one.examples,
        "labelled_by": "model" if one.model_labelled else "",
        "replaces": one.replaces,
        "split_from": one.split_from,
    }
    return {"name": one.name} | {key: value for key, value in details.items() if value}
