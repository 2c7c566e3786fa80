"""Lines such as `text::label` and `[label] text`, which would pass for unlabelled texts."""

import re
import shlex
from collections import Counter
from itertools import permutations
from statistics import mode
from typing import Literal

from hf_cat.errors import CatError
from hf_cat.files.table import SAMPLE_ROWS, is_number

Side = Literal["start", "end"]

_PUNCTUATION = re.compile(r"""(?:[<\[](?i:sep|tab)[>\]]|\\t|[^\w"'’]|_)+""")
_WRAPPED = re.compile(r'"(?>[^"]|"")*+"')  # as a spreadsheet saves a row that is all in one cell
_HEADING = re.compile(r"\[[^][]+\]|#+ .+|(==+|--+|\*\*).+\1|[^:]+:")
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？")
_PROSE_MARKS = {"", *"-–—,;:#@()/&.!?…、，。！？", "...", "--"}
_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_MAX_MARK, _MAX_LABEL, _MAX_LABEL_WORDS = 8, 60, 4
_MIN_LINES, _SAMPLE_LINES, _MAX_MARKS = 4, 500, 60


def refuse_attached_labels(name: str, sample: list[str], *, is_sheet: bool = False) -> None:
    _refuse_alternating(name, sample)
    _refuse_sections(name, sample)
    lines = _stripped(sample)
    marks = Counter(mark for line in lines for mark in _marks_in(line))
    found = [
        (len(labels), len(mark), mark, side, labels)
        for mark, _ in marks.most_common(_MAX_MARKS)
        for side, labels in _labels_by_side(lines, mark).items()
    ]
    if not found:
        return
    *_, mark, side, labels = max(found)
    if bare := mark.lstrip("".join(_SENTENCE_ENDS)):  # the full stop belongs to the text
        mark = bare if side in _labels_by_side(lines, bare) else mark
    escaped = re.sub(r"[\x00-\x1f\\]", lambda each: f"\\x{ord(each[0]):02x}", mark)
    shown = "tab" if "\t" in mark else escaped
    fix = f"Pass --separator {shlex.quote(shown)} to split it off"
    if is_sheet:
        fix = f"Split the column at {mark!r} with the spreadsheet's Text to Columns"
    raise CatError(
        f"The rows of {name} seem to {side} with a label, such as {mode(labels)!r}. {fix}, or "
        "pass --separator none if each row is only a text."
    )


def label_side(sample: list[str], mark: str) -> Side | None:
    """The side of the lines on which this mark sets off a label, if there is one."""
    sides = _labels_by_side(_stripped(sample), mark)
    return max(sides, key=lambda side: len(sides[side]), default=None)


def split_label(line: str, mark: str, side: Side) -> tuple[str, str]:
    """The text and its label, which is empty if the line lacks the mark."""
    if _WRAPPED.fullmatch(line):
        line = line[1:-1].replace('""', '"')
    if mark not in line:
        return line, ""
    if side == "end":
        text, _, label = line.rpartition(mark)
        return text, label.strip().removesuffix(_BRACKETS.get(mark.strip()[-1:], ""))
    label, _, text = line.partition(mark)
    opening = next((o for o, closing in _BRACKETS.items() if mark.startswith(closing)), "")
    return text, label.strip().removeprefix(opening)


def _refuse_alternating(name: str, sample: list[str]) -> None:
    lines = list(filter(None, map(str.strip, sample)))
    for labels, texts in permutations([lines[::2], lines[1::2]]):
        are_few = 1 < len(set(labels)) <= len(set(texts)) / 2
        if are_few and all(len(label.split()) <= _MAX_LABEL_WORDS for label in labels):
            raise CatError(
                f"Every other row of {name} seems to be a label, such as {mode(labels)!r}. Put "
                "each beside its text, or pass --separator none if each row is only a text."
            )


def _refuse_sections(name: str, sample: list[str]) -> None:
    lines = list(filter(None, map(str.strip, sample)))
    headings = list(filter(_is_heading, lines))
    least = 1 if len(sample) >= SAMPLE_ROWS else 2  # the first section may fill the sample
    if least <= len(set(headings)) and len(headings) <= len(lines) / 2 and headings[0] == lines[0]:
        raise CatError(
            f"{name} seems to list texts under headings, such as {headings[0]!r}. Put each text's "
            "label beside it, after a tab, or pass --separator none if each row is only a text."
        )


def _is_heading(line: str) -> bool:
    is_short = len(line) <= _MAX_LABEL and len(re.findall(r"\w+", line)) <= _MAX_LABEL_WORDS
    return is_short and bool(_HEADING.fullmatch(line))


def _stripped(sample: list[str]) -> list[str]:
    """Each line once, since a repeated text also repeats its ending."""
    return list(dict.fromkeys(filter(None, map(str.strip, sample))))[:_SAMPLE_LINES]


def _marks_in(line: str) -> list[str]:
    """Each run of punctuation, and its ends, since the text's own may touch the mark."""
    runs = dict.fromkeys(_PUNCTUATION.findall(f"{line[:200]}x{line[-200:]}"))
    sizes = range(1, _MAX_MARK + 1)
    return list({end: None for run in runs for n in sizes for end in (run[:n], run[-n:])})


def _labels_by_side(lines: list[str], mark: str) -> dict[Side, list[str]]:
    """For each side on which a few short values recur, those values."""
    marked = [line for line in lines if mark in line]
    # A mark that prose has no use for is telling even in a file that is only partly labelled.
    least = max(_MIN_LINES, len(lines) * (0.6 if mark.strip(" ") in _PROSE_MARKS else 0.05))
    sides: tuple[Side, ...] = ("start", "end")
    found = {}
    for side in sides:
        pairs = [split_label(line, mark, side) for line in marked]
        labels = [label for text, label in pairs if _could_be_label(label, text, mark, side)]
        are_few = 1 < len(set(labels)) <= len(labels) / 2
        if are_few and len(labels) >= max(least, 0.8 * len(marked)):
            found[side] = labels
    return found


def _could_be_label(label: str, text: str, mark: str, side: Side) -> bool:
    if len(label) > _MAX_LABEL or len(label.split()) > _MAX_LABEL_WORDS:
        return False
    if not (any(map(str.isalnum, label)) and text.strip()):
        return False
    if mark == " ":  # any word follows a space, so the label must stand outside the sentence
        if side == "end":
            follows = text.endswith((*_SENTENCE_ENDS, '"'))
            return (follows or is_number(label)) and not label.endswith(_SENTENCE_ENDS)
        return is_number(label) or (label.islower() and text[0].isupper())
    if mark.strip(" ") in (",", "、", "，", *_SENTENCE_ENDS):  # "Hello, ..." and "... Thanks!"
        return side == "end" and not label.endswith(_SENTENCE_ENDS)
    return True
