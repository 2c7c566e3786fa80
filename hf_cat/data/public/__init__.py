"""The public data sets by name, from the folder in HF_CAT_DATA, the cache or their source."""

import csv
import gzip
import hashlib
import json
import os
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import yaml
from huggingface_hub import cached_assets_path, constants

from hf_cat.data.labelled import Input, LabelledTexts, Reading, Splits
from hf_cat.data.public.layouts import LAYOUTS
from hf_cat.data.public.sampling import RowsBySplit, Sampling
from hf_cat.data.public.sources import Source
from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file
from hf_cat.files.table import Record
from hf_cat.tasks import Task


@dataclass(frozen=True)
class PublicData:
    title: str
    credit: str
    terms: str
    rows: dict[str, int]  # by split; "all" where there are no standard splits
    source: Source
    sha256: str  # of the prepared rows
    sample: Sampling | None = None  # or else every row, as it is
    labels: dict[str, Task] = field(default_factory=lambda: {"label": "classification"})
    notes: Sequence[str] = ()


def _described(entry: dict) -> PublicData:
    sample = Sampling(**entry["sample"]) if "sample" in entry else None
    fields: dict = entry | {"source": Source(**entry["source"]), "sample": sample}
    return PublicData(**fields)


_CATALOGUE = yaml.safe_load((files(__name__) / "catalogue.yaml").read_text(encoding="utf-8"))
PUBLIC = {name: _described(entry) for name, entry in _CATALOGUE.items()}


def load_public(name: str, *, label: str = "label") -> Splits:
    """Give every row of a data set, empty texts included. One without splits is all `train`.

    `label` is the field to learn, among the data set's `labels`.
    """
    data = _named(name)
    if label not in data.labels:
        raise CatError(f"{name} has no label '{label}'. Choose from: {', '.join(data.labels)}.")
    folder = _folder(name)
    try:
        splits = {split: _read_rows(folder, split) for split in data.rows}
        labelled = {x: _labelled(rows, data, label) for x, rows in splits.items() if x != "oos"}
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
        raise CatError(
            f"Cannot read {name} from {folder} ({type(error).__name__}: {error}). "
            "Mend the folder, or remove it to download the data set."
        ) from error
    _check_counts(name, splits, str(folder))
    train = labelled["all" if "all" in labelled else "train"]
    return Splits(train, labelled.get("validation"), labelled.get("test"))


def _named(name: str) -> PublicData:
    if name not in PUBLIC:
        raise CatError(f"No public data set '{name}'. Choose from: {', '.join(PUBLIC)}.")
    return PUBLIC[name]


def _folder(name: str) -> Path:
    root = os.environ.get("HF_CAT_DATA")
    if root and (local := Path(root, name).expanduser()).is_dir():
        return local
    data = PUBLIC[name]
    folder = cached_assets_path("hf_cat", name, data.sha256, assets_dir=constants.HF_ASSETS_CACHE)
    if not all((folder / f"{split}.jsonl").is_file() for split in data.rows):
        prepare(name, folder)
    return folder


def prepare(name: str, folder: Path) -> None:
    """Download a data set, check it against its checksum, and write a file for each split."""
    data = _named(name)
    try:
        splits = _download(data)
    except (ValueError, LookupError, csv.Error, tarfile.TarError) as error:
        raise CatError(
            f"{data.source.repository} does not hold the expected data ({error}). "
            "Set HF_CAT_DATA to a folder with a copy."
        ) from error
    _check_counts(name, splits, data.source.repository)
    if (found := checksum(splits)) != data.sha256:
        raise CatError(f"The download of {name} has the checksum {found}, not {data.sha256}.")
    for split, rows in splits.items():
        with atomic_file(folder / f"{split}.jsonl") as draft:
            draft.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def checksum(splits: RowsBySplit) -> str:
    return hashlib.sha256(json.dumps(splits, sort_keys=True).encode()).hexdigest()


def _download(data: PublicData) -> RowsBySplit:
    source, splits = data.source, defaultdict(list)
    for file, part in source.files.items():
        for split, row in LAYOUTS[source.layout](source, file, part):
            splits[split].append(row)
    return data.sample(splits, data.rows) if data.sample else dict(splits)


def _read_rows(folder: Path, split: str) -> list[Record]:
    packed = folder / f"{split}.jsonl.gz"
    with gzip.open(packed) if packed.is_file() else packed.with_suffix("").open("rb") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def _check_counts(name: str, splits: RowsBySplit, origin: str) -> None:
    found = {split: len(rows) for split, rows in splits.items()}
    if found != PUBLIC[name].rows:
        raise CatError(
            f"{name} should have the rows {PUBLIC[name].rows}, but {origin} has {found}. "
            "Set HF_CAT_DATA to a folder with a complete copy."
        )


def _labelled(rows: list[Record], data: PublicData, label: str) -> LabelledTexts:
    has_pairs = any("text_pair" in row for row in rows)
    inputs: list[Input] = [
        (row["text"], row["text_pair"]) if has_pairs else row["text"] for row in rows
    ]
    return LabelledTexts(
        inputs=inputs,
        labels=[row[label] for row in rows],
        task=data.labels[label],
        rows=list(range(1, len(rows) + 1)),
        reading=Reading(
            text_columns=("text",),
            pair_column="text_pair" if has_pairs else None,
            label_columns=(label,),
            notes=tuple(data.notes),
        ),
    )
