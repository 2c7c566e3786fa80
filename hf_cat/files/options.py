"""What the user can say about a source. Each field is a command-line flag."""

import codecs
import re
from dataclasses import dataclass
from typing import Literal, get_args

from hf_cat.errors import CatError
from hf_cat.tasks import Task

Blank = Literal["none", "unlabelled"]


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left unset is inferred. A column goes by name, number from 1 or dotted path."""

    text_columns: tuple[str, ...] = ()
    pair_column: str | None = None
    label_columns: tuple[str, ...] = ()
    task: Task | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None  # any characters, "tab", or "none" for one text per line
    header: bool | None = None
    blank: Blank | None = None  # what a blank label means

    def __post_init__(self) -> None:
        if self.task not in (None, *get_args(Task)):
            raise CatError(f"Unknown task {self.task!r}. Choose from {', '.join(get_args(Task))}.")
        if self.blank not in (None, *get_args(Blank)):
            raise CatError(f"--blank takes none or unlabelled, not {self.blank!r}.")
        if self.delimiter and re.search(r"[\"'\r\n]|^[A-Za-z]{2,}$", self.delimiter):
            raise CatError(
                "--separator takes tab, none, or the characters themselves, such as ; or ::, "
                f"without quotes or line breaks. It does not take {self.separator!r}."
            )
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise CatError(f"Unknown --encoding {self.encoding!r}. Try utf-8 or cp1252.") from None

    @property
    def delimiter(self) -> str | None:
        """The separator itself: empty if lines are not to be split, None if it is not given."""
        if self.separator is None:
            return None
        given = {"tab": "\t", "\\t": "\t", "none": ""}.get(self.separator, self.separator)
        return re.sub(r"\\x([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), given)

    @property
    def named_columns(self) -> tuple[str, ...]:
        pair = (self.pair_column,) if self.pair_column else ()
        return (*self.text_columns, *pair, *self.label_columns)
