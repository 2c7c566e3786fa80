"""Input past a limit, damaged weights and a full disk: one clear error, and nothing lost."""

import errno
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import hf_cat
from hf_cat import CatError
from hf_cat.files.atomic import MANIFEST
from hf_cat.hub.checkpoint import save_checkpoint
from hf_cat.inference.tokenization import tokenize
from hf_cat.training.settings import Settings
from recipes.tiny import toy_rows
from tests.helpers import train


def test_too_many_rows_times_classes_are_refused_before_the_encoder_loads(monkeypatch):
    rows = {
        "text": [f"text {i}" for i in range(10_000)],
        "label": [f"c{i // 2}" for i in range(10_000)],
    }
    with pytest.raises(CatError, match=r"limit of 20,000,000.*HF_CAT_MAX_CELLS=50000000"):
        hf_cat.train(rows, encoder="./none")
    monkeypatch.setenv("HF_CAT_MAX_CELLS", "50000000")
    with pytest.raises(CatError, match="Cannot load the encoder"):
        hf_cat.train(rows, encoder="./none")


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize(
    "text",
    ["good soup " * 50_000, " " * 3000 + "rain " * 50_000, "x" * 9000 + " goal" * 50_000],
    ids=["words", "spaces", "one word"],
)
def test_a_huge_text_is_cut_before_it_is_tokenized_to_the_same_tokens(encoders, family, text):
    model, lengths = hf_cat.BertWithDomainCNN.from_encoder(encoders(family), filter_sizes=[]), []

    def watched(texts, **options):
        lengths.extend(map(len, texts))
        return model.tokenizer(texts, **options)

    [ids], limit = tokenize([text], watched, model.config), model.config.max_tokens
    assert list(ids[:limit]) == model.tokenizer(text[:40_000])["input_ids"][:limit]
    assert max(lengths) < 20_000


def spoil(folder):
    weights = load_file(folder / "model.safetensors")
    next(x for name, x in weights.items() if name.endswith("dense.weight"))[0, 0] = torch.nan
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def test_weights_that_hold_nan_are_refused(cli, trained, encoder, write_rows, tmp_path):
    rows = write_rows(toy_rows(12))
    trained().model.save_pretrained(tmp_path / "model")
    spoil(tmp_path / "model")
    assert "NaN" in cli("predict", tmp_path / "model", rows, "-o", tmp_path / "out.csv", code=2).err
    spoil(Path(shutil.copytree(encoder, tmp_path / "encoder")))
    for flags in (
        ["--encoder", tmp_path / "encoder"],
        ["--encoder", encoder, "--method", "finetune", "--learning-rate", 1e30, "--batch-size", 2],
    ):
        assert "NaN" in cli("train", rows, "-o", tmp_path / "out", *flags, code=2).err
    assert not list(tmp_path.glob("out*"))


def test_a_full_disk_keeps_the_earlier_checkpoints(encoder, tmp_path, monkeypatch):
    settings = Settings("finetune", encoder, epochs=2, checkpoints=str(tmp_path))
    whole, save = train(toy_rows(30), replace(settings, checkpoints=None)).model, torch.save

    def fills_up(value, path, *more):
        if len(list(tmp_path.glob("checkpoint-*"))) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(value, path, *more)

    with monkeypatch.context() as patch, pytest.raises(CatError, match=r"No space left.*resumes"):
        patch.setattr(torch, "save", fills_up)
        train(toy_rows(30), settings)
    assert [path.name for path in tmp_path.glob("checkpoint-*")] == ["checkpoint-2"]
    torch.testing.assert_close(train(toy_rows(30), settings).model.state_dict(), whole.state_dict())


@pytest.mark.parametrize("kind", ["checkpoint", "export"])
def test_opening_a_model_undoes_a_save_that_was_killed(trained, tmp_path, kind):
    def kill_half_way():
        (folder / ".hf_cat-old").mkdir()
        for path in [folder / MANIFEST, folder / "config.json", *folder.glob("model.*")]:
            path.rename(folder / ".hf_cat-old" / path.name)

    folder = tmp_path / "model"
    (hf_cat.export if kind == "export" else save_checkpoint)(trained().model, folder)
    wanted = list(hf_cat.predict(folder, ["soup"]))
    kill_half_way()
    assert list(hf_cat.predict(folder, ["soup"])) == wanted
    kill_half_way()
    fitted = hf_cat.CatClassifier.from_pretrained(folder)
    assert fitted.predict(["soup"])[0] == wanted[0]["prediction"]


def run_into(stdout, *arguments):
    command = [sys.executable, "-m", "hf_cat", *map(str, arguments)]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=buffered)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("flags", [[], ["--json"], ["--help"]])
def test_a_full_disk_under_redirected_output_gets_a_message(write_rows, flags):
    with Path("/dev/full").open("w") as full:
        ended = run_into(full, "inspect", write_rows(toy_rows(6)), *flags)
    [message] = ended.stderr.splitlines()
    assert ended.returncode == 2 and "No space left" in message


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_quiet(write_rows, flags):
    reader, writer = os.pipe()
    os.close(reader)
    ended = run_into(writer, "inspect", write_rows(toy_rows(6)), *flags)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (1, "")
