"""What the cells of one column look like."""

import re
from functools import cached_property
from itertools import pairwise
from statistics import fmean

from hf_cat.data.label_cells import MAX_FEW_CLASSES, is_no_value
from hf_cat.data.label_lists import is_flag
from hf_cat.data.paths import has_objects
from hf_cat.files import names
from hf_cat.files.table import SAMPLE_ROWS, Cell, is_number

_ADDRESS = re.compile(r"https?://\S+|[\w.+-]++@\S+")
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{4}|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    r"|(\d\d?\W++[^\W\d]++|[^\W\d]++\W++\d\d?)\W++\d{4})([ T,]++\d.{,25})?"
    r"|\w{3},? [\w ]{6,11} \d\d:\d\d:\d\d[\w +-]{,11}"
)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Column:
    def __init__(self, name: str, filled: list[Cell], height: int, width: int) -> None:
        self.name, self.key, self._width = name, names.plain(name), width
        self.stem = re.sub(r"(?<=\D)\d\d?$", "", self.key)  # label2 is a kind of label
        # From end to end, since files are often sorted by label.
        self.cells = filled[:: 1 + len(filled) // SAMPLE_ROWS]
        self.texts = [str(cell).strip() for cell in self.cells]
        self.distinct = len(set(self.texts))
        self.length = fmean([0 if is_number(text) else len(text) for text in self.texts] or [0])
        self.is_numeric = sum(map(is_number, self.texts)) > len(self.texts) / 2
        self.is_categorical = self.distinct <= len(self.texts) / 2 and self.length < 40
        self.is_barely_filled = 0 < len(filled) <= min(MAX_FEW_CLASSES, height / 2)

    @cached_property
    def is_id(self) -> bool:
        if names.is_identifier(self.name):
            return not self.is_categorical
        if min(len(self.texts), self._width) < 3 or self.is_barely_filled:
            return False
        if not all(text.isdecimal() and len(text) < 19 for text in self.texts):
            return False
        steps = {int(b) - int(a) for a, b in pairwise(self.texts)}
        is_shuffled_index = self.name == "column_1" and self.distinct == len(self.texts)
        return is_shuffled_index or (len(steps) == 1 and min(steps) > 0)

    @cached_property
    def has_content(self) -> bool:
        """Whether it holds more than ids, dates, addresses or nested objects."""
        has_nested = any(map(has_objects, self.cells))
        is_bookkeeping = all(
            _DATE.fullmatch(text) or _ADDRESS.fullmatch(text) for text in self.texts
        )
        return not (self.is_id or has_nested or is_bookkeeping)

    @property
    def is_nested(self) -> bool:
        return bool(self.cells) and all(map(has_objects, self.cells))

    @property
    def has_dates(self) -> bool:
        return bool(self.texts) and all(map(_DATE.fullmatch, self.texts))

    @cached_property
    def is_prose(self) -> bool:
        texts = [cell for cell in self.cells if isinstance(cell, str)]
        words = [len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) / 2 for text in texts]
        return self.has_content and not self.is_categorical and fmean(words or [0]) >= 2.5

    @property
    def is_unnamed(self) -> bool:
        return names.is_made_up(self.name) or self.name.isdecimal()  # pandas numbers its columns

    @property
    def has_repeats(self) -> bool:
        return self.distinct < 0.9 * len(self.texts)

    @property
    def has_codes(self) -> bool:
        """Whether it holds numbers, or a few short words over and over."""
        return self.is_numeric or (self.is_categorical and self.length < 12)

    @property
    def has_flags(self) -> bool:
        return {is_flag(text) for text in self.texts if not is_no_value(text)} == {True}

    @property
    def could_be_label(self) -> bool:
        recurs = self.is_numeric or self.has_repeats
        return not self.is_prose and (self.is_barely_filled or (self.distinct > 1 and recurs))

    def text_rank(self) -> tuple[bool, bool, float]:
        """Lowest for the likeliest text."""
        is_named = names.plain(self.name.rpartition(".")[2]) in names.TEXT
        return not self.is_prose, not is_named, -self.length

    def label_rank(self) -> tuple[bool, ...]:
        """Lowest for the likeliest label."""
        is_named = any(map(names.says_label, self.name.split(".")))
        return names.is_metadata(self.name), not is_named, self.distinct < 2, self.is_numeric
