"""What each process of a launch runs for `test_scale_out.py`: ENCODER FOLDER."""

import json
import runpy
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import torch
import transformers
from packaging.version import Version

from hf_cat.features.branches import encode, encode_cached
from hf_cat.features.processes import distributed_map, state
from hf_cat.hub.checkpoint import save_checkpoint
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.training.encoder.callbacks import KeepBest
from hf_cat.training.settings import Settings
from recipes.cells import Cells
from recipes.recipe import ROOT, Recipe
from recipes.run import run
from recipes.tiny import toy_rows
from tests.helpers import train

WAYS = {
    "frozen": {"method": "frozen"},
    "joint": {"method": "joint"},
    "contrastive": {"method": "contrastive"},
    "finetune": {"method": "finetune", "gradual_unfreezing": True},
    "lora": {"method": "lora"},
    "bilstm": {"method": "frozen", "pooling": "bilstm", "use_cnn": False},
}
# Older releases of Trainer load a CPU launch's optimiser onto "cpu:0", which torch refuses.
CAN_RESUME = Version(transformers.__version__) >= Version("5.27")
ROWS = toy_rows(61)
NEW_TEXTS = toy_rows(401, seed=1).inputs  # several batches, and not a multiple of two


def trained(encoder, way, **more):
    settings = Settings(encoder=encoder, word_size=16, epochs=2, **WAYS[way], **more)
    # Joint training keeps its last weights here, since the best may be the frozen start.
    with patch.object(KeepBest, "on_train_end") if way == "joint" else nullcontext():
        return train(ROWS, settings)


def resumed(encoder, folder):
    """Fine-tuning that lost its last epoch, and is run again."""
    trained(encoder, "finetune", checkpoints=str(folder))
    if state().is_main_process:
        shutil.rmtree(max(folder.glob("checkpoint-*")))
    state().wait_for_everyone()
    return trained(encoder, "finetune", checkpoints=str(folder))


def outputs(result):
    predictor = torch_predictor(result.model)
    sequences = result.result.fit.held_out.examples.sequences
    return {
        "features": encode(result.model, sequences),
        "cached": encode_cached(result.model, sequences),
        "scores": torch.tensor(predictor.scores(NEW_TEXTS)),
    }


def main(encoder, folder):
    rank = state().process_index
    results = {way: trained(encoder, way) for way in WAYS}
    if CAN_RESUME:
        results["resumed"] = resumed(encoder, folder / "checkpoints")
    recipe = Recipe.read(ROOT / "beyond_fine_tuning/table3.yaml").as_toy(encoder)
    for methods in (["probe"], ["probe", "bow"]):  # the second resumes, on every process alike
        run(recipe.overridden({"methods": methods}), folder / f"results-{rank}")
    seen = {
        "world_size": state().num_processes,
        "dealt": distributed_map(lambda item: (item, rank), range(5), ""),
        "weights": {way: result.model.cpu().state_dict() for way, result in results.items()},
        "cells": list(Cells(folder / f"results-{rank}" / recipe.results)),
    }
    results["frozen"].model.to(state().device)
    torch.save(seen | outputs(results["frozen"]), folder / f"process-{rank}.pt")

    # As `accelerate launch -m hf_cat predict` would, without the cost of another launch.
    save_checkpoint(results["frozen"].model, folder / "model")
    texts = folder / f"texts-{rank}.jsonl"
    texts.write_text("".join(json.dumps({"text": text}) + "\n" for text in NEW_TEXTS))
    sys.argv[1:] = ["predict", str(folder / "model"), str(texts)]
    runpy.run_module("hf_cat", run_name="__main__")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
