"""Answer a data set shard by shard, so that a run which is stopped can go on."""

import json
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_file, check_output
from hf_cat.files.inputs import Inputs, check_inputs_survive, is_within
from hf_cat.files.shards import JOURNAL
from hf_cat.inference.predictions import Predictions
from hf_cat.inference.predictor import Predictor
from hf_cat.launch import is_main_process
from hf_cat.progress import track

PROBE = "The parcel came two days late, but it was in good shape."
TOLERANCE = 1e-3  # for one model's logits on two machines
logger = logging.getLogger(__name__)

Json = dict[str, Any]


@dataclass(frozen=True)
class ShardsWritten:
    """The counts are of all the shards, whichever run wrote them."""

    shards: int
    resumed: int  # of those, that were done already
    rows: int
    undecided: int


def check_shards_output(
    shards: Mapping[str, Path], output: Path, others: Inputs, *, overwrite: bool
) -> dict[str, Path]:
    """Gives the shards that are not empty."""
    check_output(output, overwrite=overwrite or (output / JOURNAL).is_file(), folder=True)
    if any(is_within(file, output) for file in shards.values()):
        raise CatError(f"{output} holds shards that are inputs. Give the output another folder.")
    check_inputs_survive(output, [output / name for name in shards], (*shards.values(), *others))
    if empty := [name for name, file in shards.items() if not file.stat().st_size]:
        logger.warning("Skipped %s empty files, such as %s.", f"{len(empty):,}", empty[0])
    if len(empty) == len(shards):
        raise CatError("Every shard is empty.")
    return {name: file for name, file in shards.items() if file.stat().st_size}


def write_shards(
    shards: Mapping[str, Path],
    output: Path,
    predict: Callable[[Path], Predictions],
    predictor: Predictor,
    options: Json,
    *,
    overwrite: bool,
) -> ShardsWritten:
    """A journal in `output` names the model, the `options` and each shard that is finished."""
    probe = predictor.logits([(PROBE, PROBE) if predictor.spec.pair_encoding else PROBE])
    spec = predictor.spec
    thresholds = [spec.thresholds, spec.min_confidence, spec.cascade_threshold]
    answers = {"labels": spec.labels, "thresholds": thresholds}
    run = json.loads(json.dumps({"options": options | answers, "logits": probe[0].tolist()}))
    done, resumed = _finished(output, run, overwrite=overwrite), 0
    for name, file in shards.items():
        entry = done.get(name, {})
        is_own = entry.get("source") == str(file) or entry.get("stamp") == _stamp(file)
        if (output / name).exists() and not (is_own or overwrite):
            raise CatError(
                f"{output / name} exists, and does not hold the answers for {file}. "
                "Pass --overwrite, or choose another folder."
            )
    for name, file in track(shards.items(), "Shards"):
        stamp = _stamp(file)
        if done.get(name, {}).get("stamp") == stamp and (output / name).exists():
            resumed += 1
            continue
        started = _noted(output, {"name": name, "source": str(file)})  # so that it is ours to redo
        rows = predict(file)
        counts = {"rows": rows.save(output / name, overwrite=True), "undecided": rows.undecided}
        done[name] = _noted(output, started | counts | {"stamp": stamp})
    if others := [name for name in done if name not in shards and (output / name).exists()]:
        logger.warning("%s also holds earlier shards, such as %s.", output, others[0])
    rows_of, undecided = (sum(done[name][key] for name in shards) for key in ("rows", "undecided"))
    return ShardsWritten(len(shards), resumed, rows_of, undecided)


def _stamp(file: Path) -> list[int]:
    return [file.stat().st_size, file.stat().st_mtime_ns]


def _noted(output: Path, entry: Json) -> Json:
    if is_main_process():
        with (output / JOURNAL).open("a") as journal:
            journal.write("\n" + json.dumps(entry))  # a kill may have cut the last line short
    return entry


def _finished(output: Path, run: Json, *, overwrite: bool) -> dict[str, Json]:
    """The journal's shards, if it is of the same model and options. Otherwise it starts anew."""
    entries = []
    with suppress(FileNotFoundError):
        for line in (output / JOURNAL).read_text().splitlines():
            with suppress(ValueError):
                entries.append(json.loads(line))
    done = {entry["name"]: entry for entry in entries[1:]}
    if entries and not overwrite and _is_same(entries[0], run):
        return done
    if not overwrite and any((output / name).exists() for name in done):
        raise CatError(
            f"{output} holds the answers of another model, or of other options. "
            "Pass --overwrite, or choose another name."
        )
    if is_main_process():
        for file in list(output.rglob("*")):  # or two models' answers could lie side by side
            if file.relative_to(output).as_posix() in done:
                file.unlink()
        with atomic_file(output / JOURNAL) as draft:
            draft.write_text(json.dumps(run))
    return {}


def _is_same(one: Json, other: Json) -> bool:
    """By its answer, since a model may have been moved, or be in memory."""
    return one.get("options") == other["options"] and np.allclose(
        one["logits"], other["logits"], atol=TOLERANCE
    )
