"""Put the labelling app together, and take it down without losing anything."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from secrets import token_urlsafe
from threading import Event, Thread
from typing import NamedTuple

from starlette.types import ASGIApp

from hf_cat.data.collection import read_for_labelling
from hf_cat.data.named_classes import ClassNames, read_classes
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import check_inputs_survive, input_files, is_within, option_files
from hf_cat.files.options import ReadOptions
from hf_cat.files.write import check_format
from hf_cat.labelling.finishing import Finishing
from hf_cat.labelling.guard import Guard
from hf_cat.labelling.output import LabelledFile
from hf_cat.labelling.project import Project
from hf_cat.labelling.questions import QuestionPicker
from hf_cat.labelling.routes import make_app
from hf_cat.labelling.store import Store
from hf_cat.training.settings import Settings

MAX_ROWS = 100_000  # their vectors stay in memory
MAX_STOP_SECONDS = 20  # for the model's thread, which may be downloading
logger = logging.getLogger(__name__)


class Labelling(NamedTuple):
    app: ASGIApp
    token: str
    picker: QuestionPicker


@contextmanager
def labelling(
    data: str,
    output: Path,
    labels: ClassNames,
    reading: ReadOptions,
    settings: Settings,
    *,
    host: str = "127.0.0.1",
    overwrite: bool = False,
) -> Iterator[Labelling]:
    """The store, the model and their files go in a folder beside `output`."""
    output = output.expanduser()
    folder = output.with_name(f"{output.name}.hf-cat")
    check_format(output)
    inputs = input_files(data, labels) + option_files(vars(settings))
    check_output(output, overwrite=overwrite or folder.exists(), folder=False, inputs=inputs)
    check_inputs_survive(folder, [folder], inputs)
    if any(isinstance(source, Path) and is_within(output, source) for source in inputs):
        raise CatError(
            f"{output} is in a folder that is an input, so the same command could not go on "
            "from it later. Give --output a file outside that folder."
        )
    collection = read_for_labelling(data, reading, read_classes(labels))
    if (rows := len(collection.splits.rows)) > MAX_ROWS:
        raise CatError(f"{rows:,} rows are over the limit of {MAX_ROWS:,}. Label a sample of them.")
    for line in collection.splits.train.reading.remarks:
        logger.warning("%s", line)

    with closing(Store(folder / "answers.sqlite")) as store:
        project = Project(collection, store, reading.task, inputs)
        file = LabelledFile(project, output, overwrite=overwrite)
        picker = QuestionPicker(project, settings)
        suffix = "".join(output.suffixes[-2:]) if output.suffix == ".gz" else output.suffix
        finishing = Finishing(project, settings, folder, suffix)
        token, stop = token_urlsafe(24), Event()
        app = Guard(make_app(picker, file, finishing, Path(data).name), token, host)
        writer = Thread(target=file.keep_written, args=(stop,), daemon=True)
        model = Thread(target=picker.run, args=(stop,), daemon=True)
        writer.start()
        model.start()
        try:
            yield Labelling(app, token, picker)
        finally:
            stop.set()
            finishing.cancel()
            writer.join()
            model.join(MAX_STOP_SECONDS)
            labelled = f"{len(project.labelled()):,} labelled texts are in {output}."
            logger.warning("%s", file.problem or f"{labelled} The same command goes on from here.")
