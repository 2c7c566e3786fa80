"""Before Python 3.11.5, and so on Debian 12, `(?:ab?c)*+` can keep half of a failed repeat.

`(?>ab?c)*+` means the same, and is right on every version.
"""

import re
from pathlib import Path

import hf_cat

PARENTHESIS = re.compile(r"(?<!\\)[()]")
POSSESSIVE_GROUP_END = re.compile(r"(?<!\\)\)(?=(?:[*+?]|\{+[\d,]+\}+)\+)")


def unsafe_groups(line):
    for end in POSSESSIVE_GROUP_END.finditer(line):
        depth = 0
        for mark in reversed(list(PARENTHESIS.finditer(line, 0, end.end()))):
            depth += 1 if mark[0] == ")" else -1
            if not depth:
                break
        if not line.startswith("(?>", mark.start()):
            yield line[mark.start() : end.end()]


def test_the_check_finds_such_a_group():
    assert list(unsafe_groups(r"(?>a(?:b|\))?+)*+(?:c)*(d){2,}+")) == [r"(?:b|\))", "(d)"]


def test_every_possessive_group_is_atomic():
    files = Path(hf_cat.__file__).parent.rglob("*.py")
    lines = (line for path in files for line in path.read_text(encoding="utf-8").splitlines())
    assert [group for line in lines for group in unsafe_groups(line)] == []
