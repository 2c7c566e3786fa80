"""The forms of data that `CatTrainer` takes."""

import datasets
import numpy as np
import pytest
import torch
from transformers import AutoModel, TrainingArguments, pipeline

from hf_cat import CatClassifier, CatError, CatTrainer
from recipes.tiny import TOPICS
from tests.trainer.helpers import (
    NO_CNN,
    assert_same_weights,
    dataset,
    tokenized,
    weights,
)


@pytest.mark.parametrize("form", ["tokenized", "right", "left", "list of tensors"])
def test_a_tokenized_data_set_gives_the_same_model(new_model, arguments, form):
    raw = CatTrainer(new_model(**NO_CNN), arguments("frozen"), train_dataset=dataset())
    raw.train()
    model = new_model(**NO_CNN)
    padding = {"padding": True, "padding_side": form} if form in ("left", "right") else {}
    rows = dataset().class_encode_column("label")
    rows = rows.map(lambda batch: model.tokenizer(batch["text"], **padding), batched=True)
    if form == "list of tensors":
        rows = list(rows.remove_columns("text").with_format("torch"))
    trainer = CatTrainer(model, arguments("frozen"), train_dataset=rows)
    trainer.train()
    assert_same_weights(weights(model), weights(raw.model))
    assert trainer.evaluate(rows)["eval_accuracy"] > 0.9


def test_a_class_label_keeps_its_names_and_order(new_model, arguments, tmp_path):
    names = ["weather", "food", "sport"]
    rows = dataset().map(lambda row: {"id": names.index(row["label"])}, remove_columns="label")
    rows = rows.rename_column("id", "label").cast_column("label", datasets.ClassLabel(names=names))
    for labels, order in [(rows["label"], names), (TOPICS, sorted(names))]:
        trainer = CatTrainer(
            new_model(labels=labels, **NO_CNN), arguments("frozen"), train_dataset=rows
        )
        trainer.train()
        trainer.save_model(tmp_path / "saved")
        assert CatClassifier.from_pretrained(tmp_path / "saved").classes_.tolist() == order
        classify = pipeline("text-classification", str(tmp_path / "saved"))
        assert [
            answer["label"] for answer in classify(["a storm rain", "the pizza soup"])
        ] == names[:2]


def test_texts_may_have_their_labels_under_the_usual_name(new_model, arguments):
    rows = dataset().rename_column("label", "labels")
    trainer = CatTrainer(new_model(**NO_CNN), arguments("frozen"), train_dataset=rows)
    assert trainer.train().metrics["held_out_accuracy"] > 0.7


def test_mistakes_get_a_clear_error(new_model, arguments, encoder, tmp_path):
    with pytest.raises(CatError, match="CatTrainingArguments"):
        CatTrainer(new_model(), TrainingArguments(str(tmp_path), use_cpu=True))
    with pytest.raises(CatError, match="Unknown mode"):
        arguments("thawed")
    with pytest.raises(CatError, match="from_encoder"):
        CatTrainer(AutoModel.from_pretrained(encoder), arguments())
    with pytest.raises(CatError, match="needs a train_dataset"):
        CatTrainer(new_model(), arguments()).train()
    with pytest.raises(CatError, match="no label 'weather'"):
        CatTrainer(new_model(labels=["food", "sport"]), arguments(), train_dataset=dataset())
    odd = dataset().map(lambda _: {"label": "odd"})
    for held in (odd, {"odd": odd}):
        with pytest.raises(CatError, match="no label 'odd'"):
            CatTrainer(new_model(), arguments(), train_dataset=dataset(), eval_dataset=held)
    with pytest.raises(CatError, match="needs the columns text"):
        CatTrainer(new_model(), arguments(), train_dataset=dataset(pairs=True))
    with pytest.raises(CatError, match="no 'label' column"):
        CatTrainer(
            new_model(), arguments(), train_dataset=dataset().remove_columns("label")
        ).train()


def test_tokenized_training_rows_do_not_score_the_card(new_model, arguments):
    rows = dataset(12).map(lambda row: {"text": row["text"] + " e-mail"})
    model = new_model(**NO_CNN)
    trainer = CatTrainer(model, arguments("frozen"), train_dataset=rows)
    trainer.train()
    trainer.evaluate(tokenized(model, rows))
    assert "evaluation rows" not in model.config.training_summary["scored"]


def test_a_dataset_dict_gives_its_train_and_validation_splits(new_model, arguments):
    splits = datasets.DatasetDict(train=dataset(12), validation=dataset(6), test=dataset(3))
    trainer = CatTrainer(new_model(**NO_CNN), arguments("frozen"), None, splits)
    assert (len(trainer.train_dataset), len(trainer.eval_dataset)) == (12, 6)
    del splits["validation"]
    assert CatTrainer(trainer.model, arguments(), train_dataset=splits).eval_dataset is None
    with pytest.raises(CatError, match=r"no 'train' split\. Pass one of these: test"):
        CatTrainer(trainer.model, arguments(), train_dataset={"test": splits["test"]})


def test_soft_labels_are_learnt_as_they_are(new_model, arguments):
    task = {"num_labels": 3, "problem_type": "multi_label_classification"}
    model = new_model(labels=None, **task, **NO_CNN)
    ids = model.tokenizer(list(dataset()["text"]))["input_ids"]
    soft = [[0.45 if x == label else 0.05 for x in TOPICS] for label in dataset()["label"]]
    rows = datasets.Dataset.from_dict({"input_ids": ids, "labels": soft})
    trainer = CatTrainer(model, arguments("frozen"), train_dataset=rows)
    with pytest.warns(UserWarning, match="Soft labels"):
        trainer.train()
    scores = torch.tensor(trainer.predict(rows).predictions).sigmoid()
    assert np.abs(scores.numpy() - soft).mean() < 0.08


class Stream(torch.utils.data.IterableDataset):
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)

    def __len__(self):
        return len(self.rows)


@pytest.mark.parametrize("form", ["several", "training rows", "stream", "unlabelled"])
def test_an_eval_dataset_that_cannot_validate_leaves_every_row_to_train(new_model, arguments, form):
    model, rows, held = new_model(**NO_CNN), dataset(17), dataset(6, seed=1)
    evaluation = {
        "several": {"a": held, "b": held},
        "training rows": rows,
        "stream": Stream(tokenized(model, held)),
        "unlabelled": held.remove_columns("label"),
    }[form]
    trainer = CatTrainer(model, arguments(num_train_epochs=1), None, rows, evaluation)
    assert trainer.train().global_step == 2  # the last row has a batch of its own


@pytest.mark.parametrize(
    ("task", "count"), [("classification", 2), ("regression", 2), ("regression", 3)]
)
def test_two_or_three_rows_train(new_model, arguments, task, count):
    rows = dataset(count, task)
    model = new_model(rows, **NO_CNN, **{"problem_type": task} if task == "regression" else {})
    assert CatTrainer(model, arguments(), train_dataset=rows).train().global_step == 2


def test_the_pipelines_notes_are_warnings(new_model, arguments):
    model = new_model(max_tokens=5, **NO_CNN)
    with pytest.warns(UserWarning, match="rows exceed 5 tokens"):
        CatTrainer(model, arguments("frozen"), train_dataset=dataset()).train()
