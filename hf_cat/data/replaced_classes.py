"""Labels from before a class was renamed, merged or split, as `--labels` says."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from hf_cat.data.labelled import Label, SourceRow, Splits, TrainedColumns, identity
from hf_cat.data.named_classes import NamedClass
from hf_cat.data.provenance import Selection
from hf_cat.data.spelling import class_key
from hf_cat.files.table import listing


def columns_for(classes: Sequence[NamedClass]) -> TrainedColumns:
    """A renamed class is read as its new name, and a split one as it is."""
    codes = {one.code: one.name for one in classes if one.code is not None}
    codes |= {old: one.name for one in classes for old in one.replaces}
    names = (*(one.name for one in classes), *split_classes(classes))
    return TrainedColumns(classes=names, are_named=bool(classes), codes=codes)


def split_classes(classes: Sequence[NamedClass]) -> dict[str, list[Label]]:
    """Each with its parts."""
    spelling: dict[str, str] = {}
    parts = defaultdict(list)
    for one in classes:
        for old in one.split_from:
            parts[spelling.setdefault(class_key(old), old)].append(one.name)
    return dict(parts)


def without_split_labels(part: Splits, split: Collection[str]) -> tuple[Splits, list[SourceRow]]:
    """The rows of the split classes become unlabelled. They are given too, as they were."""

    def was_split(row: SourceRow) -> bool:
        return any(x in split for x in (row.label if isinstance(row.label, list) else [row.label]))

    if not (earlier := list(filter(was_split, part.rows))):
        return part, []
    rows = [SourceRow(x.number, x.record, x.input, None) if was_split(x) else x for x in part.rows]
    return part.with_rows(rows), earlier


def with_rows_relabelled(
    splits: Splits, earlier: list[SourceRow], split: Collection[str]
) -> Splits:
    """Such rows are no random sample by themselves, so none scores a model until all can again."""
    before = {
        identity(x.input): x.provenance for x in earlier if not x.provenance.is_model_labelled
    }
    if not before:
        return splits

    def is_relabelled(row: SourceRow) -> bool:
        by_person = row.label is not None and not row.provenance.is_model_labelled
        return by_person and identity(row.input) in before

    done = {identity(row.input) for row in splits.rows if is_relabelled(row)}
    left = before.keys() - done
    waiting = [row for row in earlier if identity(row.input) in left]
    is_whole = not any(row.provenance.can_score for row in waiting)

    def as_before(row: SourceRow) -> SourceRow:
        selection = before[identity(row.input)].selection if is_whole else Selection.IN_REVIEW
        return row._replace(provenance=row.provenance._replace(selection=selection))

    splits = splits.with_rows([as_before(x) if is_relabelled(x) else x for x in splits.rows])
    if not waiting:
        return splits
    note = (
        f"{len(waiting):,} rows of {listing(split)} have lost their labels, since that class was "
        "split. `hf-cat suggest` asks about them first."
    )
    reading = splits.train.reading
    reading = replace(reading, notes=(*reading.notes, note), unscored=() if is_whole else (*split,))
    to_relabel = list(
        dict.fromkeys(x.input for x in sorted(waiting, key=lambda x: not x.provenance.can_score))
    )
    return replace(splits, train=replace(splits.train, reading=reading), to_relabel=to_relabel)
