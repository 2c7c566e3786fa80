"""Turn a model into an ONNX graph, and a graph into an int8 one."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import onnx
import torch
from onnx.external_data_helper import uses_external_data
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from hf_cat.inference.onnx_backend import INPUTS, OUTPUTS
from hf_cat.model import BertWithDomainCNN


class _Outputs(nn.Module):
    def __init__(self, model: BertWithDomainCNN) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, ...]:
        output = self.model(input_ids, attention_mask)
        return tuple(output[name] for name in OUTPUTS)


class _Familiarity(_Outputs):
    def forward(self, sentence_embedding: Tensor) -> Tensor:  # type: ignore[override]
        return self.model.familiarity_of(sentence_embedding)


def write_familiarity(model: BertWithDomainCNN, path: Path) -> None:
    example = {"sentence_embedding": torch.ones(3, len(model.classifier.mean))}
    _trace(_Familiarity(model), example, {0: "batch"}, ["familiarity"], path)


def write_graph(model: BertWithDomainCNN, path: Path) -> None:
    """Trace a float32 model that is on the CPU, and leave it with plain attention."""
    if model.encoder is not None:  # the traced form of fused attention is the slower one
        model.encoder.set_attn_implementation("eager")
    ids = torch.zeros(3, 11, dtype=torch.long)
    example = dict(zip(INPUTS, (ids, torch.ones_like(ids)), strict=True))
    _trace(_Outputs(model), example, {0: "batch", 1: "tokens"}, OUTPUTS, path)


def _trace(
    module: nn.Module,
    example: dict[str, Tensor],
    input_axes: dict[int, str],
    outputs: Sequence[str],
    path: Path,
) -> None:
    axes = dict.fromkeys(example, input_axes) | {name: {0: "batch"} for name in outputs}
    with _quiet():
        torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            str(path),  # given a `Path`, it cannot put weights of over 2 GB in files of their own
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=20,
            # The newer exporter cannot give an LSTM a length that depends on the data.
            dynamo=False,
        )


def quantize(source: Path, destination: Path) -> None:
    # The head weighs small differences between texts, and costs nothing: it stays in float32.
    graph = onnx.load(source, load_external_data=False).graph
    nodes = [node.name for node in graph.node if node.name.startswith("/model/encoder/")]
    # Seven bits a weight, since eight can overflow on x86 CPUs that lack VNNI.
    with _quiet():
        quantize_dynamic(
            source,
            destination,
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=nodes,
            per_channel=True,
            reduce_range=True,
            use_external_data_format=any(map(uses_external_data, graph.initializer)),
        )


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser say much that no user can act on."""
    # On a failure, torch prints the whole graph from C++, whatever `verbose` says.
    no_dump = patch.object(torch._C, "_jit_onnx_log", create=True)
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()), no_dump:
            yield
    finally:
        logging.disable(level)
