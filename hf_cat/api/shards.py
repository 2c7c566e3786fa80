"""`predict`, for a data set in many files."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from hf_cat.api.options import Option, reading_for_model
from hf_cat.data.unlabelled import open_inputs
from hf_cat.files.inputs import input_files
from hf_cat.files.shards import find_shards
from hf_cat.files.write import Origin
from hf_cat.hub.loading import ModelSource, load_predictor, model_files
from hf_cat.inference.predictions import Predictions, check_choices
from hf_cat.inference.shards import ShardsWritten, check_shards_output, write_shards

logger = logging.getLogger(__name__)


def predict_shards(
    model: ModelSource,
    data: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    top_k: int = 1,
    min_confidence: float | None = None,
    min_familiarity: float | None = None,
    overwrite: bool = False,
    trust_remote_code: bool = False,
    **options: Option,
) -> ShardsWritten:
    """Write each shard to the folder `output`, with its answers. The same call resumes.

    :param data: A folder, a pattern such as "logs/*.parquet", or a list of those or of files.
    """
    reading, folder = reading_for_model(options), Path(output).expanduser()
    found = find_shards([data] if isinstance(data, str | Path) else data)
    shards = check_shards_output(found, folder, model_files(model), overwrite=overwrite)
    predictor, said = load_predictor(model, trust_remote_code), set[str]()
    choices, trained = (top_k, min_confidence, min_familiarity), predictor.spec.columns
    # One shard decides, or a short one could have another column taken for its text.
    largest = open_inputs(max(shards.values(), key=lambda x: x.stat().st_size), reading, trained)
    reading = replace(reading, text_columns=largest.text_columns, pair_column=largest.pair_column)
    check_choices(predictor.spec, *choices)

    def predict(file: Path) -> Predictions:
        rows = open_inputs(file, reading, trained)
        for line in (x for x in rows.notes if x not in said):
            logger.warning("%s: %s", file.name, line)
        said.update(rows.notes)
        origin = Origin(input_files(file), rows.schema)
        return Predictions(predictor, rows.columns, rows, *choices, origin)

    settings = {"choices": choices, "reading": asdict(reading)}
    return write_shards(shards, folder, predict, predictor, settings, overwrite=overwrite)
