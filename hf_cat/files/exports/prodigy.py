"""Prodigy: a row says what was asked, and its `answer` says whether that is so."""

from unicodedata import normalize

from hf_cat.files.exports.common import Labels, label_columns, records_in, scalars_in, single_labels
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Table, is_blank

_ANSWERS = ("accept", "reject", "ignore")
_SIGNS = {"_input_hash", "_task_hash", "label", "accept"}


def read(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    answers = [_answer(row) for row in sample if not is_blank(row.get("answer"))]
    if sum(answer in _ANSWERS for answer in answers) <= len(answers) / 2:
        return None
    # raw_label is in a file that was read this way and written again.
    if not _SIGNS & set(table.columns) or "raw_label" in table.columns:
        return None
    asked = {
        _key(label): label for _, row in table.rows() for label in scalars_in(row.get("label"))
    }
    binary = len(asked) < 2 and not {"accept", "options"} & set(table.columns)
    yes = next(iter(asked.values()), "accept")
    no = f"not {yes}" if asked else "reject"

    # A text is asked about once for each label, and may be accepted under several.
    accepted: dict[str, dict[Cell, None]] = {}
    if len(asked) > 1 and "_input_hash" in table.columns:
        for _, row in table.rows():
            if _answer(row) == "accept" and "_input_hash" in row:
                so_far = accepted.setdefault(str(row["_input_hash"]), {})
                so_far |= dict.fromkeys(scalars_in(row.get("label")))

    def labels(row: Record) -> Labels:
        if binary:
            return {"accept": [yes], "reject": [no]}.get(_answer(row))
        if _answer(row) != "accept":
            return None
        if isinstance(row.get("accept"), list):
            return _choices(row)
        return list(accepted.get(str(row.get("_input_hash")), scalars_in(row.get("label")))) or None

    columns = label_columns("accept", options) if "accept" in table.columns else ["label"]
    kept = {"raw_label": "label"} if "label" in table.columns else {}

    def cells(row: Record) -> Record:
        return {raw: row.get(c) for raw, c in kept.items()} | dict.fromkeys(columns, labels(row))

    how = "Rejected and ignored rows are unlabelled."
    if binary:
        how = f"Accepted rows are {yes!r}, rejected rows {no!r}, and ignored rows unlabelled."
    table.notes.append(f"Read as a Prodigy export. {how}")
    return single_labels(table.with_cells([*columns, *kept], cells), columns, options)


def _answer(row: Record) -> str:
    return _key(row.get("answer"))


def _key(cell: Cell) -> str:
    """Files are corrected by hand, so case and space do not count."""
    return normalize("NFKC", str(cell)).casefold().strip(" .")


def _choices(row: Record) -> list[Cell]:
    """An option's id is its label, unless it is only a number."""
    options = records_in(row.get("options"))
    texts = {o["id"]: o["text"] for o in options if isinstance(o.get("id"), int) and "text" in o}
    return [texts.get(choice, choice) for choice in scalars_in(row["accept"])]
