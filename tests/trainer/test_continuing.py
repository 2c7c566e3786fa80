"""Training a trained model further keeps what it knew."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from hf_cat import CatTrainer
from hf_cat.inference.torch_backend import torch_predictor
from tests.trainer.helpers import (
    assert_same_weights,
    dataset,
    weights,
)


def accuracy(model, rows):
    chosen = torch_predictor(model).scores(list(rows["text"])).argmax(1)
    return np.mean(np.array(model.config.labels)[chosen] == np.array(rows["label"]))


@pytest.mark.parametrize(("mode", "kept"), [("frozen", ["food"]), ("joint", ["food", "sport"])])
def test_absent_classes_keep_their_weights(trained, arguments, mode, kept):
    model, test = deepcopy(trained().model), dataset(60, seed=1)
    before, known = weights(model), accuracy(model, test)
    rows, held = (dataset(45, seed=x).filter(lambda row: row["label"] in kept) for x in (3, 4))
    trainer = CatTrainer(model, arguments(mode), train_dataset=rows, eval_dataset=held)
    with pytest.warns(UserWarning, match="The rows lack .*weather"):
        trainer.train()
    assert accuracy(model, test) >= known - 0.02

    after, absent = weights(model), [label not in kept for label in model.config.labels]
    for name in ("classifier.linear.weight", "classifier.linear.bias"):
        assert_same_weights(after.pop(name)[absent], before.pop(name)[absent])
    assert_same_weights(after, before)
    trainer.evaluate()
    assert "metrics" not in model.config.training_summary  # these rows cannot speak for the model
    trainer.evaluate(test)
    assert model.config.training_summary["metrics"]["accuracy"] == accuracy(model, test)


@pytest.mark.parametrize("mode", ["frozen", "contrastive", "joint"])
def test_a_few_more_rows_do_not_replace_many(trained, arguments, mode):
    model, test = deepcopy(trained().model), dataset(60, seed=1)
    encoder, known = weights(model.encoder), accuracy(model, test)
    CatTrainer(model, arguments(mode, patience=None), train_dataset=dataset(3, seed=3)).train()
    assert accuracy(model, test) >= known - 0.02
    unchanged = all(torch.equal(encoder[name], t) for name, t in weights(model.encoder).items())
    assert unchanged == (mode == "frozen")


def test_new_rows_can_overturn_what_it_knew(trained, arguments):
    swap = {"food": "sport", "sport": "food"}
    rows, test = (
        dataset(count, seed=seed).map(lambda row: {"label": swap.get(row["label"], row["label"])})
        for count, seed in [(150, 3), (60, 1)]
    )
    model = deepcopy(trained().model)
    CatTrainer(model, arguments("frozen"), train_dataset=rows).train()
    assert accuracy(model, test) > 0.85


def test_a_regressor_keeps_its_units(trained, arguments):
    rows = dataset(8, "regression", seed=3)
    model, test = deepcopy(trained("regression").model), dataset(60, "regression", seed=1)
    trainer = CatTrainer(model, arguments("frozen"), train_dataset=rows)
    known = trainer.evaluate(test)["eval_mae"]
    trainer.train()
    assert model.config.target_scale == trained("regression").model.config.target_scale
    assert trainer.evaluate(test)["eval_mae"] < 1.2 * known
