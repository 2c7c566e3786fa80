"""Rows of cells, as in a sheet or a CSV file: which row is the header, and what lies above it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from statistics import mean
from typing import Any

from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import SAMPLE_ROWS, Row, Table, is_blank, is_number, listing, unique_names

Cells = Sequence[Any]
Grid = Callable[[], Iterator[tuple[int, Cells]]]
_MAX_TITLE_ROWS = 20


def grid_table(name: str, grid: Grid, options: ReadOptions, notes: list[str]) -> Table:
    sample = [(number, cells) for number, cells in islice(grid(), SAMPLE_ROWS) if _filled(cells)]
    rows = [cells for _, cells in sample]
    position = _find_header(name, rows, options) if rows and options.header is not False else None
    if position is None:
        start, header = 0, []
    else:
        start, header = sample[position][0], list(rows[position])
        if position:
            notes.append(f"The header is row {start}; what lies above it is skipped.")
    width = max(map(len, rows[position or 0 :]), default=1)
    columns = unique_names(header + [None] * (width - len(header)))
    if header and options.header is None and find_named_header(rows, options) is None:
        notes.append(f"{listing(header)} is taken for a header. If it is data, pass --no-header.")

    def records() -> Iterator[Row]:
        for number, cells in grid():
            if number > start:
                padded = zip_longest(columns, cells[:width], fillvalue="")
                yield number, dict(padded) if cells or width == 1 else {}

    return Table(name, columns, records, typed=False, notes=notes)


def find_named_header(rows: Sequence[Cells], options: ReadOptions) -> int | None:
    """The position of the row near the top that has the most well-known column names."""
    given = {names.plain(column) for column in options.named_columns if not is_number(column)}
    best, most = None, (0, 0)
    for position, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if _shares_a_value(row, rows[position + 1 : position + 300]):
            break  # the data has begun, and "question" may well be one of its labels
        known = sum(names.is_familiar(cell) or names.plain(cell) in given for cell in row)
        above = max(map(_filled, rows[:position]), default=0)
        stands_out = known > 1 or above < _filled(row)
        if known and stands_out and (known, _filled(row)) > most:
            best, most = position, (known, _filled(row))
    return best


def _find_header(name: str, rows: list[Cells], options: ReadOptions) -> int | None:
    if (named := find_named_header(rows, options)) is not None:
        return named
    usual = Counter(map(_filled, rows)).most_common(1)[0][0]
    least = max(min(usual, 2), usual - 1)  # an index column has no name
    position = next(i for i, row in enumerate(rows) if _filled(row) >= least)
    first, rest = rows[position], rows[position + 1 :]
    return position if options.header or _is_header(name, first, rest) else None


def _is_header(name: str, first: Cells, rest: list[Cells]) -> bool:
    filled = [str(cell).strip() for cell in first if not is_blank(cell)]
    if len(filled) > 1 and filled == [str(number) for number in range(len(filled))]:
        return True  # as pandas writes columns that have no names
    if not rest or _shares_a_value(first, rest):
        return False
    columns = [(str(cell), _column(rest, i)) for i, cell in enumerate(first) if not is_blank(cell)]
    columns = [(cell, values) for cell, values in columns if values]
    numeric = [cell for cell, values in columns if all(map(is_number, values))]
    if numeric:
        return not any(map(is_number, numeric))
    lengths = [mean(len(value.split()) for value in values) for _, values in columns]
    name_like = all(len(cell.split()) <= 3 and cell[-1] not in ".!?。" for cell in filled)
    if len(filled) == 1:
        sentences = all(len(value.split()) > 1 for _, values in columns for value in values)
        return filled[0].isidentifier() and sentences and max(lengths, default=0) >= 4
    if name_like and max(lengths, default=0) >= 2 * max(len(cell.split()) for cell in filled):
        return True
    # A value unlike all the others in its column is either a name or a class with one row.
    if any(min(Counter(values).values()) > 1 for _, values in columns):
        raise CatError(
            f"{name} starts with {listing(filled)}, which could be column names or a row of "
            "data. Pass --header or --no-header."
        )
    return False


def _shares_a_value(row: Cells, others: Sequence[Cells]) -> bool:
    mine = {i: str(cell).strip().casefold() for i, cell in enumerate(row) if not is_blank(cell)}
    for other in others:
        same = [i < len(other) and str(other[i]).strip().casefold() == v for i, v in mine.items()]
        if any(same) and not all(same):  # joined files repeat their whole header
            return True
    return False


def _column(rows: list[Cells], index: int) -> list[str]:
    cells = (row[index] for row in rows if index < len(row))
    return [str(cell).strip().casefold() for cell in cells if not is_blank(cell)]


def _filled(cells: Cells) -> int:
    return sum(not is_blank(cell) for cell in cells)
