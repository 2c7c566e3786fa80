"""A column's dates, as people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

from hf_cat.errors import CatError
from hf_cat.files.table import Cell, as_text

_TIME = re.compile(
    r"(T|\bat |\b)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([AaPp]\.?[Mm]\.?)? ?(Z|[A-Z]{2,3}[TC])?"
    r" ?([+-]\d\d(:?\d\d)?)?( ?\(.*\))?"
)
_YEAR_LAST = re.compile(r"(?<![\w./-])(\d\d?)([ /.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d/-]|\.\d)")
_HAS_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)|^(19|20)\d{6}$|^\d\d?[ -][A-Za-z]{3}[ -]\d\d$")
_SPREADSHEET_DAYS = re.compile(r"[3-6]\d{4}(\.\d+)?")
_UNIX_TIME = re.compile(r"([12]\d{9})(\d{3})?(\.\d+)?")
_SPREADSHEET_START = date(1899, 12, 30)


def without_time(cell: Cell) -> str:
    """A date stays in the time zone in which it is written."""
    return " ".join(_TIME.sub(" ", as_text(cell)).split()).strip(" ,")


def read_dates(
    cells: Iterable[str], column: str, day_first: bool | None, *, takes_numbers: bool
) -> dict[str, date]:
    """The date of each cell that is one. A month alone is its first day."""
    cells = list(cells)
    year_last = {x: found for x in cells if (found := _year_last(x))}
    _check_year_is_last(list(year_last.values()), column)
    if day_first is None and year_last:
        day_first = _is_day_first(list(year_last.values()), column)
    dates = {}
    for cell in cells:
        with suppress(ValueError, OverflowError):
            if found := year_last.get(cell):
                day, month = (found[1], found[3]) if day_first else (found[3], found[1])
                dates[cell] = date(
                    parser.parserinfo().convertyear(int(found[4])), int(month), int(day)
                )
            elif takes_numbers and _SPREADSHEET_DAYS.fullmatch(cell):
                dates[cell] = _SPREADSHEET_START + timedelta(int(float(cell)))
            elif takes_numbers and (found := _UNIX_TIME.fullmatch(cell)):
                dates[cell] = datetime.fromtimestamp(int(found[1]), UTC).date()
            elif _HAS_YEAR.search(cell):
                dates[cell] = _parsed(re.sub("[年月日년월일]", " ", cell))
    return dates


def _parsed(text: str) -> date:
    one, other = (parser.parse(text, default=datetime(1904, month, 1)) for month in (1, 2))
    if one != other or one.year == 1904:
        raise ValueError("It lacks a month or a year.")
    return one.date()


def _year_last(cell: str) -> re.Match[str] | None:
    found = _YEAR_LAST.search(cell)
    # Neither 1.2.10, which may be a version, nor 26-03-01, whose year may come first.
    is_clear = found and (
        len(found[4]) == 4 or found[2] == "/" or found[2] * len(found[0]) == "." * 8
    )
    return found if is_clear else None


def _check_year_is_last(dates: list[re.Match[str]], column: str) -> None:
    """In 26/03/01 and 26/03/15, it is the first number that looks like a year."""
    short = [x for x in dates if len(x[1]) == len(x[4]) == 2]
    firsts, lasts = ({x[part] for x in short} for part in (1, 4))
    if len(firsts) < len(lasts) and min(map(int, firsts)) > 12:
        raise CatError(
            f"In column {column!r}, {short[0][0]} could start with the year. Write years with four "
            "digits."
        )


def _is_day_first(dates: list[re.Match[str]], column: str) -> bool:
    day_first, month_first = ([x[0] for x in dates if int(x[part]) > 12] for part in (1, 3))
    if day_first and month_first:
        raise CatError(
            f"Column {column!r} has both {day_first[0]} and {month_first[0]}, so its dates are "
            "written in two ways. Write them all alike."
        )
    unclear = [x[0] for x in dates if x[2] != "." and int(x[1]) != int(x[3])]
    if unclear and not (day_first or month_first):
        raise CatError(
            f"In column {column!r}, {unclear[0]} could start with the day or the month. Pass "
            "--day-first or --month-first."
        )
    return not month_first
