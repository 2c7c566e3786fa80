"""Accuracy with a real encoder, which a tiny random one cannot show."""

from importlib.resources import files

import pytest

import hf_cat
from hf_cat.data.read import read_labelled
from hf_cat.data.splits import hold_out
from hf_cat.model.encoders import load_encoder

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def parts():
    """Training and test rows from the demo's sample, whose six classes are equally common."""
    try:
        load_encoder(ENCODER)
    except hf_cat.CatError as error:
        pytest.skip(f"needs {ENCODER}: {error}")
    halves = hold_out(read_labelled(files("hf_cat.data") / "demo.jsonl"), 0.6, seed=0)
    return [{"text": part.inputs, "label": part.labels} for part in halves]


@pytest.mark.parametrize(
    ("method", "min_accuracy"),
    [
        ("contrastive", 0.8),
        ("frozen", 0.8),
        ("joint", 0.8),
        ("probe", 0.8),
        ("cnn", 0.6),
        ("finetune", 0.8),
        ("lora", 0.8),
        ("adapter", 0.8),
    ],
)
def test_default_settings_learn(parts, method, min_accuracy):
    result = hf_cat.train(parts[0], test=parts[1], encoder=ENCODER, method=method).result
    assert result.test.metrics["accuracy"] > min_accuracy
