"""From a model and some files to each class's share. Of each row, only its scores are kept."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hf_cat.counting.counts import Counts, Method, Part, Share
from hf_cat.counting.parts import By, Parts, split
from hf_cat.counting.sample import FoundSample, find_sample, random_labels
from hf_cat.data.labelled import Input, Label
from hf_cat.data.provenance import MIN_FAIR_ROWS, Selection
from hf_cat.data.unlabelled import InputRows
from hf_cat.errors import CatError
from hf_cat.estimation.changes import changes_between
from hf_cat.estimation.label_shift import Correction, corrected_shares, fit_corrections
from hf_cat.estimation.shares import Shares, prediction_powered
from hf_cat.files import names
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Table, listing
from hf_cat.inference.abstaining import UNFAMILIAR, are_unfamiliar, is_text
from hf_cat.inference.predictor import CHUNK, Predictor
from hf_cat.inference.scores import decide, to_scores
from hf_cat.inference.spec import ModelSpec
from hf_cat.inference.tokenization import Cut
from hf_cat.progress import bar

ASK_FOR_SAMPLE = (
    "label a random sample, and pass it beside the data. This writes one: "
    "hf-cat suggest DATA TRAINING_FILES --random --count 100 --output sample.csv"
)
ASSUMPTION = (
    "That assumes that each class's texts still look as they did there, and that every text is of "
    "a class that the model knows."
)


def count_classes(
    predictor: Predictor, tables: Sequence[Table], options: ReadOptions, by: By | None
) -> Counts:
    """Sheets of `suggest` or `label` give only their labels, unless there is no other table."""
    spec = predictor.spec
    if spec.task == "regression":
        raise CatError("This model predicts a number, so there are no classes to count.")
    sheets = [table for table in tables if names.PICKED in table.columns]
    counted = [table for table in tables if names.PICKED not in table.columns] or sheets
    sources = [InputRows(table, options, spec.columns) for table in counted]

    def inputs() -> Iterator[Input]:
        return (item for rows in sources for _, item in rows if is_text(item))

    if not (total := sum(1 for _ in inputs())):
        raise CatError(f"{listing(table.name for table in counted)} has no text to count.")
    parts = split(_cells(sources, by.column), by) if by else None
    sample, notes = find_sample(random_labels(sheets, options, spec), inputs(), spec)
    notes += [line for one in (*sources, parts) if one for line in one.notes]
    if counted is sheets and any(_is_picked(rows) for rows in sources):
        notes.append("Some of these rows were picked on purpose. Pass the whole file too.")
    if sheets and counted is not sheets:
        notes.append(
            f"Read for random labels alone, and not counted: {listing(x.name for x in sheets)}."
        )
    scores, unfamiliar, cut = _scores(predictor, inputs(), total)
    counts = _counts(scores, spec, sample, parts)
    trusts_model = not sample or counts.method_of_parts == Method.CORRECTED
    warning = _unfamiliarity_warning(unfamiliar, total) if trusts_model else None
    notes = [*filter(None, [warning]), *counts.notes, *notes, *cut.notes]
    return replace(counts, by=by.column if by else None, notes=notes, warning=warning)


def _is_picked(rows: InputRows) -> bool:
    return any(record[names.PICKED] not in (None, "", Selection.AT_RANDOM) for record, _ in rows)


def _cells(sources: Sequence[InputRows], name: str) -> Iterator[Cell]:
    for rows in sources:
        alike = [x for x in rows.columns if names.plain(x) == names.plain(name) != ""]
        if not (column := name if name in rows.columns else next(iter(alike), None)):
            raise CatError(
                f"There is no column {name!r} for --by, only {listing(rows.columns, 30)}."
            )
        yield from (record[column] for record, item in rows if is_text(item))


def _scores(
    predictor: Predictor, inputs: Iterator[Input], total: int
) -> tuple[np.ndarray, int, Cut]:
    """And how many of the texts are unfamiliar."""
    spec, done, unfamiliar, rows_cut = predictor.spec, 0, 0, 0
    scores = np.empty((total, len(spec.labels)), np.float32)
    with bar("Counting", total) as progress:
        while chunk := list(islice(inputs, CHUNK)):
            [(outputs, cut)] = predictor.outputs_and_cut(chunk)
            scores[done : done + len(chunk)] = to_scores(outputs.logits, spec.task)
            done, rows_cut = done + len(chunk), rows_cut + cut
            if outputs.familiarity is not None:
                unfamiliar += int((outputs.familiarity < UNFAMILIAR).sum())
            progress.update(len(chunk))
    return scores, unfamiliar, Cut(rows_cut, total, spec.max_tokens)


class Quantifier(NamedTuple):
    method: Method
    # The shares of some rows, given those of the whole file if the rows are a part of it.
    shares: Callable[[np.ndarray, np.ndarray | None], Shares]
    note: str


def _counts(
    scores: np.ndarray, spec: ModelSpec, sample: FoundSample | None, parts: Parts | None
) -> Counts:
    classes, rng = sample.classes if sample else spec.labels, np.random.default_rng(0)
    quantifier = (
        _prediction_powered(scores, spec, sample, rng)
        if sample
        else _corrected_by_held_out_rows(scores, spec, rng)
    )
    whole = quantifier.shares(np.ones(len(scores), bool), None)
    order = [classes[i] for i in np.argsort(-whole.best, kind="stable")]
    counts = Counts(
        len(scores), _named(whole, classes, order), quantifier.method, [quantifier.note]
    )
    if not parts:
        return counts
    masks = [parts.of_row == i for i in range(len(parts.names))]
    # A class that the model lacks would pass for others, so then the sample alone must do.
    is_thin = sample and any(len(sample.within(rows).rows) < MIN_FAIR_ROWS for rows in masks)
    if sample and is_thin and classes == spec.labels:
        quantifier = _corrected_by_sample(scores, spec, sample, rng)
        counts.notes.append(quantifier.note)
    each = [quantifier.shares(rows, whole.best) for rows in masks]
    compared, changes = each[: len(parts.starts)] if parts.period else each, {}
    if len(compared) > 1 and quantifier.method != Method.PLAIN:
        times = [start.toordinal() for start in parts.starts] or None
        found = dict(zip(classes, changes_between(compared, times), strict=True))
        changes = {label: found[label] for label in order}
    named = (Part(one.rows, _named(one, classes, order)) for one in each)
    return replace(
        counts,
        parts=dict(zip(parts.names, named, strict=True)),
        method_of_parts=quantifier.method,
        changes=changes,
        period=parts.period,
    )


def _prediction_powered(
    scores: np.ndarray, spec: ModelSpec, sample: FoundSample, rng: Generator
) -> Quantifier:
    return Quantifier(
        Method.PREDICTION_POWERED,
        lambda rows, _: prediction_powered(scores[rows], sample.within(rows), spec.task, rng),
        f"The shares are corrected by {len(sample.truth):,} random rows that a person labelled, "
        "with prediction-powered inference, which holds however wrong the model is.",
    )


def _corrected_by_sample(
    scores: np.ndarray, spec: ModelSpec, sample: FoundSample, rng: Generator
) -> Quantifier:
    own = sample.within(np.ones(len(scores), bool))
    corrections = fit_corrections(scores[own.rows], own.truth, spec.task)
    return Quantifier(
        Method.CORRECTED,
        lambda rows, whole: corrected_shares(scores[rows], corrections, spec.task, rng, whole),
        f"Not every part has {MIN_FAIR_ROWS} of those rows, so the parts are corrected by the "
        f"model's mistakes on the whole sample. {ASSUMPTION}",
    )


def _corrected_by_held_out_rows(scores: np.ndarray, spec: ModelSpec, rng: Generator) -> Quantifier:
    if corrections := list(map(Correction.of, spec.corrections)):
        return Quantifier(
            Method.CORRECTED,
            lambda rows, whole: corrected_shares(scores[rows], corrections, spec.task, rng, whole),
            "The shares are corrected for the model's mistakes on its held-out rows. "
            f"{ASSUMPTION} To avoid that assumption, {ASK_FOR_SAMPLE}",
        )
    answers = decide(scores, spec.task, spec.thresholds)
    return Quantifier(
        Method.PLAIN,
        lambda rows, _: Shares(answers[rows].mean(0), answers[:0], int(rows.sum())),
        "These are plain counts of the model's answers, with its mistakes in them, since it has "
        f"no held-out scores. For true shares with intervals, {ASK_FOR_SAMPLE}",
    )


def _named(shares: Shares, classes: Sequence[Label], order: list[Label]) -> dict[Label, Share]:
    intervals = (
        map(tuple, shares.intervals.tolist()) if len(shares.draws) else [None] * len(classes)
    )
    found = dict(zip(classes, map(Share, shares.best.tolist(), intervals), strict=False))
    return {label: found[label] for label in order}


def _unfamiliarity_warning(unfamiliar: int, rows: int) -> str | None:
    if not are_unfamiliar(unfamiliar, rows):
        return None
    return (
        f"These shares may be wrong: {unfamiliar / rows:.0%} of the texts look unlike the "
        f"training rows, where {UNFAMILIAR:.0%} is usual. `hf-cat discover DATA --model MODEL` "
        "looks for a new class among them."
    )
