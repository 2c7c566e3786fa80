"""CSV, TSV and plain lines: find the dialect that makes the most regular table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from hf_cat.errors import CatError
from hf_cat.files.decoding import TextFile
from hf_cat.files.dialect import NO_SEPARATOR, Dialect
from hf_cat.files.grid import find_named_header, grid_table
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import SAMPLE_ROWS, Table, is_number

_SEPARATORS = "\t,;|"
_SAMPLE_CHARACTERS = 1_000_000


def delimited_table(text: TextFile, options: ReadOptions) -> Table:
    sample = _sample(text)
    # Excel names the separator in a first line of its own.
    declared = re.fullmatch(r'"?sep=(.)"?\s*', sample[0]) if sample else None
    separator = declared[1] if declared and options.delimiter is None else options.delimiter
    dialect = _sniff(sample, separator, text.file.suffix, options)
    if dialect.literal and dialect.width == 1 and options.header is None:
        options = replace(options, header=find_named_header(_rows(dialect, sample), options) == 0)

    rows = _rows(dialect, sample)
    header = find_named_header(rows, options) or 0
    first_line = [row.line for row in dialect.parse(sample) if row.cells][header] if rows else 0
    width = dialect.width or 1
    regular = [row for row in rows[header:] if len(row) == width]
    prose = max(range(width), key=lambda i: sum(row[i].count(" ") + len(row[i]) for row in regular))
    notes = text.notes

    def grid() -> Iterator[tuple[int, list[str]]]:
        for line, cells, *_ in dialect.parse(text.lines()):
            if declared and line == 1:
                continue
            while len(cells) > width and not cells[-1].strip():
                cells.pop()
            if len(cells) > width and line > first_line:
                cells = _rejoin(cells, prose, dialect, f"{text.name}, line {line}")
                note = f"Unquoted {dialect.separator!r} in column {prose + 1} is read as text."
                if note not in notes:
                    notes.append(note)
            yield line, cells

    return grid_table(text.name, grid, options, notes)


def _sample(text: TextFile) -> list[str]:
    lines, size = [], 0
    for line in islice(text.lines(), SAMPLE_ROWS):
        lines.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    return lines


def _sniff(sample: list[str], separator: str | None, suffix: str, options: ReadOptions) -> Dialect:
    whole = "".join(sample)
    quoting: list[tuple[str, str | None]] = [('"', None)]
    quoting += [("'", None)] * ("'" in whole)
    quoting += [(quote, "\\") for quote in "\"'" if f"\\{quote}" in whole]
    if separator is None:
        separators = [*(mark for mark in _SEPARATORS if mark in whole), NO_SEPARATOR]
    else:
        separators = [separator or NO_SEPARATOR]
    dialects = (Dialect(mark, *quotes) for mark in separators for quotes in quoting)
    judged = (_judge(dialect, sample, suffix, options) for dialect in dialects)
    return max(judged, key=lambda verdict: verdict[0])[1]


def _judge(
    dialect: Dialect, sample: list[str], suffix: str, options: ReadOptions
) -> tuple[tuple[float, ...], Dialect]:
    """How well a dialect fits, and the dialect completed with what it shows of the table."""
    parsed = [row for row in dialect.parse(sample) if row.cells]
    rows = [row.cells for row in parsed] or [[""]]
    header = find_named_header(rows, options)
    body = rows[header or 0 :]
    width = len(body[0]) if header is not None else Counter(map(len, body)).most_common(1)[0][0]
    regular = [row for row in body if len(row) == width]
    counts = Counter(cell for row in regular for cell in enumerate(row) if cell[1].strip())
    repeated = frozenset(cell for cell, times in counts.items() if times > 1)
    quoted, stray = sum(row.quoted for row in parsed), sum(row.stray for row in parsed)

    regularity = len(regular) / len(body)
    tabular = suffix in (".csv", ".tsv")
    if width == 1:
        named = header == 0 and dialect.separator == NO_SEPARATOR
        regularity = 1 if dialect.separator == NO_SEPARATOR else 0
        evidence = 2 if named else 0
    elif header is not None and sum(len(row) >= width for row in body) > len(rows) / 4:
        evidence = 3
    elif _is_punctuation(dialect.separator, regular, repeated, tabular):
        evidence = -1
    else:
        evidence = 1 if regularity >= (0.5 if tabular or dialect.separator == "\t" else 0.8) else -1

    plain_lines = width == 1 and not tabular and header != 0
    literal = plain_lines or stray > quoted
    # A decimal comma splits as regularly as the semicolon beside it, but leaves that in the cells.
    others = [mark for mark in "\t;|" if mark != dialect.separator]
    leftover = any(all(mark in "".join(row) for row in regular) for mark in others)
    fit = (evidence, round(regularity, 3), not leftover, quoted - stray if quoted else 0)
    return fit, replace(dialect, width=width, literal=literal, repeated=repeated)


def _is_punctuation(
    separator: str, rows: list[list[str]], repeated: frozenset[tuple[int, str]], tabular: bool
) -> bool:
    """Whether this is the comma of prose, which leaves no column of labels or ids."""
    unspaced = sum(row[1].startswith(" ") for row in rows) <= len(rows) / 2
    if separator == "\t" or (unspaced and tabular):
        return False
    for i, column in enumerate(zip(*rows, strict=True)):
        labels = sum((i, cell) in repeated and len(cell.split()) < 4 for cell in column)
        one_word = unspaced and not any(" " in cell for cell in column)
        if labels > 0.7 * len(rows) or one_word or all(map(is_number, column)):
            return False
    return True


def _rejoin(cells: list[str], prose: int, dialect: Dialect, where: str) -> list[str]:
    """Put together a text that its own separators split, unless a piece may be a label."""
    width = dialect.width or 1
    end = prose + len(cells) - width + 1
    joined = [*cells[:prose], dialect.separator.join(cells[prose:end]), *cells[end:]]
    edges = [(prose - 1, cells[prose])] * (prose > 0)
    edges += [(prose + 1, cells[end - 1])] * (prose + 1 < width)
    doubtful = any(
        (i, piece.strip()) in dialect.repeated or (piece.isdigit() and is_number(joined[i]))
        for i, piece in edges
    )
    if doubtful or any(len(cell.split()) > 4 for i, cell in enumerate(joined) if i != prose):
        raise CatError(
            f"{where} has {len(cells)} cells where the table has {width}. Put quotes round cells "
            f"that hold {dialect.separator!r}, or name the right separator with --separator."
        )
    return joined


def _rows(dialect: Dialect, sample: list[str]) -> list[list[str]]:
    return [row.cells for row in dialect.parse(sample) if row.cells]
