"""Predict from an exported folder, with ONNX Runtime."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hf_cat.compute.sequences import Ids, Sequences, batches_by_length, pad
from hf_cat.errors import CatError
from hf_cat.inference.predictor import Predictor
from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.progress import track

GRAPH = "model.onnx"
INPUTS = ("input_ids", "attention_mask")
OUTPUTS = ("logits", "sentence_embedding")
# Small batches stay in the CPU's cache. In int8 they are also more exact, because the
# states of a whole batch share one scale.
TOKENS_A_BATCH = 128


class OnnxPredictor(Predictor):
    def __init__(self, graph: Path, config: BertWithDomainCNNConfig, tokenizer: Any) -> None:
        require("onnxruntime")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()  # which heeds OMP_NUM_THREADS
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.config, self.tokenizer = config, tokenizer

    def outputs(self, token_ids: Sequence[Ids]) -> tuple[np.ndarray, np.ndarray]:
        place = {ids: index for index, ids in enumerate(dict.fromkeys(token_ids))}
        distinct = list(place)
        # The graph pads both texts of a pair to the longer one.
        split = Sequences.of(distinct, self.config)
        longer = [max((split.ids[i] for i in sides), key=len) for sides in split.of_input.tolist()]
        batches = list(batches_by_length(longer, TOKENS_A_BATCH // self.config.sides))
        parts = []
        for batch in track(batches, "Predicting"):
            ids, mask, _ = pad([distinct[i] for i in batch], self.config.pad_token_id)
            parts.append(self.run(ids.numpy(), mask.numpy()))
        rows = np.argsort(np.concatenate(batches))[[place[ids] for ids in token_ids]]
        logits, embeddings = (np.concatenate(output)[rows] for output in zip(*parts, strict=True))
        return logits, embeddings

    def run(self, ids: np.ndarray, mask: np.ndarray) -> list[np.ndarray]:
        inputs = (ids.astype(np.int64), mask.astype(np.int64))
        return self.session.run(OUTPUTS, dict(zip(INPUTS, inputs, strict=True)))


def require(*packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise CatError(f"This needs {', '.join(missing)}. Install hf_cat with its [onnx] extra.")
