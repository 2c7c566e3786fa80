"""The calls that start from a model: a folder, a Hub id, a fitted estimator or the model itself."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hf_cat.annotation.endpoint import CONCURRENCY, COUNT, Endpoint, check_count
from hf_cat.api import reports
from hf_cat.api.options import Option, parse_options, reading_for_model
from hf_cat.data.arrays import as_inputs
from hf_cat.data.collection import as_sources, check_one_source
from hf_cat.data.filled_sheets import with_sheets_read
from hf_cat.data.labelled import as_record
from hf_cat.data.named_classes import ClassNames, read_classes
from hf_cat.data.read import read_for_model
from hf_cat.data.unlabelled import open_inputs, open_table
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import input_files
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source
from hf_cat.files.write import Origin, check_format
from hf_cat.hub.loading import ModelSource, load_model, load_predictor, model_files
from hf_cat.inference.predictions import Predictions
from hf_cat.inference.predictor import Predictor

if TYPE_CHECKING:
    from hf_cat.counting.counts import Counts
    from hf_cat.estimation.scored import Scored
    from hf_cat.exporting.export import Exported
    from hf_cat.training.distillation.distill import Distilled

MAX_LOSS = 0.005
logger = logging.getLogger(__name__)


def evaluate(
    model: ModelSource,
    data: Source,
    *,
    against: "ModelSource | None" = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    trust_remote_code: bool = False,
    **options: Option,
) -> "Scored":
    """Score a model on labelled texts. Given an older one, the result has an `against`."""
    check_one_source(data)
    reading, inputs = reading_for_model(options), input_files(data)
    inputs += model_files(model) + model_files(against)
    reports.check_outputs(None, report, overwrite=overwrite, inputs=inputs)
    scored = replace(_scored(model, data, against, reading, trust_remote_code), input_files=inputs)
    if report:
        names = reports.name_of(model), reports.name_of(data)
        title = " on ".join(names) if all(names) else None
        reports.report(scored, report, title=title, overwrite=overwrite)
    return scored


def _scored(
    model: ModelSource,
    data: Source,
    against: "ModelSource | None",
    reading: ReadOptions,
    trust_remote_code: bool,
) -> "Scored":
    predictor = load_predictor(model, trust_remote_code)
    rows = read_for_model(data, reading, predictor.spec.columns)
    rows = rows.without_split_classes(split := predictor.spec.split_classes)
    from hf_cat.estimation.scored import score

    if against is None:
        return score(predictor, rows, "on the given rows")
    from hf_cat.evaluation.against import Against, Compared, check_comparable

    older = load_predictor(against, trust_remote_code)
    check_comparable(predictor.spec, older.spec)
    own_rows, texts = rows, older.spec.columns.texts
    if texts and texts != predictor.spec.columns.texts:  # each reads the columns that it knows
        own_rows = read_for_model(data, reading, replace(predictor.spec.columns, texts=texts))
        own_rows = own_rows.without_split_classes(split)
        if own_rows.rows != rows.rows:
            raise CatError("The models read other columns, and some rows lack one. Remove those.")
    new = score(predictor, rows, "on the given rows")
    return Compared(
        rows,
        new.scores,
        new.classes,
        new.thresholds,
        new.how,
        cut=new.cut,
        against=Against.of(new, score(older, own_rows), predictor.spec.label_codes),
    )


def predict(
    model: "ModelSource | Predictor",
    data: Source,
    *,
    top_k: int = 1,
    min_confidence: float | None = None,
    min_familiarity: float | None = None,
    llm: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    concurrency: int = CONCURRENCY,
    count: int = COUNT,
    labels: ClassNames = None,
    instructions: str = "",
    trust_remote_code: bool = False,
    **options: Option,
) -> Predictions:
    """Each row of a source, or each text or pair of a list, as a dict with its answer added.

    :param llm: A language model for up to `count` undecided texts, asked as `annotate` does.
    :param labels: The classes with their descriptions, for that model.
    """
    check_one_source(data)
    endpoint, fallback = None, None
    if llm or base_url or api_key_env or labels or instructions:
        endpoint = Endpoint(llm or "", base_url or "", api_key_env, concurrency)
        check_count(count)
    reading, predictor = reading_for_model(options), load_predictor(model, trust_remote_code)
    if endpoint:
        from hf_cat.annotation.asking_again import LanguageModelFallback, prompt_for_model
        from hf_cat.annotation.language_model import LanguageModel

        prompt = prompt_for_model(predictor.spec, read_classes(labels), instructions)
        fallback = LanguageModelFallback(LanguageModel(endpoint, prompt), count)
    choices = top_k, min_confidence, min_familiarity
    inputs = input_files(data, labels) + model_files(model)
    if isinstance(data, list) and data and not isinstance(data[0], Mapping):
        listed = [(as_record(item), item) for item in as_inputs(data)]
        columns = list(listed[0][0])
        return Predictions(predictor, columns, listed, *choices, Origin(inputs), fallback)
    rows = open_inputs(data, reading, predictor.spec.columns)
    for line in rows.notes:
        logger.warning("%s", line)
    origin = Origin(inputs, rows.schema)
    return Predictions(predictor, rows.columns, rows, *choices, origin, fallback)


def count(
    model: ModelSource,
    data: Source,
    output: str | Path | None = None,
    *,
    by: str | None = None,
    period: str | None = None,
    day_first: bool | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    trust_remote_code: bool = False,
    **options: Option,
) -> "Counts":
    """Each class's share of the texts, corrected for the model's mistakes. `output` gets the table.

    :param data: One source or several. A filled sheet of `suggest --random` gives the correction.
    :param by: A column of categories or dates, whose parts are counted and compared too.
    :param period: For dates: "day", "week" or "month".
    """
    from hf_cat.counting.counting import count_classes
    from hf_cat.counting.parts import By

    if by is None and (period or day_first is not None):
        raise CatError("Name the column of dates with --by.")
    parts = None if by is None else By(by, period, day_first)
    inputs = input_files(*as_sources(data)) + model_files(model)
    if output:
        check_format(Path(output))
    reports.check_outputs(output, report, overwrite=overwrite, inputs=inputs)
    reading, predictor = reading_for_model(options), load_predictor(model, trust_remote_code)
    sources = with_sheets_read(as_sources(data), reading)
    tables = [open_table(source, reading, predictor.spec.columns, "train") for source in sources]
    found = replace(count_classes(predictor, tables, reading, parts), input_files=inputs)
    if output:
        found.save(output, overwrite=overwrite)
    if report:
        reports.report(found, report, overwrite=overwrite)
    return found


def distill(
    model: ModelSource,
    data: Source,
    output: str | Path | None = None,
    *,
    cascade: bool = False,
    max_loss: float | None = None,
    overwrite: bool = False,
    trust_remote_code: bool = False,
    **options: Option,
) -> "Distilled":
    """Train a lone CNN on a model's answers for a source's texts. Their labels are not read."""
    check_one_source(data)
    reading, settings = parse_options(options, {"seed", "cache", "redact"})
    if max_loss is not None and not (cascade and 0 <= max_loss < 1):
        raise CatError("--max-loss is for --cascade, and is a share of the rows such as 0.005.")
    if output:
        inputs = input_files(data) + model_files(model)
        check_output(output, overwrite=overwrite, folder=True, inputs=inputs)
    from hf_cat.hub.checkpoint import save_checkpoint
    from hf_cat.training.distillation import distill as distillation

    teacher = load_model(model, trust_remote_code)
    distillation.check_distillable(teacher, cascade)
    rows = open_inputs(data, reading, load_predictor(teacher).spec.columns, split="train")
    for line in rows.notes:
        logger.warning("%s", line)
    loss = (MAX_LOSS if max_loss is None else max_loss) if cascade else None
    made = distillation.distill(
        teacher, [item for _, item in rows], max_loss=loss, settings=settings
    )
    if output:
        save_checkpoint(made.model, output, overwrite=overwrite)
    return made


def export(
    model: ModelSource,
    output: str | Path,
    *,
    int8: bool = False,
    overwrite: bool = False,
    trust_remote_code: bool = False,
) -> "Exported":
    """Write a model as ONNX, and check it against the original."""
    check_output(output, overwrite=True, folder=True, inputs=model_files(model))
    from hf_cat.exporting.export import check_export, export_onnx

    check_export(output, overwrite=overwrite)
    return export_onnx(load_model(model, trust_remote_code), output, int8=int8, overwrite=overwrite)
