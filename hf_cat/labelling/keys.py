"""The number key of each class. Fingers learn them, so a class keeps its own."""

import re
from collections import Counter
from collections.abc import Mapping

from hf_cat.data.named_classes import NamedClass
from hf_cat.files.table import is_number

DIGITS = "123456789"


def assign_keys(classes: Mapping[int, NamedClass], earlier: Mapping[int, str]) -> dict[int, str]:
    """Nothing if they do not all fit. A class such as "0" or "2 stars" has its own digit."""
    if are_typed(classes):
        return {}
    own = {i: x[0] for i, one in classes.items() if (x := re.match(r"[0-9](?!\d)", str(one.name)))}
    uses = Counter(own.values())
    keys = {number: digit for number, digit in own.items() if uses[digit] == 1}
    for number in classes:
        if number not in keys and earlier.get(number) not in (None, *keys.values()):
            keys[number] = earlier[number]
    free = (digit for digit in DIGITS if digit not in keys.values())
    for number in classes:
        keys[number] = keys.get(number) or next(free, "")
    return keys if all(keys.values()) else {}


def are_typed(classes: Mapping[int, NamedClass]) -> bool:
    """Whether digits must spell a name, since a key would be taken for the class of that number."""
    names = [str(one.name) for one in classes.values()]
    numbers = list(filter(is_number, names))
    numbered = [name for name in names if re.match(r"\d+\b", name)]  # such as "2 stars"
    is_crowded = len(classes) > len(DIGITS) + any(name[0] == "0" for name in numbered)
    return any(len(x) > 1 for x in numbers) or (is_crowded and bool(numbers or numbered[1:]))
