"""The parts that `--by` splits a file into: a column's categories, or days, weeks or months."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from hf_cat.counting.dates import read_dates, without_time
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.table import Cell, as_text, listing

PERIODS: dict[str, Callable[[date], date]] = {  # each gives the day on which its period starts
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
}
MAX_PARTS = 400
MAX_CHOSEN_PERIODS, MIN_ROWS_A_PERIOD = 26, 50
BLANK, NO_DATE = "(blank)", "(no date)"
_TIME_WORDS = {"date", "time", "timestamp", "datetime", "day", "created", "ts", "at"}


@dataclass(frozen=True)
class By:
    column: str
    period: str | None = None
    day_first: bool | None = None

    def __post_init__(self) -> None:
        if self.period not in (None, *PERIODS):
            raise CatError(f"--period must be one of {', '.join(PERIODS)}, not {self.period!r}.")


@dataclass(frozen=True)
class Parts:
    names: list[str]
    of_row: np.ndarray
    period: str | None  # None for categories
    starts: list[date]  # of the periods. The rows with no date come after those, as a last part
    notes: list[str]


def split(cells: Iterable[Cell], by: By) -> Parts:
    place: dict[str, int] = {}
    of_row = np.fromiter((place.setdefault(_key(cell), len(place)) for cell in cells), np.int32)
    counts = Counter(dict(zip(place, np.bincount(of_row).tolist(), strict=True)))
    takes_numbers = bool(by.period or _TIME_WORDS & set(names.words(by.column)))
    dates = read_dates(counts, by.column, by.day_first, takes_numbers=takes_numbers)
    dated, others = sum(counts[x] for x in dates), [x for x in counts if x and x not in dates]
    period, starts, notes = None, [], []
    if dated > sum(counts[x] for x in others):
        period = by.period or _suitable_period(set(dates.values()), dated)
        start_of = {cell: PERIODS[period](day) for cell, day in dates.items()}
        starts = sorted(set(start_of.values()))
        name_of = {x: _name(start_of[x], period) if x in dates else NO_DATE for x in counts}
        order = [_name(start, period) for start in starts] + [NO_DATE] * (dated < len(of_row))
        if others:
            notes.append(
                f"These are not read as dates, and count as {NO_DATE}: {listing(others, 3)}."
            )
    elif by.period:
        raise CatError(
            f"--period needs dates, and column {by.column!r} has {listing(others, 3) or 'none'}. "
            "Write them as in 2026-03-31."
        )
    else:
        usual = {class_key(cell): cell for cell, _ in reversed(counts.most_common())}
        name_of = {cell: usual[class_key(cell)] or BLANK for cell in counts}
        order = list(dict.fromkeys(name_of[cell] for cell, _ in counts.most_common()))
    if len(order) > MAX_PARTS:
        advice = (
            "a longer --period"
            if period
            else "a column of categories, or of dates as in 2026-03-31"
        )
        raise CatError(
            f"Column {by.column!r} gives {len(order):,} parts, over the limit of {MAX_PARTS}. "
            f"Choose {advice}."
        )
    number = {name: i for i, name in enumerate(order)}
    return Parts(
        order, np.array([number[name_of[x]] for x in place])[of_row], period, starts, notes
    )


def _key(cell: Cell) -> str:
    """Times of day are left out, or every row would be a value of its own."""
    day, whole = without_time(cell), as_text(cell).strip()
    return day if sum(map(str.isdigit, day)) >= 4 else whole


def _suitable_period(days: set[date], rows: int) -> str:
    """The shortest that leaves few enough parts to read, each with enough rows to count."""
    if len(days) > 1 and all(day.day == 1 for day in days):
        return "month"
    counts = {name: len(set(map(start, days))) for name, start in PERIODS.items()}
    most = min(MAX_CHOSEN_PERIODS, rows / MIN_ROWS_A_PERIOD)
    several = [name for name in PERIODS if counts[name] > 1] or ["day"]
    return next((name for name in several if counts[name] <= most), several[-1])


def _name(start: date, period: str) -> str:
    return f"{start:%Y-%m}" if period == "month" else start.isoformat()
