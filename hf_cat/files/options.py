"""What the user can say about a source. Each field is a command-line flag."""

import codecs
from dataclasses import dataclass, replace
from typing import Self, get_args

from hf_cat.errors import CatError
from hf_cat.tasks import Task


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left unset is inferred. Columns go by name in any case, or by number from 1."""

    text_columns: tuple[str, ...] = ()
    pair_column: str | None = None
    label_columns: tuple[str, ...] = ()
    task: Task | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None  # one character, "tab", or "none" for one text per line
    header: bool | None = None

    def __post_init__(self) -> None:
        if self.task not in (None, *get_args(Task)):
            raise CatError(f"Unknown task {self.task!r}. Choose from {', '.join(get_args(Task))}.")
        if self.delimiter and (len(self.delimiter) > 1 or self.delimiter in "\"'\r\n"):
            raise CatError(f"--separator takes a character, tab or none, not {self.separator!r}.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise CatError(f"Unknown --encoding {self.encoding!r}. Try utf-8 or cp1252.") from None

    @property
    def delimiter(self) -> str | None:
        """The separator itself: empty if lines are not to be split, None if it is not given."""
        return {"tab": "\t", "\\t": "\t", "none": ""}.get(self.separator or "", self.separator)

    def preferring(self, trained_columns: tuple[str, ...], *, pairs: bool) -> Self:
        """With a model's text columns, the pair column last, unless the user has named some."""
        if self.pair_column and not pairs:
            raise CatError("This model reads one text a row, so leave out --pair-column.")
        # Names made up for a file with no header say nothing about another file.
        made_up = any(name.startswith("column_") for name in trained_columns)
        if made_up or not trained_columns or self.text_columns or self.pair_column:
            return self
        if pairs:
            return replace(self, text_columns=trained_columns[:-1], pair_column=trained_columns[-1])
        return replace(self, text_columns=trained_columns)

    @property
    def named_columns(self) -> tuple[str, ...]:
        pair = (self.pair_column,) if self.pair_column else ()
        return (*self.text_columns, *pair, *self.label_columns)
