"""Labels that a language model, or any other machine, gave to the user's rows."""

from dataclasses import replace

from hf_cat.data.labelled import LabelledTexts, SourceRow, Splits, TrainedColumns, identity
from hf_cat.data.provenance import LabelSource, Provenance, Selection, model_named_in
from hf_cat.data.rows import read_rows
from hf_cat.data.spelling import class_key
from hf_cat.errors import CatError
from hf_cat.files import names
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Table, listing


def has_answers(table: Table, options: ReadOptions) -> bool:
    """Whether `predict --llm` wrote it, and no flag makes all its predictions labels."""
    columns = names.answer_columns(table.columns)
    return columns is not None and columns[0] not in options.label_columns


def read_answers(table: Table, options: ReadOptions, like: TrainedColumns) -> Splits:
    """The language model's part of such a table. Self-training does better with the rest."""
    columns = names.answer_columns(table.columns)
    assert columns is not None
    prediction, answered_by = columns
    options = replace(options, label_columns=(prediction,), blank=None)
    every = read_rows(replace(table, notes=[]), options, like, require_labels=False)
    rows = [
        row._replace(provenance=Provenance(LabelSource.MODEL, Selection.BY_MODEL, model=model))
        for row in every.rows
        if row.label is not None and (model := model_named_in(row.record.get(answered_by)))
    ]
    reading = replace(every.train.reading, label_columns=(), dropped={}, notes=())
    return replace(every, train=replace(every.train, reading=reading)).with_rows(rows)


def check_label_column(rows: LabelledTexts, table: Table) -> None:
    """Beside such answers, a column that has none of their classes is about something else."""
    prediction, _ = names.answer_columns(table.columns) or ("", "")
    answers = " ".join({class_key(record.get(prediction)) for _, record in table.rows()})
    if not any(class_key(label) in answers for label in rows.class_counts):
        raise CatError(
            f"In {table.name}, {listing(rows.reading.label_columns)} has other classes than "
            f"{prediction!r}. Name the classes with --labels."
        )


def as_model_labelled(splits: Splits, model: str) -> Splits:
    """With every label marked as this model's, unless it names another."""

    def marked(label: Provenance) -> Provenance:
        return label._replace(source=LabelSource.MODEL, model=label.model or model)

    rows = [
        x if x.label is None else x._replace(provenance=marked(x.provenance)) for x in splits.rows
    ]
    return splits.with_rows(rows)


def with_people_first(splits: Splits) -> Splits:
    """A person's label overrules a model's, whichever comes first."""
    if not any(map(is_model_labelled, splits.rows)):
        return splits
    checked = (x for x in splits.rows if x.label is not None and not is_model_labelled(x))
    texts = {identity(row.input) for row in checked}

    def is_overruled(row: SourceRow) -> bool:
        return is_model_labelled(row) and identity(row.input) in texts

    kept = splits.with_rows([row for row in splits.rows if not is_overruled(row)])
    return replace(kept, overruled=list(filter(is_overruled, splits.rows)))


def without_scored_answers(splits: Splits) -> Splits:
    """A model's answer for a validation or test row would give that row away."""
    scored = {identity(x) for part in (splits.validation, splits.test) if part for x in part.inputs}
    leaking = [x for x in splits.rows if is_model_labelled(x) and identity(x.input) in scored]
    rows, texts = splits.train, {row.input for row in leaking}
    pairs = zip(rows.inputs, rows.provenance, strict=True)
    train = rows.where(not (label.is_model_labelled and x in texts) for x, label in pairs)
    return replace(splits, train=train, overruled=splits.overruled + leaking)


def is_declined(row: SourceRow) -> bool:
    """Whether a language model answered that no class fits."""
    return row.label is None and bool(row.provenance.model)


def is_model_labelled(row: SourceRow) -> bool:
    return row.label is not None and row.provenance.is_model_labelled
