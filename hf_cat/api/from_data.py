"""The calls that start from texts."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hf_cat.annotation.endpoint import CONCURRENCY, COUNT, Endpoint, check_count
from hf_cat.api import reports
from hf_cat.api.options import ENCODING, MODEL, TRAINING, Option, parse_options
from hf_cat.data.collection import as_sources, check_one_source, read_collection, read_for_labelling
from hf_cat.data.labelled import LabelledTexts, Reading, Splits
from hf_cat.data.named_classes import ClassNames, read_classes
from hf_cat.data.read import read_labelled, read_splits
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import check_inputs_survive, input_files, option_files
from hf_cat.files.python_objects import Source
from hf_cat.files.table import listing
from hf_cat.files.write import check_fits, check_format, write_rows
from hf_cat.launch import is_main_process

if TYPE_CHECKING:
    from hf_cat.annotation.annotating import Annotations, DryRun
    from hf_cat.evaluation.audit import Audit
    from hf_cat.evaluation.comparison import Comparison
    from hf_cat.selection.sheet import Suggestions
    from hf_cat.training.results import Trained

MAX_SUGGESTIONS = 1000
REPORT = "report.html"
logger = logging.getLogger(__name__)


def train(
    data: Source,
    output: str | Path | None = None,
    *,
    labels: ClassNames = None,
    unlabelled: Source = None,
    model_labelled: Source = None,
    validation: Source = None,
    test: Source = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    **options: Option,
) -> "Trained":
    """Give a model, its tokenizer and a result.

    :param output: A folder for the checkpoint, with a report that quotes no row.
    :param model_labelled: More rows, whose labels a machine gave, such as a set of rules.
    :param report: A file outside that folder for the full report, which does.
    """
    reading, settings = parse_options(options, TRAINING)
    if not isinstance(output, str | Path | None):
        raise CatError("`output` is a folder. Give texts and labels as {'text': X, 'label': y}.")
    sources = [*as_sources(data), *as_sources(unlabelled), *as_sources(model_labelled)]
    sources += [validation, test, labels]
    inputs = input_files(*sources) + option_files(options)
    if report:
        reports.check_full_report(report, output, overwrite=overwrite, inputs=inputs)
    if output:
        check_output(output, overwrite=overwrite, folder=True, inputs=inputs)
    if folder := settings.checkpoints:
        check_output(folder, overwrite=True, folder=True, inputs=inputs)
        check_inputs_survive(folder, Path(folder).expanduser().glob("**/checkpoint-*"), inputs)
    collection = read_collection(
        data,
        reading,
        read_classes(labels),
        unlabelled=unlabelled,
        model_labelled=model_labelled,
        validation=validation,
        test=test,
    )
    _announce("Training on", collection.splits)
    from hf_cat.evaluation.testing import with_test_score
    from hf_cat.hub.checkpoint import save_checkpoint
    from hf_cat.training import pipeline

    trained = pipeline.train(collection.corpus, settings)
    if test_rows := collection.splits.test:
        trained = with_test_score(trained, test_rows)
    trained = trained._replace(result=trained.result.finished(inputs))
    if output:
        from hf_cat.reporting.pages import render_saved_report

        extras = {REPORT: partial(render_saved_report, trained.result)}
        save_checkpoint(trained.model, output, extras, overwrite)
    if report:
        reports.report(trained, report, overwrite=overwrite)
    return trained


def suggest(
    data: Source,
    count: int = 50,
    output: str | Path | None = None,
    *,
    labels: ClassNames = None,
    random: bool = False,
    overwrite: bool = False,
    **options: Option,
) -> "Suggestions":
    """Pick the unlabelled rows that are worth labelling next. `output` gets a sheet to fill in.

    :param random: Draw only random rows, which give or narrow the estimate.
    """
    reading, settings = parse_options(options, ENCODING)
    if not (isinstance(count, int) and 1 <= count <= MAX_SUGGESTIONS):
        raise CatError(f"The count must be from 1 to {MAX_SUGGESTIONS:,}, not {count!r}.")
    inputs = input_files(*as_sources(data), labels) + option_files(options)
    if output:
        check_format(Path(output))
        check_output(output, overwrite=overwrite, folder=False, inputs=inputs)
    collection = read_for_labelling(data, reading, read_classes(labels))
    _announce("Choosing from", collection.splits)
    _check_some_are_open(collection.splits)
    from hf_cat.selection.sheet import suggest_rows

    found = replace(suggest_rows(collection, settings, count, at_random=random), input_files=inputs)
    if output and is_main_process():
        found.save(output, overwrite=overwrite)
    return found


def annotate(
    data: Source,
    count: int = COUNT,
    output: str | Path | None = None,
    *,
    llm: str,
    base_url: str,
    labels: ClassNames = None,
    instructions: str = "",
    api_key_env: str | None = None,
    concurrency: int = CONCURRENCY,
    dry_run: bool = False,
    overwrite: bool = False,
    **options: Option,
) -> "Annotations | DryRun":
    """Have a language model label the rows that are worth most. `output` gets its answers.

    :param count: The most texts to ask about, with those whose answers are in the cache.
    :param dry_run: Send nothing, and give the prompt and the expected tokens.
    """
    reading, settings = parse_options(options, ENCODING)
    endpoint = Endpoint(llm, base_url, api_key_env, concurrency)
    check_count(count)
    inputs = input_files(*as_sources(data), labels) + option_files(options)
    if output and not dry_run:
        check_format(Path(output))
        check_output(output, overwrite=overwrite, folder=False, inputs=inputs)
    collection = read_for_labelling(data, reading, read_classes(labels))
    _announce("Choosing from", collection.splits)
    _check_some_are_open(collection.splits)
    from hf_cat.annotation import annotating

    if output:
        check_fits(Path(output), ((row.number, row.record) for row in collection.splits.rows))
    prompt = annotating.prompt_for(collection, instructions)
    if dry_run:
        return annotating.dry_run(collection, prompt, count)
    found = annotating.annotate_rows(collection, endpoint, prompt, count, settings)
    found = replace(found, input_files=inputs)
    if output:
        found.save(output, overwrite=overwrite)
    return found


def compare(
    data: Source,
    methods: str | Sequence[str] = ("frozen", "probe", "cnn", "bow"),
    *,
    seeds: int = 5,
    validation: Source = None,
    test: Source = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    **options: Option,
) -> "Comparison":
    """Train several methods on the same splits and seeds, and find which gaps are real."""
    check_one_source(data)
    reading, settings = parse_options(options, MODEL)
    inputs = input_files(data, validation, test) + option_files(options)
    reports.check_outputs(None, report, overwrite=overwrite, inputs=inputs)
    given = methods.split(",") if isinstance(methods, str) else methods
    names = [name.strip() for name in given if name.strip()]
    splits = read_splits(data, reading, validation, test)
    _announce(f"Comparing {', '.join(names)} on", splits)
    from hf_cat.evaluation.comparison import compare_methods

    found = replace(compare_methods(splits, names, settings, seeds), input_files=inputs)
    if report:
        title = f"Methods compared on {name}" if (name := reports.name_of(data)) else None
        reports.report(found, report, title=title, overwrite=overwrite)
    return found


def audit(
    data: Source, output: str | Path | None = None, *, overwrite: bool = False, **options: Option
) -> "Audit":
    """Find likely wrong labels, duplicates and conflicts. `output` gets a line for each."""
    check_one_source(data)
    reading, settings = parse_options(options, ENCODING)
    if output:
        check_format(Path(output))
        inputs = input_files(data) + option_files(options)
        check_output(output, overwrite=overwrite, folder=False, inputs=inputs)
    rows = read_labelled(data, reading)
    logger.info("Auditing %s, %s.", describe(rows), _columns(rows.reading))
    from hf_cat.evaluation.audit import audit_labels

    found = audit_labels(rows, settings)
    if output and is_main_process():
        write_rows(Path(output), found.columns, found.records(), overwrite)
    return found


def describe(rows: LabelledTexts) -> str:
    kind = rows.task.replace("_", "-")
    if classes := len(rows.class_counts):
        kind += ", 1 class" if classes == 1 else f", {classes:,} classes"
    unit = "pair" if rows.has_pairs else "row"
    return f"1 {unit} ({kind})" if len(rows) == 1 else f"{len(rows):,} {unit}s ({kind})"


def _check_some_are_open(splits: Splits) -> None:
    if not (splits.unlabelled or any(x.is_model_labelled for x in splits.train.provenance)):
        raise CatError(
            f"Every row has a label, in {listing(splits.train.reading.label_columns)}. "
            "Add a file of unlabelled texts, or name the classes with --labels if that is no label."
        )


def _columns(reading: Reading) -> str:
    phrase = f"with text from {listing(reading.text_columns)}"
    if reading.pair_column:
        phrase += f" paired with {reading.pair_column!r}"
    if reading.label_columns:
        phrase += f" and labels from {listing(reading.label_columns)}"
    return phrase


def _announce(doing: str, splits: Splits) -> None:
    parts = {"": splits.train, "Validation: ": splits.validation, "Test: ": splits.test}
    for name, part in parts.items():
        for line in [] if part is None else part.reading.remarks:
            logger.warning("%s%s", name, line)
    rows = [describe(splits.train)] if splits.train else []
    if splits.unlabelled and "no label" not in splits.train.reading.dropped:
        rows.append(f"{len(splits.unlabelled):,} unlabelled rows")
    logger.info("%s %s, %s.", doing, " and ".join(rows), _columns(splits.train.reading))
