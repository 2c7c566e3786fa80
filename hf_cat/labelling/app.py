"""Put the labelling app together, and take it down without losing anything."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from secrets import token_urlsafe
from threading import Event, Thread
from typing import NamedTuple

from starlette.types import ASGIApp

from hf_cat.data.collection import Collection, Sources, read_for_labelling
from hf_cat.data.named_classes import ClassNames, NamedClass, read_classes
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import check_inputs_survive, input_files, is_within, option_files
from hf_cat.files.options import ReadOptions
from hf_cat.files.write import Origin, check_fits, check_format
from hf_cat.labelling.files import Files
from hf_cat.labelling.finishing import Finishing
from hf_cat.labelling.folder import check_same_input, find_folder, suffix_of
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
    data: Sequence[str],
    output: Path,
    labels: ClassNames,
    reading: ReadOptions,
    settings: Settings,
    *,
    host: str = "127.0.0.1",
    overwrite: bool = False,
) -> Iterator[Labelling]:
    """The store, the model and their files go in a folder beside `output`.

    :param data: The file to label, and any that hold more labels for it.
    """
    output = output.expanduser()
    check_format(output)
    folder = find_folder(output)
    inputs = input_files(*data, labels) + option_files(vars(settings))
    check_output(output, overwrite=overwrite or folder.exists(), folder=False, inputs=inputs)
    check_inputs_survive(folder, [folder], inputs)
    if any(isinstance(source, Path) and is_within(output, source) for source in inputs):
        raise CatError(
            f"{output} is in a folder that is an input, so the same command could not go on "
            "from it later. Give --output a file outside that folder."
        )
    classes = read_classes(labels)
    every = read_for_labelling(Sources(data), reading, classes)
    first = _first_file(data[0], reading, every) if data[1:] else every
    if (rows := max(len(x.splits.rows) for x in (first, every))) > MAX_ROWS:
        raise CatError(f"{rows:,} rows are over the limit of {MAX_ROWS:,}. Label a sample of them.")
    check_fits(output, ((row.number, row.record) for row in every.splits.rows))
    for line in every.splits.train.reading.remarks:
        logger.warning("%s", line)

    with closing(Store(folder / "answers.sqlite")) as store:
        kept = store.rows()
        files = Files(first, every, {text: kept.get(text, []) for text in store.answers()})
        check_same_input(store, files, data)
        answers = store.answers()
        if lost := sum(answers[text].classes is not None for text in files.lost):
            logger.warning("Answers that match no row now, and are kept: %s.", f"{lost:,}")
        task = reading.task or (every.splits.train.task if every.splits.train else None)
        project, origin = Project(files, store, task), Origin(inputs, files.schema)
        file = LabelledFile(project, output, origin, overwrite=overwrite)
        picker = QuestionPicker(project, settings)
        finishing = Finishing(project, settings, origin, suffix_of(output))
        token, stop = token_urlsafe(24), Event()
        app = Guard(make_app(picker, file, finishing, Path(data[0]).name), token, host)
        writer = Thread(target=file.keep_written, args=(stop,), daemon=True)
        model = Thread(target=picker.run, args=(stop,), daemon=True)
        writer.start()
        model.start()
        try:
            yield Labelling(app, token, picker)
        finally:
            stop.set()
            finishing.stop()
            writer.join()
            model.join(MAX_STOP_SECONDS)
            labelled = f"{len(project.labelled()):,} labelled texts are in {output}."
            logger.warning("%s", file.problem or f"{labelled} The same command goes on from here.")


def _first_file(name: str, reading: ReadOptions, every: Collection) -> Collection:
    """Read together, a later file's labelled rows take the place of this one's."""
    train = every.splits.train
    classes = every.classes or tuple(map(NamedClass, train.class_counts))
    reading = replace(reading, task=train.task)
    with suppress(CatError):
        return read_for_labelling(name, reading, classes)
    # A later file may have relabelled a whole class, or alone have the column of --label-column.
    return read_for_labelling(name, replace(reading, label_columns=()), every.classes)
