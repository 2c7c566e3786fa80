"""`discover`: the groups in some texts, those that a model lacks, or the parts of one class."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hf_cat.annotation.endpoint import Endpoint
from hf_cat.api import reports
from hf_cat.api.options import ENCODING, Option, parse_options
from hf_cat.data.collection import as_sources, read_for_labelling
from hf_cat.data.labelled import Label, TrainedColumns
from hf_cat.data.named_classes import ClassNames, NamedClass, read_classes
from hf_cat.data.spelling import class_key
from hf_cat.data.unlabelled import open_inputs
from hf_cat.discovery.groups import Discovery, check_name
from hf_cat.errors import CatError
from hf_cat.files.inputs import input_files, option_files
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source
from hf_cat.files.table import listing
from hf_cat.hub.loading import ModelSource, load_predictor, model_files

if TYPE_CHECKING:
    from hf_cat.discovery.discovering import Namer

logger = logging.getLogger(__name__)


def discover(
    data: Source,
    count: int | None = None,
    output: str | Path | None = None,
    *,
    model: "ModelSource | None" = None,
    split: Label | None = None,
    labels: ClassNames = None,
    report: str | Path | None = None,
    llm: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    overwrite: bool = False,
    **options: Option,
) -> Discovery:
    """Group the texts, and propose a class for each group. `output` gets a file for `labels`.

    :param model: Give only the groups that are far from every class of this model.
    :param split: Group only the rows that are labelled with this class, to replace it.
    :param labels: The classes so far, which the output keeps, with `model` or `split`.
    :param llm: A language model that names and describes the groups.
    """
    reading, settings = parse_options(options, ENCODING)
    if model is not None and split is not None:
        raise CatError("Give --model to find a new class, or --split to divide one, but not both.")
    if labels is not None and model is None and split is None:
        raise CatError("--labels is for --model or --split, which add to the classes so far.")
    given = [x for x in ("encoder", "revision", "prompt", "max_length") if x in settings.changed()]
    if model is not None and given:
        flag = given[0].replace("_", "-")
        raise CatError(f"With --model, the vectors are that model's, so leave out --{flag}.")
    inputs = input_files(*as_sources(data), labels) + option_files(options) + model_files(model)
    if output:
        check_name(output)
    reports.check_outputs(output, report, overwrite=overwrite, inputs=inputs)
    namer, known = _namer(llm, base_url, api_key_env), read_classes(labels)
    predictor = None if model is None else load_predictor(model, settings.trust_remote_code)
    if split is None:
        columns = predictor.spec.columns if predictor else TrainedColumns(pairs=False)
        rows = _texts(data, reading, columns)
    else:
        rows, known, split = _texts_of_class(data, reading, known, split)
    from hf_cat.discovery import discovering, new_classes

    discovering.check_group_count(len(rows), count)
    if predictor:
        new_classes.check_can_seek(predictor)
        found = new_classes.find_new_classes(rows, predictor, count, settings.seed, namer)
        known = known or new_classes.known_classes(predictor.spec)
    else:
        most = discovering.MAX_CHOSEN_GROUPS if split is None else discovering.MAX_CHOSEN_PARTS
        count = count or discovering.readable_count(len(rows), most)
        found = discovering.find_groups(rows, settings, count, namer, [x.name for x in known])
    gone = [x for x in known if x.name == split]
    found = replace(
        found,
        known=[x for x in known if x not in gone],
        split_from=[name for x in gone for name in (str(x.name), *x.replaces, *x.split_from)],
        input_files=inputs,
    )
    if output:
        found.save(output, overwrite=overwrite)
    if report:
        reports.report(found, report, overwrite=overwrite)
    return found


def _namer(llm: str | None, base_url: str | None, api_key_env: str | None) -> "Namer | None":
    if not (llm or base_url or api_key_env):
        return None
    from hf_cat.annotation.naming import GroupNamer

    return GroupNamer(Endpoint(llm or "", base_url or "", api_key_env))


def _texts(data: Source, reading: ReadOptions, columns: TrainedColumns) -> dict[str, list[int]]:
    rows, notes = defaultdict[str, list[int]](list), list[str]()
    for source in as_sources(data):
        opened = open_inputs(source, reading, columns, split="train")
        for number, _, text in opened.numbered():
            rows[str(text)].append(number)
        notes += opened.notes
    if empty := rows.pop("", None):
        notes.append(f"Rows left out for no text: {len(empty):,}.")
    for line in notes:
        logger.warning("%s", line)
    return rows


def _texts_of_class(
    data: Source, reading: ReadOptions, known: Sequence[NamedClass], name: Label
) -> tuple[dict[str, list[int]], tuple[NamedClass, ...], Label]:
    """And all the classes, and that one's name as they spell it."""
    train = read_for_labelling(data, reading, tuple(known)).splits.train
    label = next((x for x in train.class_counts if class_key(x) == class_key(name)), None)
    if label is None:
        found = listing(train.class_counts) or "none"
        raise CatError(f"No row has the label {name!r} for --split. The labels are: {found}.")
    rows = defaultdict(list)
    for number, text, labels in zip(train.rows, train.inputs, train.label_lists, strict=True):
        if label in labels:
            rows[str(text)].append(number)
    return rows, tuple(known or map(NamedClass, train.class_counts)), label
