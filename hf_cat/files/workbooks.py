"""One sheet of an xlsx, xls or ods file."""

from io import BytesIO
from itertools import islice
from typing import TYPE_CHECKING

from hf_cat.errors import CatError
from hf_cat.files.attached_labels import refuse_attached_labels
from hf_cat.files.choosing import named_table, only_table
from hf_cat.files.decoding import File
from hf_cat.files.grid import grid_table
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import SAMPLE_ROWS, Cell, Table
from hf_cat.files.workbook_size import check_workbook_size

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def sheet_table(file: File, options: ReadOptions) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    check_workbook_size(file)
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(file.head(-1)))
        if options.sheet is None:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        else:
            names = [named_table(book.sheet_names, options.sheet, file.name)]
        sheets = {name: _filled_rows(book.get_sheet_by_name(name)) for name in names}
    except CalamineError as error:
        raise CatError(f"{file.name} is not a readable xlsx, xls or ods file: {error}.") from error

    tables = {name: list(rows.values()) for name, rows in sheets.items() if len(rows) > 1}
    name = only_table(tables, file.name) if tables else next(filter(sheets.get, names), None)
    if name is None:
        raise CatError(f"{file.name} has no rows. Its sheets are empty or hidden; see --sheet.")
    notes = [f"Read sheet {name!r}; --sheet chooses another."] if len(tables) > 1 else []
    rows = sheets[name]
    sample = list(islice(rows.values(), SAMPLE_ROWS))
    if options.delimiter != "" and all(len(row) - row.count("") == 1 for row in sample):
        refuse_attached_labels(file.name, [str(row[-1]) for row in sample], is_sheet=True)
    numbers = range(min(rows), max(rows) + 1)
    return grid_table(file.name, lambda: ((n, rows.get(n, [])) for n in numbers), options, notes)


def _filled_rows(sheet: "CalamineSheet") -> dict[int, list[Cell]]:
    """By number, and each only as far as its last value, since one far cell pads them all."""
    if sheet.start is None:
        return {}
    margin = [""] * sheet.start[1]  # rows start at the top, but at the first column in use
    rows = {}
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if cells.count("") < len(cells):
            while cells[-1] == "":
                cells.pop()
            rows[number] = [*margin, *map(_as_shown, cells)]
    return rows


def _as_shown(cell: Cell) -> Cell:
    """Workbooks keep every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
