import json

import datasets
import torch
from peft import LoraConfig
from transformers import TrainerCallback

from hf_cat.data.labelled import halves
from recipes.tiny import toy_rows

TEXTS = toy_rows(12, seed=2).inputs
NO_CNN = {"filter_sizes": []}  # quicker, where the CNN is beside the point


def dataset(count=48, task="classification", seed=0, pairs=False):
    data = toy_rows(count, task, pairs=pairs, seed=seed)
    texts = zip(("text", "text_pair"), zip(*map(halves, data.inputs), strict=True), strict=False)
    return datasets.Dataset.from_dict({k: list(v) for k, v in texts} | {"label": data.labels})


def weights(model):
    """Without familiarity, which is fitted anew or dropped once training ends."""
    return {k: v.clone() for k, v in model.state_dict().items() if not k.startswith("familiarity.")}


def assert_same_weights(first, second, atol=0.0):
    torch.testing.assert_close(first, second, atol=atol, rtol=0)


class Recorder(TrainerCallback):
    """Keeps the weights at each evaluation, and what a logging integration would be told."""

    def __init__(self):
        self.events, self.logs, self.weights = [], [], []

    def on_train_begin(self, args, state, control, **_):
        self.events.append("begin")

    def on_log(self, args, state, control, logs, **_):
        self.logs.append(json.loads(json.dumps(logs)))

    def on_evaluate(self, args, state, control, model, **_):
        self.events.append("evaluate")
        self.weights.append(weights(model))

    def on_train_end(self, args, state, control, model, **_):
        self.events.append("end")
        self.last = weights(model)


def scripted(scores):
    remaining = iter(scores)
    return lambda _: {"score": next(remaining)}


def lora(**options):
    return LoraConfig(task_type="SEQ_CLS", r=2, target_modules=["query", "value"], **options)


def tokenized(model, rows, **more):
    ids, labels = model.tokenizer(list(rows["text"]))["input_ids"], model.config.labels
    pairs = zip(ids, rows["label"], strict=True)
    return [{"input_ids": x, "labels": labels.index(y), **more} for x, y in pairs]
