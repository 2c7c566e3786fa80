"""Predict from an exported folder, with ONNX Runtime."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hf_cat.errors import CatError
from hf_cat.features.batching import Ids, pad, tight_batches
from hf_cat.inference.predictor import Backend, Outputs, Predictor, cascaded
from hf_cat.inference.spec import ModelSpec
from hf_cat.inference.tokenization import Tokenizer, encoded_length
from hf_cat.progress import track

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

GRAPH = "model.onnx"
CASCADE_GRAPH = "cascade.onnx"  # the CNN that answers first
FAMILIARITY_GRAPH = "familiarity.onnx"  # from a sentence embedding
FORMAT_VERSION = 2  # the newest that this reads, and the same as a checkpoint's
INPUTS = ("input_ids", "attention_mask")
OUTPUTS = ("logits", "sentence_embedding")
# Small batches stay in the CPU's cache. In int8 they are also more exact, because the
# states of a whole batch share one scale.
MAX_BATCH_TOKENS = 256
MAX_CNN_BATCH_TOKENS = 1024


def onnx_predictor(folder: Path, tokenizer: Tokenizer) -> Predictor:
    config = json.loads((folder / "config.json").read_bytes())
    if (version := config["format_version"]) > FORMAT_VERSION:
        raise CatError(f"This export has the newer format version {version}. Upgrade hf_cat.")
    spec = ModelSpec.of(config)
    backend: Backend = OnnxBackend(folder / GRAPH, spec)
    if config.get("cascade"):
        student = OnnxBackend(folder / CASCADE_GRAPH, replace(spec, has_encoder=False))
        backend = cascaded(student, backend, spec)
    if spec.has_familiarity:
        backend = partial(_with_familiarity, backend, _session(folder / FAMILIARITY_GRAPH))
    return Predictor(spec, tokenizer, backend)


def _with_familiarity(
    backend: Backend, session: "InferenceSession", token_ids: Sequence[Ids]
) -> Outputs:
    outputs = backend(token_ids)
    return outputs._replace(familiarity=session.run(None, {OUTPUTS[1]: outputs.embeddings})[0])


def _threads() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(asked))
    from joblib import cpu_count  # which knows of a container's limit

    return cpu_count(only_physical_cores=True)


def _session(graph: Path, threads: int = 1) -> "InferenceSession":
    require("onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    slower = ["SkipLayerNormFusion"]  # on a CPU, than the two steps that it fuses
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower
    )


class OnnxBackend:
    def __init__(self, graph: Path, spec: ModelSpec) -> None:
        # A CNN's steps are too small to divide among threads, so each takes batches of its own.
        threads = _threads()
        self.workers = 1 if spec.has_encoder else threads
        self.session, self.spec = _session(graph, threads // self.workers), spec

    def __call__(self, token_ids: Sequence[Ids]) -> Outputs:
        place = {ids: index for index, ids in enumerate(dict.fromkeys(token_ids))}
        distinct = list(place)
        sides = 2 if self.spec.pair_encoding == "separate" else 1
        tokens = MAX_BATCH_TOKENS if self.spec.has_encoder else MAX_CNN_BATCH_TOKENS
        lengths = [min(encoded_length(ids, self.spec), self.spec.max_tokens) for ids in distinct]
        batches = tight_batches(lengths, tokens // sides)
        with ThreadPoolExecutor(self.workers) as workers:
            results = workers.map(self.run, ([distinct[i] for i in batch] for batch in batches))
            parts = list(track(results, "Predicting", len(batches)))
        rows = np.argsort(np.concatenate(batches))[[place[ids] for ids in token_ids]]
        logits, embeddings, _ = zip(*parts, strict=True)
        return Outputs(np.concatenate(logits)[rows], np.concatenate(embeddings)[rows])

    def run(self, batch: Sequence[Ids]) -> Outputs:
        inputs = (array.astype(np.int64) for array in pad(batch, self.spec.pad_token_id))
        return Outputs(*self.session.run(OUTPUTS, dict(zip(INPUTS, inputs, strict=True))))


def require(*packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise CatError(f"This needs {', '.join(missing)}. Install hf_cat with its [onnx] extra.")
