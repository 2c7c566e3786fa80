"""Checkpoints and exports of every format open with the outputs that they had when they were saved.

They hold random weights, and lack their copy of the model's code. Never save them again.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from transformers import pipeline

from hf_cat.hub.checkpoint import load_checkpoint
from hf_cat.hub.loading import load_predictor
from hf_cat.model.configuration import FORMAT_VERSION

ROOT, EXPORTS = (Path(__file__).with_name(name) for name in ("checkpoints", "exports"))


@pytest.mark.parametrize("folder", sorted(ROOT.glob("*/*")), ids=lambda x: str(x.relative_to(ROOT)))
def test_the_outputs_are_unchanged(folder):
    expected = json.loads((folder / "expected.json").read_text())
    inputs = [x if isinstance(x, str) else tuple(x) for x in expected["inputs"]]
    predictor = load_predictor(load_checkpoint(folder).cpu())
    assert predictor.spec.labels == expected["labels"]
    assert predictor.spec.thresholds == expected["thresholds"]
    np.testing.assert_allclose(predictor.scores(inputs), expected["scores"], atol=1e-5)
    np.testing.assert_allclose(predictor.embeddings(inputs), expected["embeddings"], atol=1e-5)
    if "familiarity" in expected:
        [outputs] = predictor.outputs(inputs)
        np.testing.assert_allclose(outputs.familiarity, expected["familiarity"], atol=1e-5)

    stock = pipeline("text-classification", str(folder), device="cpu")
    for item, scores in zip(inputs, expected["scores"], strict=True):
        given = item if isinstance(item, str) else {"text": item[0], "text_pair": item[1]}
        assert stock([given])[0]["score"] == pytest.approx(max(scores), abs=1e-5)


@pytest.mark.parametrize("folder", sorted(EXPORTS.glob("*/*")), ids=lambda x: x.parent.name)
def test_an_export_gives_the_outputs_of_its_checkpoint(folder):
    expected = json.loads((ROOT / folder.relative_to(EXPORTS) / "expected.json").read_text())
    predictor = load_predictor(folder)
    assert predictor.spec.labels == expected["labels"]
    np.testing.assert_allclose(predictor.scores(expected["inputs"]), expected["scores"], atol=1e-4)


@pytest.mark.parametrize("root", [ROOT, EXPORTS], ids=lambda x: x.name)
def test_every_format_has_fixtures_here(root):
    formats = {folder.name for folder in root.iterdir()}
    assert formats == {f"format-{number + 1}" for number in range(FORMAT_VERSION)}
