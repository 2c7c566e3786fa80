"""Export a model to ONNX, and prove the export against the model before it appears."""

import shutil
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_folder, check_output
from hf_cat.hub.card import CARD, has_own_card, write_card
from hf_cat.inference.onnx_backend import (
    CASCADE_GRAPH,
    FAMILIARITY_GRAPH,
    GRAPH,
    OnnxBackend,
    require,
)
from hf_cat.inference.predictor import Outputs
from hf_cat.inference.scores import to_scores
from hf_cat.inference.spec import ModelSpec
from hf_cat.inference.token_rows import TokenRows
from hf_cat.inference.tokenization import tokenize
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.encoders import first_line

TOLERANCE = 1e-4  # for outputs up to 1 in size, and in proportion for larger ones
MIN_INT8_COSINE = 0.8  # of sentence embeddings; rounding has ruined a model that is below it
SAMPLES = [
    "The parcel came two days late, but it was in good shape.",
    "Why?",
    "",
    "Unbelievably overpriced: $49.99 for a café's crème brûlée!",
    "Who wrote the first book about the weather, and when was it published?",
]


@dataclass(frozen=True)
class Exported:
    megabytes: float
    difference: float  # the largest between the export's scores and the model's, on the samples


def export_onnx(
    model: BertWithDomainCNN, folder: str | Path, *, int8: bool = False, overwrite: bool = True
) -> Exported:
    """Write the graph, the config, the tokenizer and the card, whole or not at all."""
    if int8 and model.encoder is None:
        raise CatError("int8 is for the encoder, and this model has none. Export it without.")
    from hf_cat.exporting.graph import quantize, write_familiarity, write_graph

    model = deepcopy(model).to("cpu", torch.float32).eval()
    with atomic_folder(folder, overwrite=overwrite) as draft, TemporaryDirectory() as scratch:
        exact = Path(scratch if int8 else draft, GRAPH)
        # A cascade's CNN is a graph of its own, so that each batches its own way.
        student, model.cascade = model.cascade, None
        try:
            if student is not None:
                student.tokenizer = model.tokenizer
                write_graph(student, draft / CASCADE_GRAPH)
                _compare(student, draft / CASCADE_GRAPH, rounded=False)
            if (first := student or model).config.familiarity:
                write_familiarity(first, draft / FAMILIARITY_GRAPH)
            write_graph(model, exact)
            difference = _compare(model, exact, rounded=False)
            if int8:
                quantize(exact, draft / GRAPH)
                difference = _compare(model, draft / GRAPH, rounded=True)
        except (CatError, OSError):
            raise
        except Exception as error:  # the exporter and the runtime have many kinds of error
            reason = f"Serve it with torch instead. ({first_line(error)})"
            raise CatError(f"This model does not export to ONNX. {reason}") from error
        model.config.save_pretrained(draft)
        model.tokenizer.save_pretrained(draft)
        if has_own_card(folder):
            shutil.copy(Path(folder, CARD).expanduser(), draft)
        write_card(model.config, draft, export="int8" if int8 else "float32")
        size = sum(file.stat().st_size for file in draft.iterdir())
    return Exported(size / 1e6, difference)


def check_export(folder: str | Path, *, overwrite: bool) -> None:
    require("onnx", "onnxruntime")
    if any(Path(folder).expanduser().glob("*.safetensors")):
        raise CatError(f"{folder} holds a model's weights. Export to a folder of its own.")
    check_output(folder, overwrite=overwrite, folder=True)


@torch.no_grad()
def _compare(model: BertWithDomainCNN, graph: Path, *, rounded: bool) -> float:
    """Run both on shapes other than the traced one. Give the largest difference of scores."""
    config, difference = model.config, 0.0
    backend = OnnxBackend(graph, ModelSpec.of(vars(config)))
    too_long = " ".join(SAMPLES * config.max_tokens)
    for texts in (SAMPLES, SAMPLES[1:2], [too_long, SAMPLES[0]]):
        inputs = list(zip(texts, reversed(texts), strict=True)) if config.pair_encoding else texts
        batch = TokenRows.of(tokenize(inputs, model.tokenizer, config))
        ids, mask = map(torch.from_numpy, batch.padded(config.pad_token_id))
        wanted = [output.numpy() for output in model(ids, mask, return_dict=False)[:2]]
        found = backend.run(batch)
        if rounded:
            _check_similar(wanted[1], found[1])
        else:
            _check_equal(wanted, found)
        gap = to_scores(wanted[0], config.task) - to_scores(found[0], config.task)
        difference = max(difference, float(np.abs(gap).max()))
    return difference


def _check_equal(wanted: list[np.ndarray], found: Outputs) -> None:
    for ours, theirs in zip(wanted, found[:2], strict=True):
        error = np.abs(ours - theirs).max() / max(1.0, np.abs(ours).max())
        if not error <= TOLERANCE:
            raise CatError(f"The export differs from the model by {error:.2g}, so it is not saved.")


def _check_similar(wanted: np.ndarray, found: np.ndarray) -> None:
    cosine = np.vdot(wanted, found) / (np.linalg.norm(wanted) * np.linalg.norm(found))
    if not cosine >= MIN_INT8_COSINE:
        raise CatError(
            f"In int8 this model's vectors change too much (cosine {cosine:.2f}), so it is not "
            "saved. Export it without int8."
        )
