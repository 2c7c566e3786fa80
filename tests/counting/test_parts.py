from datetime import date, datetime, timedelta

import pytest

from hf_cat import CatError
from hf_cat.counting.parts import By, split

DAYS = [datetime(2026, 3, day, 14, 5, 9) for day in (2, 14)]


def names(cells, column="when", **options):
    parts = split(cells, By(column, **options))
    return [parts.names[i] for i in parts.of_row]


@pytest.mark.parametrize(
    "written",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S+02:00",
        "%Y/%m/%d %H:%M",
        "%Y%m%d",
        "%d/%m/%Y",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%y",
        "%a %d/%m/%Y - %Hh%M",
        "%d.%m.%Y.",
        "%d-%m-%Y %H:%M",
        "%d-%b-%y",
        "%d %B %Y",
        "%B %d, %Y at %I:%M%p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%Y年%m月%d日",
    ],
)
def test_dates_are_read_as_people_write_them(written):
    assert names([x.strftime(written) for x in DAYS], period="day") == ["2026-03-02", "2026-03-14"]


@pytest.mark.parametrize(
    "cell", [DAYS[0], DAYS[0].date(), 46083, "46083.6", 1772460309, 1772460309000]
)
def test_typed_dates_and_numbers_of_days_or_seconds_are_read(cell):
    assert names([cell], "created_at") == ["2026-03-02"]


@pytest.mark.parametrize(
    "cells", [["1.2.10", "1.3.10"], ["May", "Jun"], ["46083", "46084"], ["2025", "2026"]]
)
def test_what_only_resembles_a_date_is_a_category(cells):
    assert names(cells, "kind") == cells


def test_dates_that_could_start_with_day_or_month_are_not_guessed():
    cells = ["01/02/2026", "03/02/2026"]
    with pytest.raises(CatError, match="--day-first or --month-first"):
        names(cells)
    assert names(cells, day_first=True, period="month") == ["2026-02", "2026-02"]
    assert names(cells, day_first=False, period="month") == ["2026-01", "2026-03"]
    with pytest.raises(CatError, match="could start with the year"):
        names(["26/03/01", "26/03/15"])
    with pytest.raises(CatError, match="two ways"):
        names(["13/02/2026", "02/13/2026"])


@pytest.mark.parametrize(("days", "period"), [(10, "day"), (100, "week"), (400, "month")])
def test_the_period_suits_the_span(days, period):
    cells = [date(2026, 1, 1) + timedelta(i % days) for i in range(2000)]
    assert split(cells, By("when")).period == period


def test_a_week_starts_on_monday_and_other_cells_are_kept_apart():
    cells = ["2026-03-08", "2026-03-09", "2026-03-15", "", "unknown"]
    assert names(cells, period="week") == ["2026-03-02", *["2026-03-09"] * 2, *["(no date)"] * 2]


def test_categories_take_their_usual_spelling():
    assert names(["Chat", "chat ", "Chat", None, "Mail"]) == [*["Chat"] * 3, "(blank)", "Mail"]


def test_a_column_of_ids_is_refused():
    with pytest.raises(CatError, match="1,000 parts"):
        names(range(1000), "id")
