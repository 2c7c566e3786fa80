"""CSV, TSV and plain lines, in the dialect that makes the most regular table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import mode

from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.attached_labels import label_side, refuse_attached_labels
from hf_cat.files.decoding import TextFile
from hf_cat.files.dialect import NO_SEPARATOR, Dialect, Parsed
from hf_cat.files.grid import find_named_header, grid_table
from hf_cat.files.limits import MAX_COLUMNS, check_columns
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import SAMPLE_ROWS, Table, is_number
from hf_cat.files.write import unescape_formula

_MISSING = ("NA", "NULL", "\\N")  # as R and databases write it


class _Fit:
    """The table that a dialect makes of a file's first lines."""

    def __init__(self, dialect: Dialect, sample: list[str], options: ReadOptions) -> None:
        mark, quote = dialect.delimiter, dialect.quotechar
        parsed = [row for row in islice(dialect.parse(sample), SAMPLE_ROWS) if row.cells]
        for row in parsed:
            del row.cells[MAX_COLUMNS + 1 :]  # enough to show that the table is too wide
        self.dialect, self.header = dialect, find_named_header([r.cells for r in parsed], options)
        self.body = body = parsed[self.header :]
        widths = [len(row.cells) for row in body] or [1]
        # Rows that have no label yet may end early, and be the most.
        usual = mode([w for w in widths if w > 1 and options.delimiter] or widths)
        self.width = usual if self.header is None else widths[0]
        self.header_line = 0 if self.header is None else body[0].number
        self.rows = [row.cells for row in body if len(row.cells) == self.width]
        self.columns = [Counter(column) for column in zip(*self.rows, strict=True)]
        self.regularity = len(self.rows) / len(widths)
        self.is_filled = sum(width >= self.width for width in widths) > max(1, len(widths) / 4)
        spaces = " *+" if dialect.skipinitialspace else ""
        opening = re.compile(f"(^|{re.escape(mark)}){spaces}{quote}")
        valid = [0 if row.broken else len(opening.findall(row.lines[0])) for row in body]
        self.quoted = sum(valid)
        self.stray = sum(quote in row.lines[0] for row in body) - sum(map(bool, valid))


def delimited_table(text: TextFile, options: ReadOptions) -> Table:
    sample, tabular = text.first_lines(), text.file.suffix in (".csv", ".tsv")
    # Excel names the separator in a first line of its own.
    declared = re.fullmatch(r'"?sep=([^"\r\n])"?[,;\s]*', "".join(sample[:1]))
    given = declared[1] if declared and options.delimiter is None else options.delimiter
    # On a tie the comma comes last, since decimal commas split a file as regularly as the rest.
    found = [mark for mark in "\t;|," if any(mark in line for line in sample)]
    marks = [*found, NO_SEPARATOR] if given is None else [given or NO_SEPARATOR]
    fit = max((_fit(mark, sample, options) for mark in marks), key=lambda f: _rank(f, tabular))
    check_columns(text.name, fit.width)

    if given and (side := label_side(sample, given)) and _texts_hold_the_separator(fit):
        fit = _Fit(Dialect(given, label_side=side), sample, options)
    if given != "" and fit.width == 1:
        refuse_attached_labels(text.name, sample)

    dialect, width, notes = fit.dialect, fit.width, list[str]()
    plain_lines = width == 1 and not tabular and fit.header != 0
    if unjoined := _quotes_join_rows(fit, sample):
        notes.append("Every line has a label, so each is a row and its quotes are text.")
    literal = plain_lines or unjoined or fit.stray > fit.quoted
    if literal and width == 1 and options.header is None:
        options = replace(options, header=fit.header == 0)
    prose = max(range(width), key=lambda i: sum(len(r[i]) + r[i].count(" ") for r in fit.rows))
    is_escaped = bool(fit.body) and _is_our_output(fit.body[0].cells)
    quoted_columns = _quoted_columns(fit)

    if any(all(x[:1] == x[-1:] == "'" for x in cells) for cells in zip(*fit.rows[1:], strict=True)):
        notes.append("Apostrophes round a cell are kept, since the file is valid CSV with them.")

    def note(line: int, what: str) -> None:
        if not any(what in earlier for earlier in notes):
            notes.append(f"Line {line}, and any like it: {what}.")

    def grid() -> Iterator[tuple[int, list[str]]]:
        rows = dialect.parse(text.lines(), width if literal else 0)
        for row in islice(rows, 1 if declared else 0, None):
            line, lines, cells, broken = row
            if len(cells) == width and len(lines) == 1 and not (quoted_columns or is_escaped):
                yield line, cells  # as nearly every row is
                continue
            for column in _bare_missing(row, quoted_columns, dialect):
                note(line, "NA or NULL is a missing value, since the column's values have quotes")
                cells[column] = ""
            if len(cells) == 1 < width and (inner := _wrapped_row(cells[0], fit)):
                cells = inner
                note(line, "quotes round a whole row are removed")
            while len(cells) > width and not cells[-1].strip():
                cells.pop()
            if len(cells) > width and line > fit.header_line:
                cells = _rejoin(cells, prose, fit, f"{text.name}, line {line}")
                note(line, f"an unquoted {dialect.delimiter!r} in column {prose + 1} is text")
            if broken and len(cells) < width and fit.quoted and line > fit.header_line:
                raise CatError(f"{text.name}, line {line} has a stray quote. Close or delete it.")
            like_rows = (len(dialect.split(each)) in (0, width) for each in lines)
            if len(lines) > 1 and width > 1 and (literal or all(like_rows)):
                note(line, "quotes make one row of several lines; delete them if they are stray")
            if is_escaped and (bare := list(map(unescape_formula, cells))) != cells:
                cells = bare
                note(line, "the apostrophe that guards a formula is removed")
            yield line, cells

    return grid_table(text.name, grid, options, notes)


def _fit(mark: str, sample: list[str], options: ReadOptions) -> _Fit:
    """Standard quoting, unless the lines break its rules and another kind suits them better."""
    standard, whole = _Fit(Dialect(mark), sample, options), "".join(sample)
    unusual = whole.startswith("'") or f"'{mark}'" in whole or f'"{mark} "' in whole
    if standard.regularity == 1 and not standard.stray and not unusual:
        return standard
    dialects = [Dialect(mark, "'")] if "'" in whole else []
    dialects += [Dialect(mark, q, escapechar="\\") for q in "\"'" if f"\\{q}" in whole]
    dialects += [Dialect(mark, q, skipinitialspace=True) for q in "\"'" if f"{mark} {q}" in whole]
    others = (_Fit(dialect, sample, options) for dialect in dialects)
    fits = [standard, *(fit for fit in others if fit.quoted > fit.stray)]
    return max(fits, key=lambda fit: (fit.width > 1, fit.regularity, fit.quoted - fit.stray))


def _texts_hold_the_separator(fit: _Fit) -> bool:
    """Whether lines of a text and a label would split in too many places, or keep a bracket."""
    mark, widths = fit.dialect.delimiter, {len(row.cells) for row in fit.body}
    if fit.width == 1:  # each line has quotes round it, or the header names only the text
        return True
    if mark in "\t;|,":
        return not fit.quoted and fit.header is None and 2 in widths and max(widths) > 2
    return fit.quoted < len(fit.body) / 2 and (2 in widths or mark == " ")


def _wrapped_row(cell: str, fit: _Fit) -> list[str]:
    """The row that a spreadsheet with another separator saved as one cell, if this is one."""
    if fit.dialect.delimiter not in cell or "\n" in cell:
        return []
    cells = next(fit.dialect.parse([cell])).cells
    is_row = len(cells) == fit.width and not cells[-1].startswith(" ")  # prose has a space there
    return cells if is_row else []


def _is_our_output(header: list[str]) -> bool:
    """Whether `predict`, `suggest`, `label` or `audit` wrote this, and so escaped its formulas."""
    return bool(names.predicted(header)) or {"problem", "suggested_label", "doubt"} <= set(header)


def _quoted_columns(fit: _Fit) -> list[int]:
    """The columns whose writer put quotes round every value, even where none were needed."""
    dialect, quote = fit.dialect, fit.dialect.quotechar
    rows = [row for row in fit.body if len(row.cells) == fit.width] if fit.quoted else []
    needs_quotes = re.compile(f"{re.escape(dialect.delimiter)}|[{quote}\r\n]")
    needless, bare = set(), set()
    for row in rows:
        cells = zip(row.cells, dialect.unquoted(row), strict=False)
        for column, (cell, written) in enumerate(cells):
            if written == quote and not needs_quotes.search(cell):
                needless.add(column)
            elif written not in (quote, "", *_MISSING) and row.number > fit.header_line:
                bare.add(column)
    return sorted(needless - bare)


def _bare_missing(row: Parsed, columns: list[int], dialect: Dialect) -> list[int]:
    found = [i for i in columns if i < len(row.cells) and row.cells[i] in _MISSING]
    return [i for i in found if dialect.unquoted(row)[i : i + 1] == [row.cells[i]]]


def _rank(fit: _Fit, tabular: bool) -> tuple[float, ...]:
    """Known column names come first, then regular columns, then one text a line."""
    mark = fit.dialect.delimiter
    if fit.width == 1:
        return (-1 if mark != NO_SEPARATOR else 2 if fit.header == 0 else 0,)
    if fit.header is not None and (fit.is_filled or (fit.header == 0 and tabular)):
        return 3, fit.regularity, -fit.header
    # The comma of prose has a space after it, and leaves no column of labels, numbers or ids.
    unspaced = sum(row[1].startswith(" ") for row in fit.rows) <= len(fit.rows) / 2
    columnar = any(
        sum(n for cell, n in column.items() if n > 1 and len(cell.split()) < 4)
        > 0.7 * len(fit.rows)
        or all(is_number(cell) or (unspaced and " " not in cell) for cell in column)
        for column in fit.columns
    )
    regular = fit.regularity >= (0.5 if tabular or mark == "\t" else 0.8)
    is_table = regular and (columnar or mark == "\t" or (unspaced and tabular))
    return 1 if is_table else -1, fit.regularity, fit.quoted


def _quotes_join_rows(fit: _Fit, sample: list[str]) -> bool:
    """Whether two stray quotes enclose lines that each have a label. Many TSV writers allow it."""
    rows = list(filter(None, map(fit.dialect.split, sample)))
    if len(rows) <= len(fit.rows) or not (fit.dialect.delimiter == "\t" or fit.stray):
        return False
    columns = zip(zip(*rows, strict=False), fit.columns, strict=False)
    same_labels = any(set(cells) == seen.keys() for cells, seen in columns)
    return same_labels and all(len(row) == fit.width for row in rows)


def _rejoin(cells: list[str], prose: int, fit: _Fit, where: str) -> list[str]:
    """Put together a text that its own separators split, unless a piece may be a label."""
    mark, end = fit.dialect.delimiter, prose + len(cells) - fit.width + 1
    joined = [*cells[:prose], mark.join(cells[prose:end]), *cells[end:]]
    edges = [(prose - 1, cells[prose]), (prose + 1, cells[end - 1])]
    doubtful = any(
        fit.columns[i][piece.strip()] > 1 or (piece.isdigit() and is_number(joined[i]))
        for i, piece in edges
        if 0 <= i < fit.width and piece.strip()
    )
    if doubtful or any(len(cell.split()) > 4 for i, cell in enumerate(joined) if i != prose):
        raise CatError(
            f"{where} has {len(cells)} cells where the table has {fit.width}. Put quotes round "
            f"cells that hold {mark!r}, or name the right separator with --separator."
        )
    return joined
