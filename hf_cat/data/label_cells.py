"""Label cells that hold numbers: quantities, codes for classes, or marks of a missing value."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from hf_cat.data.labelled import Label
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.table import Cell, as_number, is_blank, is_number, listing
from hf_cat.tasks import Task

MAX_CLASSES = 10_000
MAX_FEW_CLASSES = 20
_NO_VALUE = {"na", "n/a", "nan", "null", "none", "#n/a", "#div/0!", "#value!", "-", "?"}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_WITH_UNIT = re.compile(r"[-+$€£ ]*\d[\d.,' \xa0\u202f]*[%$€£]?")


def task_of_numbers(
    cells: list[Cell], column: str, notes: list[str], *, is_sheet: bool = False
) -> Task | None:
    """The task, if every label is a number."""
    texts = [str(cell).strip() for cell in cells if not is_blank(cell)]
    if not texts or not all(map(is_number, texts)):
        return None
    if any(re.fullmatch(r"0\d+", text) for text in texts):
        return "classification"  # codes, such as 007
    recur = len(set(texts)) <= len(texts) / 2
    is_quantity = names.plain(column) in names.QUANTITIES
    if not (is_quantity or is_sheet) and (version := _version(texts, column, recur=recur)):
        if recur:
            notes.append(f"Labels such as {version} are read as classes; see --task regression.")
            return "classification"
        problem = f"In column {column!r}, {version} could be a number or the name of a class"
        raise CatError(f"{problem}. Pass --task regression or --task classification.")
    if _could_be_number_lists(texts):
        example = listing([next(text for text in texts if "," in text)])
        raise CatError(
            f"In column {column!r}, {example} could be a decimal number or two labels. "
            "Pass --task regression or --task multi_label."
        )
    if is_sheet:  # from `suggest` or the labelling page, which ask only for classes
        return "classification"
    numbers = list(map(as_number, texts))
    task = numeric_task(numbers, quantity=is_quantity)
    is_few = len(set(numbers)) <= MAX_FEW_CLASSES
    if not is_few and all(number.is_integer() for number in numbers):
        notes.append(f"Many distinct whole numbers are read as {task}; --task changes that.")
    elif is_few and recur and task == "regression":
        notes.append("A few recurring decimals are read as regression; --task changes that.")
    return task


def refuse_mistyped_numbers(cells: list[Cell], column: str) -> None:
    distinct = {str(cell).strip() for cell in cells if not is_no_value(cell)}
    numeric = list(filter(_NUMBER_WITH_UNIT.fullmatch, distinct))
    fractions = sum(bool(re.search(r"[.,]\d", cell)) for cell in numeric)
    if len(numeric) > 0.7 * len(distinct) and (len(numeric) > MAX_FEW_CLASSES or fractions > 3):
        odd = listing(sorted(cell for cell in distinct if not is_number(cell)), 3)
        raise CatError(
            f"Column {column!r} holds numbers, but also {odd}. Write those as plain numbers, or "
            "pass --task classification."
        )


def numeric_task(numbers: Sequence[float], *, quantity: bool = False) -> Task:
    """Whole numbers are classes if they are few, or if they run like ids and each recurs."""
    distinct = set(numbers)
    if not all(number % 1 == 0 for number in distinct):
        return "regression"
    ids = min(distinct) in (0, 1) and max(distinct) < 1.2 * len(distinct) and not quantity
    if len(distinct) <= MAX_FEW_CLASSES or (ids and len(numbers) >= 2 * len(distinct)):
        return "classification"
    return "regression"


def as_numbers(cells: list[Cell], rows: list[int], source: str) -> list[float | None]:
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
        if is_no_value(cell):
            numbers.append(None)
        elif is_number(cell) and math.isfinite(as_number(cell)):
            numbers.append(as_number(cell))
        else:
            raise CatError(
                f"{source}, row {row}: the label {listing([cell])} is not a finite number. "
                "Correct it, or pass --task classification."
            )
    return numbers


def is_no_value(cell: Cell) -> bool:
    return is_blank(cell) or (isinstance(cell, str) and cell.strip().casefold() in _NO_VALUE)


def without_placeholders(cells: list[Cell], classes: Sequence[Label]) -> list[Cell]:
    """The cells, with None for each that says "missing" in words."""
    placeholders = {x for x in cells if is_no_value(x) and not is_blank(x)} - set(classes)
    if not all(is_no_value(cell) or is_number(cell) for cell in cells):
        # Among words, NA may be North America. These are only ever a program's leavings.
        placeholders &= {"nan", "NaN", "#N/A"}
    return [None if isinstance(cell, str) and cell in placeholders else cell for cell in cells]


def check_class_count(count: int, what: str) -> None:
    if count > MAX_CLASSES:
        raise CatError(
            f"{what} make {count:,} classes, over the limit of {MAX_CLASSES:,}. Check that these "
            "are the labels (--label-column), or pass --task regression for numbers."
        )


def _version(texts: list[str], column: str, *, recur: bool) -> str | None:
    """A label such as 1.10 beside 1.1 or 1.2: nothing writes numbers in both ways."""
    counts = Counter(texts)
    found = [x for x in counts if "." in x and re.search("(?i)version|release", column)]
    if recur and len(counts) <= MAX_FEW_CLASSES:
        padded = (x for x in counts if re.fullmatch(r"\d++\.\d+0", x) and counts[x] > 1)
        found += [x for x in padded if counts[x[:-1]] > 1 or counts[x.rstrip("0")] > 1]
    is_mixed = any(x[-2:-1] == "." for x in counts)
    if is_mixed and all(re.fullmatch(r"\d+(\.(0|[1-9]\d?))?", x) for x in counts):
        found += [x for x in counts if x.endswith((".10", ".20", ".30"))]
    return next(iter(found), None)


def _could_be_number_lists(texts: list[str]) -> bool:
    lists = [text.split(",") for text in texts]
    pairs = [pieces for pieces in lists if len(pieces) == 2]
    if not pairs or not all(re.fullmatch(r"0|[1-9]\d*", p) for pieces in lists for p in pieces):
        return False
    firsts = {pieces[0] for pieces in lists}
    return all(a != b for a, b in pairs) and sum(b in firsts for _, b in pairs) > 0.6 * len(pairs)
