"""Predict from an exported folder, with ONNX Runtime."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hf_cat.errors import CatError
from hf_cat.features.batching import Ids, tight_batches
from hf_cat.inference.predictor import Outputs, Predictor, cascaded
from hf_cat.inference.spec import ModelSpec
from hf_cat.inference.token_rows import TokenRows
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
    familiarity = folder / FAMILIARITY_GRAPH if spec.has_familiarity else None
    if not config.get("cascade"):
        return Predictor(spec, tokenizer, OnnxBackend(folder / GRAPH, spec, familiarity))
    student = OnnxBackend(folder / CASCADE_GRAPH, replace(spec, has_encoder=False), familiarity)
    return Predictor(spec, tokenizer, cascaded(student, OnnxBackend(folder / GRAPH, spec), spec))


def _threads() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(asked))
    from joblib import cpu_count  # which knows of a container's limit

    return cpu_count(only_physical_cores=True)


def _session(graph: Path) -> "InferenceSession":
    require("onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    slower = ["SkipLayerNormFusion"]  # on a CPU, than the two steps that it fuses
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower
    )


class OnnxBackend:
    """Each core runs whole batches, which is faster than dividing each step among the cores."""

    def __init__(self, graph: Path, spec: ModelSpec, familiarity: Path | None = None) -> None:
        self.session, self.spec = _session(graph), spec
        self._familiarity = _session(familiarity) if familiarity else None
        self._threads = _threads()

    def __call__(self, rows: TokenRows) -> Outputs:
        if not self.spec.has_encoder:  # then finding repeats costs more than running them
            return self._in_batches(rows, MAX_CNN_BATCH_TOKENS)
        first: dict[Ids, int] = {}
        copies = [first.setdefault(ids, index) for index, ids in enumerate(rows)]
        distinct, of_row = np.unique(copies, return_inverse=True)
        return self._in_batches(rows.select(distinct), MAX_BATCH_TOKENS).select(of_row)

    def _in_batches(self, rows: TokenRows, max_tokens: int) -> Outputs:
        lengths, spec = rows.lengths, self.spec
        if spec.pair_encoding == "separate":
            lengths = np.array([encoded_length(ids, spec) for ids in rows])
            max_tokens //= 2
        batches = tight_batches(np.minimum(lengths, spec.max_tokens), max_tokens)
        # A pool for each call, since one that was kept would hang in a forked process.
        with ThreadPoolExecutor(self._threads) as workers:
            each = workers.map if lengths.sum() > max_tokens else map
            results = each(self.run, map(rows.select, batches))
            outputs = Outputs.joined(track(results, "Predicting", len(batches)))
        return outputs.select(np.argsort(np.concatenate(batches)))

    def run(self, batch: TokenRows) -> Outputs:
        ids, mask = batch.padded(self.spec.pad_token_id)
        inputs = dict(zip(INPUTS, (ids, mask.astype(np.int64)), strict=True))
        logits, embeddings = self.session.run(OUTPUTS, inputs)
        if self._familiarity is None:
            return Outputs(logits, embeddings)
        return Outputs(logits, embeddings, *self._familiarity.run(None, {OUTPUTS[1]: embeddings}))


def require(*packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise CatError(f"This needs {', '.join(missing)}. Install hf_cat with its [onnx] extra.")
