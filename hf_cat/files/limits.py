"""How large a file's contents may be, so that a small file cannot fill the memory."""

from collections.abc import Iterator
from dataclasses import replace

from hf_cat.errors import CatError
from hf_cat.files.table import Row, Table

MAX_CELL_CHARACTERS = 5_000_000
MAX_COLUMNS = 16_384  # as a sheet has
MAX_EXPANSION = 100  # real texts compress to about a fifth
_ALWAYS_ALLOWED_BYTES = 10_000_000
_ALWAYS_ALLOWED_ROWS = 1_048_576  # as a sheet has


def too_long(name: str, row: int) -> CatError:
    limit = f"{MAX_CELL_CHARACTERS:,} characters"
    return CatError(f"{name}, row {row}: a cell is over the limit of {limit}. Shorten it.")


def check_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise CatError(
            f"{name} has more than the limit of {MAX_COLUMNS:,} columns. Give each text a row of "
            "its own, and keep only the columns that you need."
        )


def check_expansion(name: str, stored: int, unpacked: int, advice: str) -> None:
    """Refuse contents that are out of all proportion to the bytes that store them."""
    if unpacked > max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * stored):
        raise CatError(
            f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size. {advice}"
        )


def with_row_limit(table: Table, stored: int) -> Table:
    """However short a row is, it takes hundreds of bytes of memory."""
    limit = max(_ALWAYS_ALLOWED_ROWS, stored)

    def rows() -> Iterator[Row]:
        for count, row in enumerate(table.rows(), 1):
            if count > limit:
                raise CatError(
                    f"{table.name} unpacks to more than {limit:,} rows, the limit for a file of "
                    "its size. Save it as CSV or JSON Lines, uncompressed."
                )
            yield row

    return replace(table, rows=rows)
