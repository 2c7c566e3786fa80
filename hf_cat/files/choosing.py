"""Which of a file's tables to read: a workbook's sheets, or the lists of rows in JSON."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence

from hf_cat.errors import CatError
from hf_cat.files.table import SAMPLE_ROWS, Cell, is_blank, listing

Rows = Sequence[Collection[Cell]]


def only_table(tables: Mapping[str, Rows], name: str) -> str:
    """The one table worth reading. A cover page or a list of names does not count."""
    texts = {key: sum(map(_has_text, rows[:SAMPLE_ROWS])) for key, rows in tables.items()}
    candidates = [key for key, rows in tables.items() if _is_wide(rows)] or list(tables)
    if len(candidates) == 1 and (texts[candidates[0]] or not any(texts.values())):
        return candidates[0]
    ranked = sorted(tables, key=lambda key: (texts[key], len(tables[key])), reverse=True)
    raise several_tables(ranked, name)


def several_tables(ranked: Sequence[str], name: str) -> CatError:
    return CatError(
        f"{name} holds several tables. The likeliest come first: {listing(ranked, 30)}. "
        f"Choose one, as in --sheet {shlex.quote(ranked[0])}"
    )


def named_table(keys: Collection[str], wanted: str, name: str) -> str:
    """The table that `--sheet` gives by name, or by number from 1."""
    known = {str(number): key for number, key in enumerate(keys, 1)}
    known |= {key.strip().casefold(): key for key in keys}
    if wanted in keys:
        return wanted
    if found := known.get(str(wanted).strip().casefold()):
        return found
    raise CatError(f"{name} has no table {wanted!r}. Give --sheet one of {listing(keys, 30)}.")


def _is_wide(rows: Rows) -> bool:
    return sum(sum(not is_blank(cell) for cell in row) > 1 for row in rows[:50]) > 1


def _has_text(cells: Iterable[Cell]) -> bool:
    return any(map(_is_text, cells))


def _is_text(cell: Cell) -> bool:
    if isinstance(cell, list | dict):
        return _has_text(cell.values() if isinstance(cell, dict) else cell)
    # Chinese, Japanese and Thai have no spaces to count.
    return isinstance(cell, str) and (cell.count(" ") > 1 or (len(cell) > 7 and not cell.isascii()))
