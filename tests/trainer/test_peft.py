"""A model that PEFT has wrapped."""

import numpy as np
import pytest
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModel

from hf_cat import CatError, CatTrainer
from hf_cat.estimation.wording import HEADLINE
from tests.trainer.helpers import (
    NO_CNN,
    dataset,
    lora,
)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_lora_on_the_whole_model_survives_saving_and_merging(
    new_model, arguments, tmp_path, monkeypatch, task
):
    # Keep all of the change, since the frozen start may be better.
    monkeypatch.setattr("hf_cat.training.methods.average_with_start", lambda *_: 1)
    rows, test = dataset(60, task), dataset(30, task, seed=1)
    options = {"problem_type": task} if task == "regression" else {}
    model = get_peft_model(new_model(rows, **options), lora(modules_to_save=["cnn"]))
    trainer = CatTrainer(
        model, arguments(learning_rate=1e-2), train_dataset=rows, eval_dataset=test
    )
    trainer.train()
    assert trainer.evaluate()[f"eval_{HEADLINE[task]}"] > 0.85
    assert task != "regression" or trainer.evaluate()["eval_mae"] < 100
    assert all(p.any() for name, p in model.named_parameters() if "lora_B" in name)
    expected = trainer.predict(test).predictions
    trainer.save_model(tmp_path / "adapter")

    reloaded = PeftModel.from_pretrained(new_model(rows, **options), tmp_path / "adapter")
    batch = reloaded.tokenizer(list(test["text"]), padding=True, return_tensors="pt")
    np.testing.assert_allclose(reloaded(**batch).logits.detach(), expected, atol=1e-4, rtol=1e-5)
    reloaded.merge_and_unload().save_pretrained(tmp_path / "merged")
    merged = AutoModel.from_pretrained(tmp_path / "merged")
    np.testing.assert_allclose(merged(**batch).logits.detach(), expected, atol=1e-4, rtol=1e-5)


def test_an_adapter_that_would_lose_the_cnn_is_refused(new_model, arguments):
    wrapped = get_peft_model(new_model(), LoraConfig(modules_to_save=["classifier"]))  # no task
    trainer = CatTrainer(wrapped, arguments(), train_dataset=dataset())
    with pytest.raises(CatError, match=r"modules_to_save=.*cnn"):
        trainer.train()


def test_the_contrastive_method_trains_the_adapter_alone(new_model, arguments):
    model = get_peft_model(new_model(**NO_CNN), lora())
    trainable = {name for name, p in model.named_parameters() if p.requires_grad}
    CatTrainer(model, arguments("contrastive"), train_dataset=dataset(12)).train()
    assert all(p.any() for name, p in model.named_parameters() if "lora_B" in name)
    assert {name for name, p in model.named_parameters() if p.requires_grad} == trainable
