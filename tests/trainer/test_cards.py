"""A `CatTrainer`'s cards say what is true of the weights beside them."""

from huggingface_hub import ModelCard
from peft import get_peft_model

from hf_cat import CatTrainer
from tests.trainer.helpers import (
    NO_CNN,
    dataset,
    lora,
)


def card(folder):
    return (folder / "README.md").read_text("utf-8")


def test_a_card_follows_evaluation_and_further_training(new_model, arguments, tmp_path):
    trainer = CatTrainer(new_model(**NO_CNN), arguments("frozen"), train_dataset=dataset())
    folder = tmp_path / "run"
    trainer.train()
    trainer.evaluate(dataset())  # the training rows, which prove nothing
    trainer.create_model_card(license="mit", tags="menus", model_name="Topics")
    assert "Measured out of fold on the training rows (48 rows)" in card(folder)
    assert "| food | 16 |" in card(folder)

    score = trainer.evaluate(dataset(21, seed=1))["eval_accuracy"]
    trainer.save_model()
    assert "Measured on the evaluation rows (21 rows)" in card(folder)
    assert f"{score:.4f}" in card(folder)

    trainer.train()
    trainer.save_model()
    assert "No score is recorded" in card(folder)
    assert "| started from | a trained model" in card(folder)
    data = ModelCard(card(folder)).data
    assert (data.license, "menus" in data.tags, "# Topics" in card(folder)) == ("mit", True, True)


def test_an_adapters_card_has_its_scores_and_owns_up_to_chosen_rows(new_model, arguments, tmp_path):
    model = get_peft_model(new_model(**NO_CNN), lora())
    trainer = CatTrainer(model, arguments(), None, dataset(18), dataset(9, seed=1))
    trainer.train()
    trainer.save_model(tmp_path / "adapter")
    assert "Measured on validation rows" in card(tmp_path / "adapter")
    trainer.evaluate()
    trainer.save_model(tmp_path / "adapter")
    assert "which also chose the epoch (9 rows)" in card(tmp_path / "adapter")
    assert ModelCard(card(tmp_path / "adapter")).data.library_name == "peft"
