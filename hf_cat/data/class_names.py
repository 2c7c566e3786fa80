"""What the classes' names and descriptions say. That counts for something when rows are few."""

import re
from collections.abc import Sequence

from hf_cat.data.named_classes import NamedClass


def describing_texts(classes: Sequence[NamedClass]) -> list[list[str]]:
    """Each class's name and description. Nothing, if any class has only a code."""
    names = [as_words(str(one.name)) for one in classes]
    if not are_meaningful(names):
        names = ["" for _ in names]
    texts = [
        list(filter(None, [name, one.description]))
        for name, one in zip(names, classes, strict=True)
    ]
    return texts if all(texts) else []


def as_words(name: str) -> str:
    return re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", name)


def are_meaningful(names: list[str]) -> bool:
    """False for codes such as 1, B, True or LABEL_0."""
    letters = [re.sub(r"[\W\d]", "", name).lower() for name in names]
    codes = {"true", "false", "yes", "no"}
    wordy = [(len(name) > 2 or not name.isascii()) and name not in codes for name in letters]
    # A short name such as "HR" among longer ones is a word too.
    return 2 * sum(wordy) > len(names) and all(letters) and len(set(letters)) == len(names)
