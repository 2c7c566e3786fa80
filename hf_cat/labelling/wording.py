"""The library's messages, for a page that has no flags or commands."""

import re

_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z`-])")
_FOR_A_TERMINAL = re.compile(r"(?<![\w-])--[a-z]|hf-cat [a-z]|HF_[A-Z]")


def for_page(message: object) -> str:
    sentences = _SENTENCE_END.split(str(message).removeprefix("Error: "))
    return " ".join(one for one in sentences if not _FOR_A_TERMINAL.search(one))
