"""Measure a workbook before it is loaded.

calamine allocates every cell up to a sheet's last row and column, copies a shared or repeated text
into each cell that has it, and aborts the process if that does not fit.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, iterparse
from zipfile import ZipFile

from hf_cat.errors import CatError
from hf_cat.files.archives import ZIP_MAGIC, open_zip
from hf_cat.files.decoding import File
from hf_cat.files.limits import check_expansion

MAX_CELLS = 20_000_000
# The record in which each sheet of an xls file states its last row and its last column.
_XLS_DIMENSIONS = re.compile(rb"\x00\x02\x0e\x00..\x00\x00(...\x00).\x00(..)\x00\x00", re.DOTALL)
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class _Value(NamedTuple):
    """Where a value ends, counted from 1, and how long it is with all its repeats."""

    sheet: str | int
    row: int
    column: int
    characters: int


def check_workbook_size(file: File) -> None:
    corners: dict[str | int, tuple[int, int]] = {}
    characters = 0
    try:
        for sheet, row, column, length in _values(file):
            rows, columns = corners.get(sheet, (0, 0))
            corners[sheet] = max(rows, row), max(columns, column)
            characters += length + 1
    except (ParseError, ValueError, LookupError) as error:
        raise CatError(f"{file.name} is not a readable xlsx or ods file: {error}.") from error
    if sum(rows * columns for rows, columns in corners.values()) > MAX_CELLS:
        rows, columns = max(corners.values(), key=lambda corner: corner[0] * corner[1])
        raise CatError(
            f"{file.name} is over the limit of {MAX_CELLS:,} cells, counting empty ones: a sheet "
            f"reaches row {rows:,} and column {columns:,}. Delete any stray cell that lies far "
            "from the table (Ctrl+End goes there), or save the table as CSV."
        )
    check_expansion(file.name, file.stored_bytes, characters, "Save it as CSV.")


def _values(file: File) -> Iterator[_Value]:
    if file.head(4) != ZIP_MAGIC:
        for sheet, corner in enumerate(_XLS_DIMENSIONS.findall(file.head(-1))):
            row, column = (int.from_bytes(number, "little") for number in corner)
            yield _Value(sheet, row, column, characters=0)
        return
    with open_zip(file) as archive:
        is_ods = "content.xml" in archive.namelist()
        yield from _ods_values(archive) if is_ods else _xlsx_values(archive)


def _xlsx_values(archive: ZipFile) -> Iterator[_Value]:
    parts = [part for part in archive.namelist() if part.lower().endswith(".xml")]
    tables = [part for part in parts if "sharedstrings" in part.lower()]
    shared = [len(_text(item)) for part in tables for item in _elements(archive, part, "si")]
    for part in (part for part in parts if "sheet" in part.lower()):
        row = 0
        for cells in _elements(archive, part, "row"):
            row, column = int(cells.get("r", row + 1)), 0
            for cell in cells:
                column += 1
                if address := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", "").upper()):
                    row, column = int(address[2]), _column_number(address[1])
                if text := _text(cell).strip():
                    length = shared[int(text)] if cell.get("t") == "s" else len(text)
                    yield _Value(part, row, column, length)


def _ods_values(archive: ZipFile) -> Iterator[_Value]:
    sheet, row = 0, 0
    for element in _elements(archive, "content.xml", "table", "table-row"):
        if element.tag == f"{_ODS}table":
            sheet, row = sheet + 1, 0
            continue
        height = int(element.get(f"{_ODS}number-rows-repeated", 1))
        row, column = row + height, 0
        for cell in element:
            width = int(cell.get(f"{_ODS}number-columns-repeated", 1))
            column += width
            if len(cell) or any(key.endswith("value-type") for key in cell.attrib):
                yield _Value(sheet, row, column, (len(_text(cell)) + 1) * height * width)


def _elements(archive: ZipFile, part: str, *tags: str) -> Iterator[Element]:
    with archive.open(part) as stream:
        for _, element in iterparse(stream):
            if element.tag.rpartition("}")[2] in tags:
                yield element
                element.clear()


def _text(element: Element) -> str:
    return "".join(element.itertext())


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
