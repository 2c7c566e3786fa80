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
FORMAT_VERSION = 3  # the newest that this reads, and the same as a checkpoint's
INPUTS = ("input_ids", "attention_mask")
OUTPUTS = ("logits", "sentence_embedding")
# Small batches stay in the CPU's cache. In int8 they are also more exact, because the
# states of a whole batch share one scale.
MAX_BATCH_TOKENS = 256
MAX_CNN_BATCH_TOKENS = 3072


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
        if not self.spec.has_encoder:  # then finding repeats costs more than running them
            return self._in_batches(token_ids, MAX_CNN_BATCH_TOKENS)
        place = {ids: index for index, ids in enumerate(dict.fromkeys(token_ids))}
        logits, embeddings, _ = self._in_batches(list(place), MAX_BATCH_TOKENS)
        rows = [place[ids] for ids in token_ids]
        return Outputs(logits[rows], embeddings[rows])

    def _in_batches(self, rows: Sequence[Ids], max_tokens: int) -> Outputs:
        lengths, spec = list(map(len, rows)), self.spec
        if spec.pair_encoding == "separate":
            lengths, max_tokens = [encoded_length(ids, spec) for ids in rows], max_tokens // 2
        batches = tight_batches(np.minimum(lengths, spec.max_tokens), max_tokens)
        inputs = ([rows[i] for i in batch] for batch in batches)
        with ThreadPoolExecutor(self.workers) as workers:  # which starts none until it is used
            is_shared = self.workers > 1 and sum(lengths) > max_tokens
            results = (workers.map if is_shared else map)(self.run, inputs)
            logits, embeddings, _ = zip(*track(results, "Predicting", len(batches)), strict=True)
        order = np.argsort(np.concatenate(batches))
        return Outputs(np.concatenate(logits)[order], np.concatenate(embeddings)[order])

    def run(self, batch: Sequence[Ids]) -> Outputs:
        inputs = (
            array.astype(np.int64, copy=False) for array in pad(batch, self.spec.pad_token_id)
        )
        return Outputs(*self.session.run(OUTPUTS, dict(zip(INPUTS, inputs, strict=True))))


def require(*packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise CatError(f"This needs {', '.join(missing)}. Install hf_cat with its [onnx] extra.")
