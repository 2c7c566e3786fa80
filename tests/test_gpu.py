"""Training and predicting on a GPU. Without one, every test here is skipped."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import hf_cat
from hf_cat.data.labelled import Splits
from hf_cat.evaluation.comparison import compare_methods
from hf_cat.features.processes import has_bf16
from hf_cat.hub.checkpoint import load_checkpoint, save_checkpoint
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.methods import METHODS
from hf_cat.training.settings import Settings
from recipes.recipe import ROOT
from recipes.tiny import toy_rows
from tests.helpers import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("method", METHODS)
def test_trains_on_the_gpu_and_predicts_the_same_on_the_cpu(encoder, method, tmp_path):
    model = train(toy_rows(90), Settings(method, encoder, word_size=16, epochs=2)).model
    assert {(p.device.type, p.dtype) for p in model.parameters()} == {("cuda", torch.float32)}

    texts = toy_rows(60, seed=1).inputs
    save_checkpoint(model, tmp_path / "model")
    on_cpu = torch_predictor(load_checkpoint(tmp_path / "model").cpu()).scores(texts)
    np.testing.assert_allclose(torch_predictor(model).scores(texts), on_cpu, atol=0.05)


@pytest.mark.parametrize("method", ["frozen", "contrastive", "finetune"])
def test_the_encoder_computes_in_bf16(encoder, method):
    if not has_bf16():
        pytest.skip("needs a GPU with bf16")
    kinds = set()

    def record(module, inputs, output):
        if isinstance(module, torch.nn.Linear) and module.out_features == 48:  # its feed-forward
            kinds.add((module.training, output.dtype))

    settings = Settings(method, encoder, word_size=16, epochs=1, cache=False)
    with torch.nn.modules.module.register_module_forward_hook(record):
        train(toy_rows(60), settings)
    assert (method != "frozen", torch.bfloat16) in kinds


def test_distills_on_the_gpu_and_exports(encoder, tmp_path):
    teacher = train(toy_rows(90), Settings("frozen", encoder)).model
    texts = toy_rows(400, seed=1).inputs
    student = hf_cat.distill(teacher, {"text": texts}).model
    assert student.device.type == "cuda"
    hf_cat.export(student, tmp_path / "export")
    exported = [row["score"] for row in hf_cat.predict(tmp_path / "export", texts)]
    np.testing.assert_allclose(torch_predictor(student).scores(texts).max(1), exported, atol=0.01)


def test_compares_on_the_gpu(encoder):
    settings = Settings(encoder=encoder, word_size=16)
    found = compare_methods(Splits(toy_rows(150)), ["frozen", "frozen+bow"], settings, seeds=1)
    assert all(result.mean > 0.8 for result in found.results)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_end_with_the_same_weights(encoder, tmp_path):
    config = ROOT / "accelerate_configs/several_gpus.yaml"
    command = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", config]
    command += ["-m", "tests.launched", encoder, tmp_path]
    subprocess.run(command, cwd=ROOT.parent, check=True, timeout=500)
    first, second = (torch.load(tmp_path / f"process-{rank}.pt") for rank in (0, 1))
    assert first["world_size"] == 2
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)
