"""Real launches of two processes on the CPU, which talk over the loopback interface."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import torch
from accelerate.commands.config.config_args import load_config_from_file

from hf_cat.estimation.scored import score
from hf_cat.features import processes
from hf_cat.hub.loading import load_predictor
from recipes.recipe import ROOT
from recipes.tiny import toy_rows
from tests import launched

CONFIGS = ROOT / "accelerate_configs"
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
ROUNDING = 2e-2 if processes.has_bf16() else 1e-5


def launch(config, *commands):
    """Run one launcher for each command, all at once, and give each one's stdout."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    start = [sys.executable, "-m", "accelerate.commands.launch", "--main_process_port", port]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": LOOPBACK, "CUDA_VISIBLE_DEVICES": ""}
    launchers = [
        subprocess.Popen(
            list(map(str, [*start, "--config_file", CONFIGS / config, *command])),
            cwd=ROOT.parent,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for command in commands
    ]
    try:
        streams = [launcher.communicate(timeout=500) for launcher in launchers]
    finally:
        for launcher in launchers:
            with suppress(ProcessLookupError):
                launcher.send_signal(signal.SIGTERM)  # which it passes on to its processes
    assert not any(one.returncode for one in launchers), "\n".join(err for _, err in streams)
    return [out for out, _ in streams]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("launch")


@pytest.fixture(scope="module")
def printed(encoder, folder):
    return launch("two_cpus.yaml", ["-m", "tests.launched", encoder, folder])[0]


@pytest.fixture(scope="module")
def two(folder, printed):
    return [torch.load(folder / f"process-{rank}.pt") for rank in (0, 1)]


def test_two_processes_share_the_work(two):
    for seen in two:
        assert seen["world_size"] == 2
        assert seen["dealt"] == [(0, 0), (1, 1), (2, 0), (3, 1), (4, 0)]


@pytest.mark.parametrize("way", launched.WAYS)
def test_both_end_with_the_same_weights(two, way):
    first, second = (seen["weights"][way] for seen in two)
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize("way", ["joint", "contrastive", "finetune", "lora"])
def test_those_weights_were_trained(two, way):
    name = "encoder.encoder.layer.1.output.dense.weight"
    assert not torch.equal(two[1]["weights"][way][name], two[1]["weights"]["frozen"][name])


@pytest.mark.skipif(processes.has_accelerator(), reason="the reference would not be a CPU's")
def test_features_and_predictions_are_those_of_one_process(two, encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_CAT_CACHE", str(tmp_path))  # not the vectors that the launch cached
    alone = launched.outputs(launched.trained(encoder, "frozen"))
    for seen in two:
        torch.testing.assert_close({name: seen[name] for name in alone}, alone, rtol=0, atol=1e-4)


def test_only_the_main_process_saves_a_recipes_cells(two):
    saved = [(cell["settings"]["method"], cell["processes"]) for cell in two[0]["cells"]]
    assert saved == [("probe", 2), ("bow", 2)]
    assert two[1]["cells"] == []


def test_trains_on_two_machines_of_which_the_first_writes(encoder, write_rows, tmp_path):
    train = ["-m", "hf_cat", "train", write_rows(toy_rows(61)), "--encoder", encoder, "--json"]
    train += ["--method", "joint", "--epochs", 1]
    # Each machine has a disk of its own.
    first, second = launch(
        "several_machines.yaml",
        *(["--machine_rank", rank, *train, "--output", tmp_path / str(rank)] for rank in (0, 1)),
    )
    assert json.loads(first)["method"] == "joint"
    assert second == ""
    assert not (tmp_path / "1").exists()
    assert score(load_predictor(tmp_path / "0"), toy_rows(60, seed=1)).metrics["accuracy"] > 0.85


def test_predict_prints_each_row_once_as_one_process_would(folder, printed):
    rows = list(map(json.loads, printed.splitlines()))
    alone = load_predictor(folder / "model").scores(launched.NEW_TEXTS)
    assert [row["text"] for row in rows] == launched.NEW_TEXTS
    np.testing.assert_allclose([row["score"] for row in rows], alone.max(1), atol=ROUNDING)


@pytest.mark.skipif(not launched.CAN_RESUME, reason="this transformers cannot resume CPU launches")
def test_a_resumed_launch_ends_as_an_unbroken_one(two):
    for seen in two:
        torch.testing.assert_close(seen["weights"]["resumed"], seen["weights"]["finetune"])


@pytest.mark.parametrize("path", sorted(CONFIGS.iterdir()), ids=lambda path: path.name)
def test_accelerate_reads_every_config(path):
    several = load_config_from_file(str(path)).num_processes > 1
    assert several == path.name.startswith(("two", "several"))


def test_a_launch_for_the_cpu_leaves_a_gpu_alone(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.delenv("ACCELERATE_USE_CPU", raising=False)
    assert processes.has_accelerator()
    monkeypatch.setenv("ACCELERATE_USE_CPU", "True")
    assert not processes.has_accelerator()


def test_several_processes_refuse_standard_input(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert "Give a file" in cli("train", "-", "--output", tmp_path / "model", code=2).err
