"""Rows of cells, as in a sheet or a CSV file: which row is the header, and what lies above it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from statistics import mean, mode

from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.exports.surveys import survey_header
from hf_cat.files.limits import check_columns
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import SAMPLE_ROWS, Row, Table, is_blank, is_number, listing, unique_names

Cells = Sequence[object]
Grid = Callable[[], Iterator[tuple[int, Cells]]]
_MAX_TITLE_ROWS = 20
_GUESSED = "{} is taken for a header. If it is data, pass --no-header."


def grid_table(name: str, grid: Grid, options: ReadOptions, notes: list[str]) -> Table:
    sample = [(number, cells) for number, cells in islice(grid(), SAMPLE_ROWS) if _filled(cells)]
    rows = [cells for _, cells in sample]
    check_columns(name, max(map(len, rows), default=0))
    header: Cells = []
    skipped, position = range(0), 0
    if not rows or options.header is False:
        pass
    elif survey := survey_header(rows, options):
        header, skipped = survey.names, range(sample[survey.height - 1][0] + 1)
        notes.append(survey.note)
    elif (found := _find_header(name, rows, options)) is not None:
        header, skipped, position = rows[found], range(sample[found][0] + 1), found
        if found:
            notes.append(f"The header is row {skipped[-1]}; what lies above it is skipped.")
        if options.header is None and not _known_names(header, options):
            notes.append(_GUESSED.format(listing(header)))
    else:
        # Sorting or shuffling a file moves its header, and then the rows above that are data.
        short = (row for row in grid() if all(len(str(cell)) < 30 for cell in row[1]))
        named = (row for row in short if _known_names(row[1], options) > 1)
        for number, cells in islice(named, _MAX_TITLE_ROWS):
            if not header and not _is_data(cells, rows):
                header, skipped = cells, range(number, number + 1)
                notes.append(_GUESSED.format(f"Row {number}"))
    width = max(map(len, rows[position:]), default=1)
    columns = unique_names([*header, *[None] * (width - len(header))])
    blank_line = [""] if width == 1 else []  # in a single column, it is an empty text

    def records() -> Iterator[Row]:
        for number, cells in grid():
            if number not in skipped:
                yield number, dict(zip(columns, cells or blank_line, strict=False))

    return Table(name, columns, records, typed=False, notes=notes)


def find_named_header(rows: Sequence[Cells], options: ReadOptions) -> int | None:
    """The position of the row above the data that has the most well-known column names."""
    best, most, widest = None, (0, 0), 0
    for position, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        known, filled = _known_names(row, options), _filled(row)
        if (position or known < 2) and _is_data(row, rows[position + 1 : position + 300]):
            break  # "question" may well be a label
        if known and (known > 1 or filled > widest) and (known, filled) > most:
            best, most = position, (known, filled)
        widest = max(widest, filled)
    return best


def _find_header(name: str, rows: list[Cells], options: ReadOptions) -> int | None:
    if (named := find_named_header(rows, options)) is not None:
        return named
    usual = mode(map(_filled, rows))
    least = max(min(usual, 2), usual - 1)  # an index column has no name
    position = next(i for i, row in enumerate(rows) if _filled(row) >= least)
    first, rest = rows[position], rows[position + 1 :]
    return position if options.header or _is_header(name, first, rest) else None


def _is_header(name: str, first: Cells, rest: list[Cells]) -> bool:
    filled = [str(cell).strip() for cell in first if not is_blank(cell)]
    if len(filled) > 1 and filled == [str(number) for number in range(len(filled))]:
        return True  # as pandas writes columns that have no names
    columns = _columns(_folded(first), list(map(_folded, rest)))
    if not columns or _is_data(first, rest):
        return False
    if numeric := [cell for cell, values in columns if all(map(_is_number_or_date, values))]:
        return not any(map(_is_number_or_date, numeric))
    words = max(mean(len(value.split()) for value in values) for _, values in columns)
    if len(filled) == 1:
        return filled[0].isidentifier() and words >= 4 and all(" " in v for v in columns[0][1])
    if all(len(cell.split()) <= min(3, words / 2) and cell[-1] not in ".!?。" for cell in filled):
        return True
    # A value unlike all the others in its column is either a name or a class with one row.
    if any(min(Counter(values).values()) > 1 for _, values in columns):
        raise CatError(
            f"{name} starts with {listing(filled)}, which could be column names or a row of "
            "data. Pass --header or --no-header."
        )
    return False


def _is_number_or_date(cell: str) -> bool:
    return is_number(cell) or bool(re.match(r"\d{1,4}[-/.]\d\d?[-/.]\d", cell))


def _is_data(row: Cells, others: Sequence[Cells]) -> bool:
    """Whether a row shares a value with the others, or has a sentence and a fraction as they do."""
    own = _folded(row)  # joined files repeat their header
    columns = _columns(own, [cells for cells in map(_folded, others) if cells != own])
    numbers = [c for c, values in columns if is_number(c) and is_number(values[-1])]
    scored = not all(map(str.isdigit, numbers)) and any(c.count(" ") > 2 for c, _ in columns)
    return scored or (len(columns) > 1 and any(cell in values for cell, values in columns))


def _columns(row: list[str], others: list[list[str]]) -> list[tuple[str, list[str]]]:
    """Each filled cell of a row, with the filled cells under it."""
    columns = islice(zip_longest(row, *others, fillvalue=""), len(row))
    return [(cell, list(filter(None, under))) for cell, *under in columns if cell and any(under)]


def _folded(row: Cells) -> list[str]:
    return [str(cell).strip().casefold() for cell in row]


def _known_names(row: Cells, options: ReadOptions) -> int:
    given = {names.plain(column) for column in options.named_columns if not is_number(column)}
    return sum(names.is_familiar(cell) or names.plain(cell) in given for cell in row)


def _filled(cells: Cells) -> int:
    return sum(not is_blank(cell) for cell in cells)
