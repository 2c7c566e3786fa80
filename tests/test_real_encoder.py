"""Accuracy with a real encoder, which a tiny random one cannot show."""

from importlib.resources import files
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

import hf_cat
from hf_cat.data.read import read_labelled
from hf_cat.data.splitting import hold_out
from hf_cat.training.methods import METHODS

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def real_encoder():
    try:
        hf_hub_download(ENCODER, "model.safetensors")
        names = ("vocab.txt", "tokenizer.json", "tokenizer_config.json", "config.json")
        return [Path(hf_hub_download(ENCODER, name)).parent for name in names][-1]
    except Exception as error:  # the Hub's client has many kinds
        pytest.skip(f"needs {ENCODER}: {error}")


@pytest.fixture(scope="module")
def parts():
    """Training and test rows from the demo's sample, whose six classes are equally common."""
    rest, train = hold_out(read_labelled(files("hf_cat.data") / "demo.jsonl"), 0.18, seed=0)
    return [{"text": x.inputs, "label": x.labels} for x in (train, hold_out(rest, 0.4, seed=0)[1])]


@pytest.mark.parametrize("method", METHODS)
def test_default_settings_do_far_better_than_the_majority_class(real_encoder, parts, method):
    result = hf_cat.train(parts[0], test=parts[1], encoder=real_encoder, method=method).result
    assert result.test.metrics["accuracy"] > (0.4 if method == "cnn" else 0.65)
