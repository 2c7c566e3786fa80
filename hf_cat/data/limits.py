import os

from hf_cat.errors import CatError


def check_size(rows: int, classes: int, max_cells: int) -> None:
    """Refuse a table of scores that would not fit in a laptop's memory."""
    asked = os.environ.get("HF_CAT_MAX_CELLS", "")
    limit = int(asked) if asked.isdecimal() else max_cells
    if rows * classes > limit:
        raise CatError(
            f"{rows:,} rows times {classes:,} classes is over the limit of {limit:,}. Use fewer of "
            f"either or, with memory to spare, set HF_CAT_MAX_CELLS={rows * classes}."
        )
