"""The calls that start from labelled texts."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hf_cat.api.options import ENCODING, MODEL, TRAINING, Option, parse_options
from hf_cat.api.reports import report
from hf_cat.compute.launch import is_main_process
from hf_cat.data.labelled import LabelledTexts, Reading, Splits
from hf_cat.data.read import read_labelled, read_splits
from hf_cat.data.training_data import TrainingData
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source
from hf_cat.files.table import listing
from hf_cat.files.write import check_format, write_rows

if TYPE_CHECKING:
    from hf_cat.evaluation.audit import Audit
    from hf_cat.evaluation.comparison import Comparison
    from hf_cat.training.results import Trained

REPORT = "report.html"
logger = logging.getLogger(__name__)


def train(
    data: Source,
    output: str | Path | None = None,
    *,
    validation: Source = None,
    test: Source = None,
    overwrite: bool = False,
    **options: Option,
) -> "Trained":
    """Give a model, its tokenizer and a result. `output` gets a checkpoint and a report."""
    reading, settings = parse_options(options, TRAINING)
    if not isinstance(output, str | Path | None):
        raise CatError("`output` is a folder. Give texts and labels as {'text': X, 'label': y}.")
    if output:
        check_output(output, overwrite=overwrite, folder=True)
    if settings.checkpoints:
        check_output(settings.checkpoints, overwrite=True, folder=True)
    splits = _read("Training on", data, reading, validation, test)
    from hf_cat.evaluation.testing import with_test_score
    from hf_cat.hub.checkpoint import save_checkpoint
    from hf_cat.training import pipeline

    trained = pipeline.train(
        TrainingData(splits.train, splits.validation, splits.unlabelled), settings
    )
    if splits.test:
        trained = with_test_score(trained, splits.test)
    if output:
        save_checkpoint(trained.model, output, {REPORT: lambda: report(trained.result)}, overwrite)
    return trained


def compare(
    data: Source,
    methods: str | Sequence[str] = ("frozen", "probe", "cnn", "bow"),
    *,
    seeds: int = 5,
    validation: Source = None,
    test: Source = None,
    **options: Option,
) -> "Comparison":
    """Train several methods on the same splits and seeds, and find which gaps are real."""
    reading, settings = parse_options(options, MODEL)
    given = methods.split(",") if isinstance(methods, str) else methods
    names = [name.strip() for name in given if name.strip()]
    splits = _read(f"Comparing {', '.join(names)} on", data, reading, validation, test)
    from hf_cat.evaluation.comparison import compare_methods

    return compare_methods(splits, names, settings, seeds)


def audit(
    data: Source, output: str | Path | None = None, *, overwrite: bool = False, **options: Option
) -> "Audit":
    """Find likely wrong labels, duplicates and conflicts. `output` gets a line for each."""
    reading, settings = parse_options(options, ENCODING)
    if output:
        check_format(Path(output))
        check_output(output, overwrite=overwrite, folder=False)
    rows = read_labelled(data, reading)
    logger.info("Auditing %s, %s.", describe(rows), _columns(rows.reading))
    from hf_cat.evaluation.audit import audit_labels

    found = audit_labels(rows, settings)
    if output and is_main_process():
        write_rows(Path(output), found.columns, found.records(), overwrite)
    return found


def describe(rows: LabelledTexts) -> str:
    kind = rows.task.replace("_", "-")
    classes = f", {len(rows.class_counts):,} classes" if rows.class_counts else ""
    return f"{len(rows):,} {'pairs' if rows.has_pairs else 'rows'} ({kind}{classes})"


def _columns(reading: Reading) -> str:
    pair = f" paired with {reading.pair_column!r}" if reading.pair_column else ""
    texts, labels = listing(reading.text_columns) + pair, listing(reading.label_columns)
    return f"with text from {texts} and labels from {labels}"


def _read(
    doing: str, data: Source, reading: ReadOptions, validation: Source, test: Source
) -> Splits:
    splits = read_splits(data, reading, validation, test)
    parts = {"": splits.train, "Validation: ": splits.validation, "Test: ": splits.test}
    for name, part in parts.items():
        for line in part.reading.remarks if part else []:
            logger.warning("%s%s", name, line)
    logger.info("%s %s, %s.", doing, describe(splits.train), _columns(splits.train.reading))
    return splits
