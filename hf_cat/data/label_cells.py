"""What the cells of a label column mean: classes, lists of classes, or numbers."""

import ast
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.table import MAX_CLASSES, as_number, is_blank, is_number, listing
from hf_cat.tasks import Task

_FEW_CLASSES = 20
_NO_VALUE = {"na", "n/a", "nan", "null", "none", "#n/a", "#div/0!", "#value!", "-", "?"}
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n"), False),
}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_WITH_UNIT = re.compile(r"[-+$€£ ]*\d[\d.,' \xa0\u202f]*[%$€£]?")


def infer_task(cells: list[Any], column: str, notes: list[str]) -> Task:
    filled = [cell for cell in cells if not is_blank(cell)]
    if any(isinstance(cell, list) or _written_list(cell) is not None for cell in filled):
        return "multi_label"
    known = [cell for cell in filled if not is_no_value(cell)]
    if known and all(map(is_number, known)):
        if any(re.match(r"0\d+$", str(cell).strip()) for cell in known):
            return "classification"  # codes, such as 007
        if _could_be_number_lists(known):
            example = listing([next(cell for cell in known if "," in str(cell))])
            raise CatError(
                f"In column {column!r}, {example} could be a decimal number or two labels. "
                "Pass --task regression or --task multi_label."
            )
        numbers = [as_number(cell) for cell in known]
        task = numeric_task(numbers, quantity=names.plain(column) in names.QUANTITIES)
        if len(set(numbers)) > _FEW_CLASSES and all(number.is_integer() for number in numbers):
            notes.append(f"Many distinct whole numbers are read as {task}; --task changes that.")
        return task
    distinct = set(map(str, known))
    if delimiter := find_delimiter(known):
        decimals = sum(is_number(cell) for cell in distinct if delimiter in cell)
        mistyped_numbers = decimals and not all(re.fullmatch(r"[\d, ]+", c) for c in distinct)
        if _pieces_recur(distinct, delimiter) and not mistyped_numbers:
            return "multi_label"
        notes.append(f"Labels are not split at {delimiter!r}; --task multi_label splits them.")
    numeric = [cell for cell in distinct if _NUMBER_WITH_UNIT.fullmatch(cell.strip())]
    fractions = sum(bool(re.search(r"[.,]\d", cell)) for cell in numeric)
    if len(numeric) > 0.7 * len(distinct) and (len(numeric) > _FEW_CLASSES or fractions > 3):
        odd = listing(sorted(cell for cell in distinct if not is_number(cell)), 3)
        raise CatError(
            f"Column {column!r} holds numbers, but also {odd}. Write those as plain numbers, or "
            "pass --task classification."
        )
    return "classification"


def numeric_task(numbers: Sequence[float], *, quantity: bool = False) -> Task:
    """Whole numbers are classes if they are few, or if they run like ids and each recurs."""
    distinct = set(numbers)
    if not all(float(number).is_integer() for number in distinct):
        return "regression"
    ids = min(distinct) in (0, 1) and max(distinct) < 1.2 * len(distinct) and not quantity
    if len(distinct) <= _FEW_CLASSES or (ids and len(numbers) >= 2 * len(distinct)):
        return "classification"
    return "regression"


def as_numbers(cells: list[Any], rows: list[int], source: str) -> list[float | None]:
    written = [cell.strip() for cell in cells if isinstance(cell, str) and is_number(cell)]
    unclear = [cell for cell in written if _MAYBE_THOUSANDS.fullmatch(cell)]
    decimal_comma = any(re.search(r",\d+$", cell) for cell in set(written) - set(unclear))
    if doubtful := [cell for cell in unclear if ("." if decimal_comma else ",") in cell]:
        raise CatError(
            f"{source}: the mark in {doubtful[0]!r} could be for decimals or thousands. "
            "Write the labels with a decimal point and no thousands separator."
        )
    numbers: list[float | None] = []
    for row, cell in zip(rows, cells, strict=True):
        if is_blank(cell) or is_no_value(cell):
            numbers.append(None)
        elif is_number(cell) and math.isfinite(as_number(cell)):
            numbers.append(as_number(cell))
        else:
            raise CatError(
                f"{source}, row {row}: the label {listing([cell])} is not a finite number. "
                "Correct it, or pass --task classification."
            )
    return numbers


def as_lists(cells: list[Any]) -> list[list[Any] | None]:
    delimiter = find_delimiter(cells)

    def pieces(cell: Any) -> list[Any]:
        if isinstance(cell, list):
            return cell
        if (written := _written_list(cell)) is not None:
            return written
        return cell.split(delimiter) if delimiter and isinstance(cell, str) else [cell]

    return [
        None if cell is None else [piece for piece in pieces(cell) if not is_blank(piece)]
        for cell in cells
    ]


def as_flag(cell: Any) -> bool | None:
    """The meaning of a cell in a 0/1 column, or None if it has none."""
    return False if is_blank(cell) else _FLAGS.get(str(cell).strip().casefold())


def is_indicator_matrix(rows: list[Any], least_width: int = 2) -> bool:
    if not rows or not all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        return False
    return len(rows[0]) >= least_width and all(cell in (0, 1) for row in rows for cell in row)


def is_no_value(cell: Any) -> bool:
    """Whether this says "missing", as it does among numbers. Among words it may be a class."""
    return isinstance(cell, str) and cell.strip().casefold() in _NO_VALUE


def find_delimiter(cells: Sequence[Any]) -> str | None:
    texts = {cell for cell in cells if isinstance(cell, str)}
    return next((mark for mark in "|;,\n" if any(mark in text.strip() for text in texts)), None)


def check_class_count(count: int, what: str) -> None:
    if count > MAX_CLASSES:
        raise CatError(
            f"{what} make {count:,} classes, over the limit of {MAX_CLASSES:,}. Check that these "
            "are the labels (--label-column), or pass --task regression for numbers."
        )


def _pieces_recur(cells: set[str], delimiter: str) -> bool:
    """Whether pieces combine freely, unlike those of a name such as "Food, drink"."""
    lists = {tuple(piece.strip().casefold() for piece in cell.split(delimiter)) for cell in cells}
    places = {
        (piece, i, len(pieces)) for pieces in lists for i, piece in enumerate(pieces) if piece
    }
    return any(times > 1 for times in Counter(piece for piece, *_ in places).values())


def _could_be_number_lists(cells: list[Any]) -> bool:
    lists = [str(cell).strip().split(",") for cell in cells]
    pairs = [pieces for pieces in lists if len(pieces) == 2]
    if not pairs or not all(re.fullmatch(r"0|[1-9]\d*", p) for pieces in lists for p in pieces):
        return False
    firsts = {pieces[0] for pieces in lists}
    return all(a != b for a, b in pairs) and sum(b in firsts for _, b in pairs) > 0.6 * len(pairs)


def _written_list(cell: Any) -> list[Any] | None:
    """A list as Python, JSON or NumPy prints one."""
    if not isinstance(cell, str) or not re.fullmatch(r"\s*\[[^\[\]]*\]\s*", cell):
        return None
    try:
        return list(ast.literal_eval(re.sub(r"(?<=')\s+(?=')", ",", cell.strip())))
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        inner = cell.strip()[1:-1]
        if re.fullmatch(r"[\d\s]+", inner):
            return inner.split()
        return inner.split(",") if "," in inner else None
