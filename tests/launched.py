"""What each process of a launch runs for `test_scale_out.py`: ENCODER FOLDER."""

import sys
from pathlib import Path

import torch

from hf_cat.training.inference import Predictor, encode
from hf_cat.training.processes import share, state
from hf_cat.training.settings import Settings
from hf_cat.training.train import train
from recipes.cells import Cells
from recipes.recipe import ROOT, Recipe
from recipes.run import run
from recipes.tiny import toy_rows

# Fine-tuning keeps weights from after some steps, where joint training may keep its frozen start.
WAYS = {
    "frozen": {"method": "frozen"},
    "joint": {"method": "joint"},
    "contrastive": {"method": "contrastive"},
    "finetune": {"method": "finetune", "gradual_unfreezing": True},
    "lora": {"method": "lora"},
    "bilstm": {"method": "frozen", "pooling": "bilstm", "use_cnn": False},
}
ROWS = toy_rows(61)
NEW_TEXTS = toy_rows(401, seed=1).inputs  # several batches, and not a multiple of two


def trained(encoder, way):
    return train(ROWS, Settings(encoder=encoder, word_size=16, epochs=2, **WAYS[way]))


def outputs(result):
    predictor = Predictor(result.model)
    return {
        "features": encode(result.model, result.run.train.sequences),
        "cached": result.run.encoded(result.run.train),
        "scores": torch.tensor(predictor.scores(NEW_TEXTS)),
    }


def main(encoder, folder):
    rank = state().process_index
    results = {way: trained(encoder, way) for way in WAYS}
    recipe = Recipe.read(ROOT / "beyond_fine_tuning/table3.yaml").as_toy(encoder)
    for methods in (["probe"], ["probe", "bow"]):  # the second resumes, on every process alike
        run(recipe.overridden({"methods": methods}), folder / f"results-{rank}")
    seen = {
        "world_size": state().num_processes,
        "dealt": share(lambda item: (item, rank), range(5), ""),
        "weights": {way: result.model.cpu().state_dict() for way, result in results.items()},
        "cells": list(Cells(folder / f"results-{rank}" / recipe.results)),
    }
    results["frozen"].model.to(state().device)
    torch.save(seen | outputs(results["frozen"]), folder / f"process-{rank}.pt")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
