"""What `count` gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from hf_cat.data.labelled import Label
from hf_cat.estimation.changes import Change
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import Inputs
from hf_cat.files.table import Record, free_name
from hf_cat.files.write import write_rows

WHOLE = "(all)"


class Method(StrEnum):
    PREDICTION_POWERED = "prediction-powered"
    CORRECTED = "corrected"
    PLAIN = "plain counts"


class Share(NamedTuple):
    share: float
    interval: tuple[float, float] | None  # at 95%. Plain counts have none

    def __str__(self) -> str:
        if self.interval is None:
            return f"{self.share:.1%}"
        return f"{self.share:.1%} ({100 * self.interval[0]:.1f} to {100 * self.interval[1]:.1f})"


class Part(NamedTuple):
    rows: int
    shares: dict[Label, Share]


@dataclass(frozen=True)
class Counts:
    rows: int
    shares: dict[Label, Share]  # the largest first
    method: Method
    notes: list[str]
    warning: str | None = None  # the note, if any, that the figures must not be read without
    by: str | None = None  # the column
    parts: dict[str, Part] = field(default_factory=dict)
    method_of_parts: Method | None = None
    changes: dict[Label, Change] = field(default_factory=dict)  # between those
    period: str | None = None  # that each part is, if the column has dates
    input_files: Inputs = field(default=(), repr=False)  # which an output must not replace

    @property
    def has_intervals(self) -> bool:
        return any(one.interval for one in self.shares.values())

    @property
    def changed(self) -> list[Label]:
        return [label for label, change in self.changes.items() if change != Change.NONE]

    @property
    def most_telling(self) -> list[Label]:
        """The classes that change, and then the largest."""
        return list(dict.fromkeys([*self.changed, *self.shares]))

    @property
    def part_heading(self) -> str:
        return {"day": "Day", "week": "Week from", "month": "Month"}.get(
            str(self.period), str(self.by)
        )

    def save(self, output: str | Path, *, overwrite: bool = False) -> None:
        check_output(output, overwrite=overwrite, folder=False, inputs=self.input_files)
        columns = ["class", "share", "low", "high", "rows", "method"]
        by = free_name(self.by or "", [*columns, "change"])
        columns = [by, *columns, "change"] if self.by else columns
        write_rows(Path(output), columns, self._records(by), overwrite)

    def _records(self, by: str) -> Iterator[Record]:
        for name, part in [(WHOLE, Part(self.rows, self.shares)), *self.parts.items()]:
            for label, (share, interval) in part.shares.items():
                figures = zip(("share", "low", "high"), (share, *(interval or ())), strict=False)
                is_whole = part.shares is self.shares
                change = self.changes.get(label) if is_whole else None
                yield {key: round(x, 4) for key, x in figures} | {
                    by: name,
                    "class": label,
                    "rows": part.rows,
                    "method": str(self.method if is_whole else self.method_of_parts),
                    "change": change and change.value,
                }
