"""Several labels in a row: lists, delimited text, vectors, and a column for each label."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from hf_cat.data.label_cells import is_no_value
from hf_cat.data.labelled import Label
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files.table import Cell, Record, as_number, is_blank, is_number

Lists = list[list[Cell] | None]  # None where a row has no label, and [] where that is in doubt
Vector = dict[Label, float]  # each label's weight in a row; empty for a blank
Delimiters = dict[str, str]  # a cell, and the mark to split it at
_WORD_FLAGS = dict.fromkeys(("true", "yes", "y", "x", "✓", "wahr", "vrai", "verdadero"), 1)
_WORD_FLAGS |= dict.fromkeys(("false", "no", "n", "falsch", "faux", "falso"), 0)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d00\b|999\b)")  # as in "under 1,000"
# The closing quote is optional, so that no match fails and is tried again further on.
_QUOTED = re.compile(r"""'((?>[^'\\]|\\.)*+)'?|"((?>[^"\\]|\\.)*+)"?""")
_BARE_FLAGS = re.compile(r"\(?[01](?>\.0?)?+(?>[ ,;|]++[01](?>\.0?)?+){2,}+\)?")


def is_flag(cell: Cell) -> bool:
    return _weight(cell) in (0, 1)


def parse_list(cell: Cell) -> Cell:
    """A list, if the cell is one as JSON, Python, NumPy or SQL prints it, and else the cell."""
    text = cell.strip() if isinstance(cell, str) else ""
    if _BARE_FLAGS.fullmatch(text):
        return re.findall(r"[\d.]+", text)
    brackets, inner = text[:1] + text[-1:], text[1:-1]
    if brackets == "[]" and inner[:1] != "[":
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    if (
        brackets in ("[]", "()", "{}")
        and ":" not in _QUOTED.sub("", inner)
        and inner.rstrip(", )").endswith(("'", '"'))
    ):
        return [re.sub(r"\\(.)", r"\1", a or b) for a, b in _QUOTED.findall(inner)]
    if brackets not in ("[]", "{}") or "[" in inner or (brackets == "{}" and ":" in inner):
        return cell
    is_spaced = all(map(_is_numeral, inner.split())) and "," not in text
    return inner.split() if is_spaced else inner.split(",") if "," in inner else cell


def parse_lists(cells: list[Cell], classes: Sequence[Label]) -> list[Cell]:
    """`[a]` and `{}` are lists only beside a cell such as `[a, b]`."""
    known = set(map(str, classes))
    parsed = [x if str(x).strip() in known else parse_list(x) for x in cells]
    if not any(isinstance(x, list) and x for x in parsed):
        return parsed
    bare = {x for x in parsed if isinstance(x, str) and x[:1] + x[-1:] in ("[]", "{}")} - known
    return [[x[1:-1]] if isinstance(x, str) and x in bare else x for x in parsed]


def split_around_classes(cells: list[Cell], classes: Sequence[Label]) -> list[Cell]:
    """Where a class has a comma or the like in its name, the cells that list classes, as lists."""
    known = {_pieces(label): label for label in classes}
    sizes = sorted(set(map(len, known)) - {0}, reverse=True)
    if not sizes or sizes == [1]:
        return cells
    whole = set(classes)

    @cache
    def listed(text: str) -> Cell:
        pieces, found, start = _pieces(text), [], 0
        while start < len(pieces):
            runs = (pieces[start : start + size] for size in sizes)
            run = next(filter(known.__contains__, runs), pieces[start : start + 1])
            found.append(known.get(run, run[0]))
            start += len(run)
        if not any(len(_pieces(label)) > 1 for label in found):
            return text
        return found if len(found) > 1 else found[0]

    return [listed(cell) if isinstance(cell, str) and cell not in whole else cell for cell in cells]


def _pieces(label: Label) -> tuple[str, ...]:
    return tuple(filter(None, map(class_key, re.split(r"[|;,\n]", str(label)))))


def split(cells: list[Cell], marks: Delimiters) -> Lists:
    def pieces(cell: Cell) -> list[Cell]:
        if isinstance(cell, str) and cell in marks:
            return [piece.strip() for piece in cell.split(marks[cell])]
        return cell if isinstance(cell, list) else [cell]

    return [None if x is None else [p for p in pieces(x) if not is_blank(p)] for x in cells]


def as_vectors(cells: list[Cell], min_width: int = 2) -> list[Vector]:
    """Each row's weights, if the cells are maps, or equally long lists, of numbers from 0 to 1."""
    filled = [cell for cell in cells if not is_blank(cell) and cell != []]
    widths = {len(x) if isinstance(x, list) and all(map(_is_numeral, x)) else 0 for x in filled}
    if set(map(type, filled)) != {dict} and (len(widths) != 1 or min(widths) < min_width):
        return []
    maps = (dict(enumerate(x)) if isinstance(x, list) else {} if is_blank(x) else x for x in cells)
    vectors = [{key: _weight(item) for key, item in row.items()} for row in maps]
    return vectors if all(0 <= w <= 1 for row in vectors for w in row.values()) else []


def refuse_broken_vectors(cells: list[Cell], column: str) -> None:
    """Numbers that repeat in a list, or have fractions, are not the ids of labels."""
    lists = [cell for cell in cells if isinstance(cell, list) and len(cell) > 1]
    numeric = [list(map(_weight, x)) for x in lists if all(map(_is_numeral, x))]
    if sum(len(set(x)) < len(x) or any(n % 1 for n in x) for x in numeric) > len(lists) / 2:
        raise CatError(
            f"Column {column!r} seems to hold flags or scores, but not equally many from 0 to 1 in "
            "every row. Correct that, or pass --task multi_label if the numbers are labels."
        )


def likeliest(vector: Vector) -> list[Label]:
    highest = max(vector.values(), default=0)
    return [label for label, weight in vector.items() if weight == highest > 0]


def delimiters(cells: list[Cell], classes: Sequence[Label]) -> tuple[Delimiters, Delimiters]:
    """The texts that could be lists, and those that are: their pieces combine freely."""
    names = {str(label).casefold() for label in classes}
    texts = dict.fromkeys(str(x) for x in cells if not is_blank(x) and not isinstance(x, list))
    alone = names | {text.strip().casefold() for text in texts}

    def mark_of(text: str) -> str | None:
        bare = _THOUSANDS.sub("", text) if re.search(r"[^\d\s,.]", text) else text
        found = [mark for mark in "|;\n," if mark in bare]
        # Names are full of these two, so they count only between other labels.
        found += [m for m in "/ " if m in text and alone >= set(map(str.strip, text.split(m)))]
        return found[0] if found and text not in names else None

    marks = {text: mark for text in texts if (mark := mark_of(text.strip().casefold()))}
    parts = {x: x.split(marks[x]) if x in marks else [x] for x in [*texts, *names]}
    pieces = {x: tuple(filter(None, (p.strip().casefold() for p in parts[x]))) for x in parts}
    lists = set(filter(None, pieces.values()))
    moves = Counter(piece for piece, _ in {(p, i) for row in lists for i, p in enumerate(row)})
    uses = Counter(piece for row in lists for piece in set(row))
    places = Counter(p for p, *_ in {(p, i, len(row)) for row in lists for i, p in enumerate(row)})
    has_words = not all(map(is_number, uses))

    def is_list(text: str, row: tuple[str, ...]) -> bool:
        # "Yes, probably" is a name, unless "probably" also moves about and both are used apart.
        if has_words and marks[text] == "," and ", " in text:
            return all(uses[piece] > 1 for piece in row) and any(moves[p] > 1 for p in row[1:])
        is_name = marks[text] in "/ " or (has_words and is_number(text))
        return not is_name and any(places[piece] > 1 for piece in row)

    return marks, {text: mark for text, mark in marks.items() if is_list(text, pieces[text])}


def filled_cells(columns: Sequence[str], records: list[Record]) -> list[Record]:
    wanted = set(columns)
    return [{c: x for c, x in row.items() if c in wanted and not is_no_value(x)} for row in records]


def are_slots(columns: Sequence[str], records: list[Record]) -> bool:
    """Slots share their labels, as levels do not, and repeat none in a row, as annotators do."""
    rows = filled_cells(columns, records)
    uses = {(column, str(cell)) for row in rows for column, cell in row.items()}
    labels = {label for _, label in uses}
    repeats = any(len(set(map(str, row.values()))) < len(row) for row in rows)
    return len(labels) < len(uses) and not repeats and not all(map(is_number, labels))


def _is_numeral(item: Cell) -> bool:
    return is_number(item) or str(item).strip() in ("True", "False")


def _weight(item: Cell) -> float:
    if type(item) in (int, float):
        return item
    return as_number(item) if is_number(item) else _WORD_FLAGS.get(str(item).strip().lower(), -1)
