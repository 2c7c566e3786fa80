"""From a file of classes, as people keep one, to a list or a mapping."""

import json
import re
from collections import Counter

import yaml

from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.decoding import File, TextFile
from hf_cat.files.formats import WORKBOOK_SUFFIXES, file_tables
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, is_blank, listing
from hf_cat.files.yaml_loader import BoundedLoader

SUFFIXES = (".txt", ".yaml", ".yml", ".json", ".csv", ".tsv", *WORKBOOK_SUFFIXES)
MAX_BYTES = 2_000_000
_MAX_COLUMNS, _MAX_TITLE_ROWS = 50, 6
_NOT_CLASSES = ("# ", "```")  # comments, and what Markdown puts round a list
_NULLS = ("", "~", "null", "Null", "NULL")
_CODE = re.compile(r"-?\d{1,18}(\.0+)?")
_HEADINGS = ("label", "labels", "class", "classes", "category", "categories")
# Lines that may hold more than a name, and how to write each kind so that it is clear.
_TWO_PARTS = {
    r"\d+(?!: )[\s.):=-]+(?P<name>[^\W\d].*)": "a code and its name. Put a tab between those",
    r"(?P<name>[^\W\d].*)[ ,;|=]\d+": "a name and its code. Put a tab between those",
    r"(?P<name>[^:]+?) [-–—=] .+": "a name and its description. Put a colon between those",
}
_FIELDS = {
    **dict.fromkeys(("id", "code", "index", "idx", "number", "no", "nr"), "code"),
    **dict.fromkeys(("description", "desc", "definition", "meaning"), "description"),
    **dict.fromkeys(("example", "examples"), "examples"),
    **dict.fromkeys(("name", "names", "text", "title", "team", "department", "type"), "name"),
}


def parse_class_file(file: File) -> Cell:
    if file.suffix not in SUFFIXES:
        raise CatError(
            f"--labels does not take files such as {file.name}. Save it as one of "
            f"{', '.join(SUFFIXES)}."
        )
    if len(file.head(MAX_BYTES + 1)) > MAX_BYTES:
        raise CatError(f"{file.name} is over the limit of {MAX_BYTES:,} bytes for --labels.")
    try:
        if file.suffix == ".json":
            return json.loads(TextFile(file, None).read(), object_pairs_hook=_without_repeats)
        if file.suffix in (".yaml", ".yml"):
            return _from_yaml(TextFile(file, None).read())
        return _from_lines(file) if file.suffix == ".txt" else _from_table(file)
    except CatError:
        raise
    except (ValueError, TypeError, RecursionError, yaml.YAMLError) as error:
        problem = " ".join(str(error).split())
        raise CatError(f"Cannot read the classes in {file.name}: {problem}") from error


def is_code(cell: Cell) -> bool:
    return isinstance(cell, str | int | float) and bool(_CODE.fullmatch(str(cell).strip()))


class _TextLoader(BoundedLoader):
    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):  # a few lines of them can stand for gigabytes
            raise ValueError("write out what its aliases (*name) stand for.")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        def value(node: yaml.Node) -> Cell:
            if isinstance(node, yaml.ScalarNode) and not node.style and node.value in _NULLS:
                return None
            return self.construct_object(node, deep=True)

        return _without_repeats([(self.construct_scalar(k), value(x)) for k, x in node.value])


def _without_repeats(pairs: list[tuple[Cell, Cell]]) -> dict:
    if repeated := [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]:
        raise CatError(f"--labels has {listing(repeated[:1])} twice.")
    return dict(pairs)


def _from_yaml(text: str) -> Cell:
    parsed = yaml.load(text, _TextLoader) or []
    # YAML joins such lines into one text, which would then be split at its commas.
    if isinstance(parsed, str) and (":" in parsed or parsed not in text):
        raise ValueError("start each line with '- ', or put a space after each name's colon.")
    return parsed


def _from_lines(file: File) -> Cell:
    """A name a line, `name: description`, or a table such as `id TAB name`."""
    lines = [line.strip() for line in TextFile(file, None).read().splitlines()]
    lines = [line for line in lines if line and not line.startswith(_NOT_CLASSES)]
    if re.match(r"""\[\s*["']|["'][^\n]*["'],\n""", "\n".join(lines)):
        raise ValueError("write a name on each line, with no quotes, or save the list as .json.")
    if len(lines) < 2:
        return "".join(lines)
    if any("\t" in line for line in lines):
        return _from_table(file, "tab")
    if all(re.match(r"\d+[,;|]\s*[^\d\s]", line) for line in lines[1:]):
        return _from_table(file)
    lines = [re.sub(r"^[-*•] +", "", line) for line in lines]
    if lines[0].casefold() in _HEADINGS:
        del lines[0]
    _refuse_two_parts(lines)
    parts = [re.split(r":(?: |$)", line, maxsplit=1) for line in lines]
    described = [part for part in parts if len(part) == 2]
    # What comes before the colon recurs in names such as "type: bug" and "type: question".
    if not described or len({part[0] for part in parts}) < len(parts):
        return lines
    if len(described) < len(parts):
        raise ValueError(
            f"{listing([': '.join(described[0])])} could be a name, or a name and its description. "
            "Put a colon after every name, or write the names as a JSON list."
        )
    return dict(described)


def _refuse_two_parts(lines: list[str]) -> None:
    """A part that recurs, as in "2 stars" and "3 stars", cannot be the name."""
    for pattern, reading in _TWO_PARTS.items():
        found = {match["name"] for line in lines if (match := re.fullmatch(pattern, line))}
        if len({name.removesuffix("s") for name in found}) == len(lines):
            raise ValueError(
                f"{listing(lines[:1])} could be a name, or {reading}, or write the names as a "
                "JSON list."
            )


def _from_table(file: File, separator: str | None = None) -> Cell:
    # No guess at the header, which in so short a table could take the first class.
    table = next(iter(file_tables(file, ReadOptions(header=False, separator=separator)).values()))
    filled = (
        {c: str(x).strip() for c, x in row.items() if not is_blank(x)} for _, row in table.rows()
    )
    records = [x for x in filled if x and not next(iter(x.values())).startswith(_NOT_CLASSES)]
    if len(records) < 2:
        cells = [cell for record in records for cell in record.values()]
        return [] if all(map(_field, cells)) else cells
    used = {column for record in records for column in record}
    if len(used) > _MAX_COLUMNS:
        raise ValueError(f"it has over {_MAX_COLUMNS} columns. Give each class a row.")
    columns = [column for column in table.columns if column in used]
    rows = [[record.get(column, "") for column in columns] for record in records]
    if len(columns) == 1:
        return _under_heading([cell for [cell] in rows])
    # A title above the table fills one cell.
    first, *rest = rows[next((i for i, x in enumerate(records) if len(x) > 1), 0) :]
    has_header = not any(map(is_code, first))
    body = rest if has_header else rows
    fields = _fields(first if has_header else [""] * len(first), body)
    if fields.count("name") != 1 or fields.count("code") > 1:
        raise ValueError(
            f"it starts with {listing(first if has_header else rows[0])}. Give it a header row "
            "with one column called name, and perhaps id, description and examples."
        )
    return [_entry(fields, row) for row in body]


def _under_heading(cells: list[str]) -> list[str]:
    if _field(cells[0]) == "name":
        return cells[1:]
    if headings := [cell for cell in cells[:_MAX_TITLE_ROWS] if _field(cell) == "name"]:
        raise ValueError(
            f"{headings[0]!r} could be a class, or the header. Start the file with a header row "
            "that says name, and keep only classes under it."
        )
    return cells


def _fields(header: list[str], rows: list[list[str]]) -> list[str | None]:
    """What each column holds."""
    fields = list(map(_field, header))
    numeric = [i for i, cells in enumerate(zip(*rows, strict=True)) if all(map(is_code, cells))]
    # The numbers are the codes where there is no header, or in `label` beside `label_text`.
    if len(numeric) == 1 and (not any(header) or fields[numeric[0]] == "name"):
        fields[numeric[0]] = "code"
    if "code" in fields and "name" not in fields:
        others = [i for i, field in enumerate(fields) if field in (None, "description")]
        for i, field in zip(others, ("name", "description"), strict=False):
            fields[i] = field
    return fields


def _field(heading: str) -> str | None:
    """What a heading such as `class_id` stands for. "Account name" is no heading, but a class."""
    words = [word.rstrip("0123456789") for word in names.words(heading) if not word.isdecimal()]
    found = [_FIELDS.get(x) or ("name" if names.is_class_column(x) else None) for x in words]
    if not found or (found[-1] == "name" and None in found):
        return None
    return found[-1]


def _entry(fields: list[str | None], row: list[str]) -> Record:
    cells = list(zip(fields, row, strict=True))
    examples = [x for field, cell in cells if field == "examples" for x in cell.splitlines()]
    return {field: cell for field, cell in cells if field} | {"examples": examples}
