"""The classes that a user names with `--labels`, each perhaps with a description and examples."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from hf_cat.data.label_cells import check_class_count
from hf_cat.data.labelled import Label
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files.decoding import File, TextFile
from hf_cat.files.python_objects import as_list, native
from hf_cat.files.table import Cell, is_blank, listing, whole_characters

ClassNames = str | PathLike[str] | Iterable[object] | None  # as the flag takes them, or parsed
SUFFIXES = (".yaml", ".yml", ".json", ".txt")
FIELDS = ("name", "description", "examples")


@dataclass(frozen=True)
class NamedClass:
    name: Label
    description: str = ""
    examples: tuple[str, ...] = ()


def read_classes(labels: ClassNames, min_count: int = 2) -> tuple[NamedClass, ...]:
    """From names with commas between them, a file, a list or a mapping."""
    if labels is None:
        return ()
    if isinstance(labels, PathLike) or (isinstance(labels, str) and _is_file_name(labels)):
        labels = _parse(File(Path(labels).expanduser()))
    if isinstance(labels, str):
        labels = [name for name in re.split("[,，、\n]", labels) if name.strip()]
    if isinstance(labels, Mapping) and list(labels) in (["labels"], ["classes"]):
        [labels] = labels.values()
    if isinstance(labels, Mapping):
        classes = tuple(_named(name, details) for name, details in labels.items())
    else:
        classes = tuple(map(_entry, as_list(labels, "class names in --labels")))
    check_classes(classes, min_count)
    return classes


def check_classes(classes: Sequence[NamedClass], min_count: int = 2) -> None:
    if len(classes) < min_count:
        found = listing(one.name for one in classes) or "none"
        raise CatError(f"--labels needs two names or more, with commas between, and has: {found}.")
    check_class_count(len(classes), "--labels")
    seen: dict[str, NamedClass] = {}
    for one in classes:
        key = class_key(re.sub(r"(?<=\w)[_-](?=[^\W\d])", " ", str(one.name)))
        if (twin := seen.setdefault(key, one)) is not one:
            raise CatError(f"--labels names one class twice: {listing([twin.name, one.name])}.")


def spelt_like(classes: Sequence[NamedClass], labels: Sequence[Label]) -> tuple[NamedClass, ...]:
    """With the spelling and the type that each has among the labels, as 1 for "1"."""
    known = {class_key(label): label for label in labels}
    return tuple(replace(x, name=known.get(class_key(x.name), x.name)) for x in classes)


def check_covers(classes: Sequence[NamedClass], found: Iterable[Label], source: str) -> None:
    names = {one.name for one in classes}
    if names and (others := [label for label in found if label not in names]):
        raise CatError(
            f"--labels lacks {listing(others)}, which {source} has. Add it, or correct those rows."
        )


def _is_file_name(labels: str) -> bool:
    return labels.lower().endswith(SUFFIXES) and ("," not in labels or Path(labels).is_file())


class _TextLoader(yaml.BaseLoader):
    """Keeps `no` and `1.10` as they are written."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict:
        return _without_repeats(self.construct_pairs(node, deep=True))


def _without_repeats(pairs: list[tuple[Cell, Cell]]) -> dict:
    keys = [key for key, _ in pairs]
    if repeated := [key for i, key in enumerate(keys) if key in keys[:i]]:
        raise CatError(f"--labels has {repeated[0]!r} twice.")
    return dict(pairs)


def _parse(file: File) -> Cell:
    text = TextFile(file, None).read()
    try:
        if file.suffix == ".json":
            return json.loads(text, object_pairs_hook=_without_repeats)
        if file.suffix == ".txt":
            lines = [line for line in text.splitlines() if line.strip()]
            return lines if len(lines) > 1 else text
        parsed = yaml.load(text, _TextLoader) or []
        # YAML joins such lines into one text, which would then be split at its commas.
        if isinstance(parsed, str) and (":" in parsed or parsed not in text):
            raise ValueError("start each line with '- ', or put a space after each name's colon.")
        return parsed
    except CatError:
        raise
    except (ValueError, TypeError, RecursionError, yaml.YAMLError) as error:
        problem = " ".join(str(error).split())
        raise CatError(f"Cannot read the classes in {file.name}: {problem}") from error


def _entry(entry: Cell) -> NamedClass:
    if isinstance(entry, NamedClass):
        return entry
    if not isinstance(entry, Mapping):
        return _named(entry, None)
    if "name" in entry:
        return _named(entry["name"], {key: x for key, x in entry.items() if key != "name"})
    if len(entry) != 1:
        raise CatError(f"In --labels, {listing([entry])} has no name.")
    return _named(*next(iter(entry.items())))


def _named(name: Cell, details: Cell) -> NamedClass:
    name, details = native(name), native(details)
    if is_blank(name) or not isinstance(name, str | int | float):
        raise CatError(f"In --labels, {listing([name])} is not the name of a class.")
    if not isinstance(details, Mapping):
        details = {"examples" if isinstance(details, list) else "description": details}
    if unknown := [key for key in details if key not in FIELDS[1:]]:
        raise CatError(f"In --labels, {name!r} has {listing(unknown)}. Use {listing(FIELDS)}.")
    description, examples = details.get("description") or "", details.get("examples") or []
    texts = [description, *(examples if isinstance(examples, list) else [examples])]
    if not all(isinstance(text, str) for text in texts):
        raise CatError(f"In --labels, the description and examples of {name!r} must be texts.")
    description, *examples = (whole_characters(text).strip() for text in texts)
    name = whole_characters(" ".join(name.split())) if isinstance(name, str) else name
    return NamedClass(name, description, tuple(filter(None, examples)))
