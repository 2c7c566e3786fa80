"""The classes that a user names with `--labels`, each perhaps with a description and examples."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from hf_cat.data.class_files import SUFFIXES, is_code, parse_class_file
from hf_cat.data.label_cells import MAX_CLASSES
from hf_cat.data.labelled import Label
from hf_cat.data.provenance import model_named_in
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files.decoding import File
from hf_cat.files.names import plain
from hf_cat.files.python_objects import as_list, native
from hf_cat.files.table import Cell, is_blank, listing, whole_characters

ClassNames = str | PathLike[str] | Iterable[object] | None  # as the flag takes them, or parsed
FIELDS = ("name", "description", "examples", "code", "id", "labelled_by", "replaces", "split_from")
_DOCCANO_KEYS = {"prefixkey", "suffixkey", "backgroundcolor", "textcolor"}
_LIST_KEYS = ("labels", "classes", "categories", "names")


@dataclass(frozen=True)
class NamedClass:
    name: Label
    description: str = ""
    examples: tuple[str, ...] = ()
    code: str | None = field(default=None, compare=False)  # what a file may write for it
    model_labelled: frozenset[str] = frozenset()  # those of the examples that a model chose
    replaces: tuple[str, ...] = ()  # earlier classes, whose labels are read as this one
    split_from: tuple[str, ...] = ()  # and those whose rows must be labelled again


def read_classes(labels: ClassNames) -> tuple[NamedClass, ...]:
    """From names with commas between them, a file, a list or a mapping."""
    if labels is None:
        return ()
    if isinstance(labels, PathLike) or (isinstance(labels, str) and _is_file_name(labels)):
        labels = parse_class_file(File(Path(labels).expanduser()))
    if isinstance(labels, str):
        labels = [name for name in re.split("[,，、\n]", labels) if name.strip()]
    classes = _with_groups_merged(map(_entry, _entries(labels)))
    if len(classes) < 2:
        found = listing(one.name for one in classes) or "none"
        raise CatError(
            "--labels needs two names or more, with commas between or in a file that exists, and "
            f"has: {found}."
        )
    check_classes(classes)
    return classes


def class_entries(one: NamedClass) -> list[dict[str, object]]:
    """What `read_classes` reads back as this class. `labelled_by` covers a whole entry."""
    by_person = [text for text in one.examples if text not in one.model_labelled]
    by_model = [text for text in one.examples if text in one.model_labelled]
    entry: dict[str, object] = {
        "name": one.name,
        "description": one.description,
        "code": one.code,
        "replaces": list(one.replaces),
        "split_from": list(one.split_from),
    }
    model_labelled = {"labelled_by": "model", "examples": by_model}
    if not by_model:
        entries = [entry | {"examples": by_person}]
    elif by_person:
        entries = [entry | {"examples": by_person}, {"name": one.name, **model_labelled}]
    else:
        entries = [entry | model_labelled]
    return [{key: x for key, x in own.items() if x not in (None, "", [])} for own in entries]


def check_classes(classes: Sequence[NamedClass]) -> None:
    if len(classes) > MAX_CLASSES:
        raise CatError(f"--labels has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}.")
    seen: dict[str, NamedClass] = {}
    for one in classes:
        key = class_key(re.sub(r"(?<=\w)[_-](?=[^\W\d])", " ", str(one.name)))
        if (first := seen.setdefault(key, one)) is not one:
            raise CatError(f"--labels names one class twice: {listing([first.name, one.name])}.")
    uses = Counter(class_key(one.name) for one in classes)
    uses.update(class_key(x.code) for x in classes if x.code not in (None, str(x.name)))
    if shared := [key for key, count in uses.items() if count > 1]:
        raise CatError(f"In --labels, {listing(shared)} stands for two classes. Give each its own.")
    successors = Counter(class_key(old) for one in classes for old in one.replaces)
    successors.update({class_key(old) for one in classes for old in one.split_from})
    for one in classes:
        if kept := [old for old in one.replaces + one.split_from if class_key(old) in uses]:
            raise CatError(
                f"In --labels, {one.name!r} takes the place of {kept[0]!r}, which is still a "
                "class, so old and new labels would look alike. Give what is left a new name."
            )
        if shared := [old for old in one.replaces if successors[class_key(old)] > 1]:
            raise CatError(
                f"In --labels, several classes replace {shared[0]!r}. If it was split, write "
                "split_from under each of them."
            )


def spelt_like(classes: Sequence[NamedClass], labels: Sequence[Label]) -> tuple[NamedClass, ...]:
    """With the spelling and the type that each has among the labels, as 1 for "1"."""
    known = {class_key(label): label for label in labels}
    return tuple(replace(x, name=known.get(class_key(x.name), x.name)) for x in classes)


def check_covers(classes: Sequence[NamedClass], found: Iterable[Label], source: str) -> None:
    names = {one.name for one in classes}
    labels = list(found)
    if not names or not (others := [label for label in labels if label not in names]):
        return
    if all(map(is_code, labels)) and not any(map(is_code, names)):
        first = 1 if str(len(classes)) in map(str, labels) else 0
        lines = [f"{x.code or code}: {x.name}" for code, x in enumerate(classes, first)]
        raise CatError(
            f"{source} has the codes {listing(labels)} for labels, and --labels does not say which "
            f"class each stands for. Give it a YAML file with a line for each code, such as "
            f"{listing(lines, 3)}."
        )
    problem = f"--labels lacks {listing(others)}, which {source} has."
    if set(others) <= {one.description for one in classes}:
        raise CatError(f"{problem} They are descriptions there: put them under a key id2label.")
    raise CatError(
        f"{problem} Add it, or correct those rows. If it was renamed or split, write "
        f"'replaces: {others[0]}' or 'split_from: {others[0]}' under its successors, in YAML."
    )


def _with_groups_merged(classes: Iterable[NamedClass]) -> tuple[NamedClass, ...]:
    """Groups of `discover` are merged by giving them one name. Any other repeat is a mistake."""
    merged: list[NamedClass] = []
    place: dict[str, int] = {}
    for one in classes:
        i = place.setdefault(class_key(one.name), len(merged))
        if i == len(merged) or not (one.model_labelled or merged[i].model_labelled):
            merged.append(one)
            continue
        first = merged[i]
        merged[i] = replace(
            first,
            description=" ".join(dict.fromkeys([first.description, one.description])).strip(),
            examples=tuple(dict.fromkeys(first.examples + one.examples)),
            model_labelled=first.model_labelled | one.model_labelled,
            replaces=tuple(dict.fromkeys(first.replaces + one.replaces)),
            split_from=tuple(dict.fromkeys(first.split_from + one.split_from)),
        )
    return tuple(merged)


def _is_file_name(labels: str) -> bool:
    is_there = os.path.isfile(os.path.expanduser(labels))  # noqa: PTH111, PTH113
    return is_there or (labels.lower().endswith(SUFFIXES) and "," not in labels)


def _entries(labels: Cell) -> list[Cell]:
    """One item for each class."""
    if not isinstance(labels, Mapping):
        return as_list(labels, "class names in --labels")
    if isinstance(labels.get("id2label"), Mapping):
        return [{"name": name, "code": code} for code, name in labels["id2label"].items()]
    for key in ("label2id", *_LIST_KEYS):
        inner = labels.get(key)
        if isinstance(inner, list) or (isinstance(inner, Mapping) and inner.keys() - FIELDS):
            if len(labels) > 1 and key != "label2id":
                raise CatError(
                    f"In --labels, {key!r} could be the list of classes, or one class beside "
                    f"{listing(x for x in labels if x != key)}. Remove the other keys, or write "
                    f"that class's texts under 'examples'."
                )
            return _entries(inner)
    if all(map(is_code, labels.values())):
        return [{"name": name, "code": code} for name, code in labels.items()]
    return [_named(name, details) for name, details in labels.items()]


def _entry(entry: Cell) -> NamedClass:
    if isinstance(entry, NamedClass):
        return entry
    if not isinstance(entry, Mapping):
        return _named(entry, None)
    if "name" in entry or entry.keys() == {"id", "label"}:
        details = dict(entry)
        return _named(details.pop("name" if "name" in entry else "label"), details)
    is_doccanos = entry.keys() == {"id", "text"} or _DOCCANO_KEYS & set(map(plain, entry))
    if is_doccanos and "text" in entry:
        return _named(entry["text"], None)  # its id is the database's, and no code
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
    if is_code(description):
        raise CatError(f"In --labels, {name!r} has a number for a description. Is it a class?")
    code = details.get("code", details.get("id"))
    description, *examples = (whole_characters(text).strip() for text in texts)
    name = whole_characters(" ".join(name.split())) if isinstance(name, str) else name
    code = None if is_blank(code) else str(code).strip()
    examples = list(filter(None, examples))
    by_model = examples if model_named_in(details.get("labelled_by")) is not None else []
    earlier = (_names(details.get(key)) for key in ("replaces", "split_from"))
    return NamedClass(name, description, tuple(examples), code, frozenset(by_model), *earlier)


def _names(cell: Cell) -> tuple[str, ...]:
    names = cell if isinstance(cell, list) else [cell]
    return tuple(" ".join(str(name).split()) for name in names if not is_blank(name))
