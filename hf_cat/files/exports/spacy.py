"""spaCy: `cats` gives each label a score, in a record or in a (text, annotations) pair."""

from hf_cat.files.exports.common import Labels, label_columns, record_at, single_labels
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Record, Table


def read(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    paired = table.columns == ["column_1", "column_2"]
    if "label" in table.columns or not (paired or "cats" in table.columns):
        return None
    if not any(_scores(row) for row in sample) and not any(row.get("cats") == {} for row in sample):
        return None
    known, soft = set[str](), False
    for _, row in table.rows():
        known.update(_scores(row))
        soft |= any(0 < score < 1 for score in _scores(row).values())

    def labels(scores: dict[str, float]) -> Labels:
        if not scores:
            return None
        best = max(scores.values())
        exclusive = len(scores) > 1 and 0 < best < 1 and abs(sum(scores.values()) - 1) < 0.02
        chosen = [name for name, score in scores.items() if score >= (best if exclusive else 0.5)]
        if exclusive and len(chosen) > 1:
            return None
        return chosen or ([f"not {next(iter(known))}"] if len(known) == 1 else [])

    columns = ["label"] if paired else label_columns("cats", options)

    def cells(row: Record) -> Record:
        text = {"text": row.get("column_1")} if paired else {}
        return text | dict.fromkeys(columns, labels(_scores(row)))

    note = "Read as spaCy cats."
    if soft:
        note += " Where scores add up to 1 the highest is the label, and elsewhere those from 0.5."
    table.notes.append(note)
    table = table.with_cells(["text", *columns] if paired else columns, cells)
    return single_labels(table, columns, options)


def _scores(row: Record) -> dict[str, float]:
    holder = row["column_2"] if isinstance(row.get("column_2"), dict) else row
    cats = record_at(holder, "cats").items()
    return {name: x for name, x in cats if isinstance(x, int | float) and 0 <= x <= 1}
