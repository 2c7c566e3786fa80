"""The calls that start from a model: a folder, a Hub id, a fitted estimator or the model itself."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hf_cat.api.options import Option, parse_options
from hf_cat.data.arrays import as_inputs
from hf_cat.data.labelled import as_record
from hf_cat.data.read import read_for_model
from hf_cat.data.unlabelled import open_inputs
from hf_cat.errors import CatError
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source
from hf_cat.hub.loading import ModelSource, load_model, load_predictor
from hf_cat.inference.predictions import Predictions

if TYPE_CHECKING:
    from hf_cat.exporting.export import Exported
    from hf_cat.metrics.scored import Scored

logger = logging.getLogger(__name__)


def evaluate(
    model: ModelSource,
    data: Source,
    *,
    against: "ModelSource | None" = None,
    trust_remote_code: bool = False,
    **options: Option,
) -> "Scored":
    """Score a model on labelled texts. Given an older one, the result has an `against`."""
    reading, predictor = _reading(options), load_predictor(model, trust_remote_code)
    rows = read_for_model(data, reading, predictor.spec.columns)
    from hf_cat.metrics.scored import score

    if against is None:
        return score(predictor, rows, "on the given rows")
    from hf_cat.evaluation.against import Against, Compared, check_comparable

    older = load_predictor(against, trust_remote_code)
    check_comparable(predictor.spec, older.spec)
    new = score(predictor, rows, "on the given rows")
    return Compared(
        rows,
        new.scores,
        new.classes,
        new.thresholds,
        new.how,
        against=Against.of(new, score(older, rows)),
    )


def predict(
    model: ModelSource,
    data: Source,
    *,
    top_k: int = 1,
    min_confidence: float = 0,
    trust_remote_code: bool = False,
    **options: Option,
) -> Predictions:
    """Each row of a source, or each text or pair of a list, as a dict with its answer added."""
    reading, predictor = _reading(options), load_predictor(model, trust_remote_code)
    if isinstance(data, list) and data and not isinstance(data[0], Mapping):
        listed = [(as_record(item), item) for item in as_inputs(data)]
        return Predictions(predictor, list(listed[0][0]), listed, top_k, min_confidence)
    rows = open_inputs(data, reading, predictor.spec.columns)
    for line in rows.notes:
        logger.warning("%s", line)
    return Predictions(predictor, rows.columns, rows, top_k, min_confidence)


def _reading(options: Mapping[str, Option]) -> ReadOptions:
    if "task" in options:
        raise CatError("There is no option 'task' here: the model knows its own.")
    return parse_options(options)[0]


def export(
    model: ModelSource,
    output: str | Path,
    *,
    int8: bool = False,
    overwrite: bool = False,
    trust_remote_code: bool = False,
) -> "Exported":
    """Write a model as ONNX, and check it against the original."""
    from hf_cat.exporting.export import check_export, export_onnx

    check_export(output, overwrite=overwrite)
    return export_onnx(load_model(model, trust_remote_code), output, int8=int8, overwrite=overwrite)
