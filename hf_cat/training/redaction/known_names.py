"""People's names in many languages, from Faker's lists."""

import pkgutil
import warnings
from functools import cache
from importlib import import_module
from typing import NamedTuple


class KnownNames(NamedTuple):
    given: frozenset[str]  # in lower case
    family: frozenset[str]


@cache
def known_names() -> KnownNames:
    """Without those that are more often an ordinary word or a country, such as Will and India."""
    from faker.providers import person
    from faker.providers.address import Provider as Places
    from faker.providers.lorem.en_US import Provider as Words

    locales = (module.name for module in pkgutil.iter_modules(person.__path__))
    with warnings.catch_warnings(action="ignore"):  # of a locale that it has renamed
        providers = [import_module(f"{person.__name__}.{name}").Provider(None) for name in locales]
    ordinary = {word.lower() for word in (*Words.word_list, *Places.countries)}
    return KnownNames(
        frozenset({name.lower() for one in providers for name in one.first_names} - ordinary),
        frozenset({name.lower() for one in providers for name in one.last_names} - ordinary),
    )
