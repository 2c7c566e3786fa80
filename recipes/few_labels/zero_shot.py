"""Measure the peers that need no labels. SetFit needs recipes/benchmark/requirements.txt."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from recipes.benchmark import peers
from recipes.benchmark.contenders import ENCODER
from recipes.cells import RESULTS, Cells, stopwatch
from recipes.few_labels.rows import DATA_SETS, nli_rows, pool_of

NLI_MODEL = "facebook/bart-large-mnli"
MAX_SETFIT_STEPS = 200

Classify = Callable[[list[str]], list[str]]


def setfit(names: list[str]) -> Classify:
    """SetFit's zero-shot learner: eight templated sentences a name, and at most 200 steps."""
    from setfit import SetFitModel, Trainer, TrainingArguments, get_templated_dataset

    rows = get_templated_dataset(candidate_labels=names, sample_size=8)
    model = SetFitModel.from_pretrained(ENCODER)
    with TemporaryDirectory() as scratch:
        args = TrainingArguments(scratch, seed=1, save_strategy="no", report_to="none")
        steps = math.ceil(peers.every_pair(list(rows["label"])) / args.embedding_batch_size)
        args.max_steps = min(steps, MAX_SETFIT_STEPS)
        Trainer(model=model, args=args, train_dataset=rows).train()
    return lambda texts: [names[i] for i in model.predict(texts).tolist()]


def nli(names: list[str]) -> Classify:
    """The stock zero-shot pipeline, with the same token limit and CPU kernels as hf_cat."""
    from transformers import pipeline

    from hf_cat.features.arithmetic import fast_linear_layers

    model = pipeline("zero-shot-classification", NLI_MODEL, batch_size=2 * len(names))
    model.tokenizer.model_max_length = peers.MAX_LENGTH

    def classify(texts: list[str]) -> list[str]:
        by_length = sorted(texts, key=len)
        with fast_linear_layers(model.device):
            answers = dict(zip(by_length, model(by_length, names), strict=True))
        return [answers[text]["labels"][0] for text in texts]

    return classify


PEERS = {"setfit": setfit, "nli": nli}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="+", choices=PEERS)
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    parser.add_argument("--results", type=Path, default=RESULTS)
    asked = parser.parse_args(arguments)
    torch.set_num_threads(1)
    for peer in asked.peers:
        cells = Cells(asked.results / "few_labels" / f"{peer}.jsonl")
        for data in asked.data:
            pool = pool_of(data)
            if {"data": data} in cells or (peer == "nli" and not nli_rows(pool)):
                continue
            rows = slice(nli_rows(pool) if peer == "nli" else None)
            classify = PEERS[peer]([name.replace("_", " ") for name in pool.classes])
            with stopwatch() as predict:
                answers = classify(pool.test_texts[rows])
            right = np.array(answers) == [x.replace("_", " ") for x in pool.test_labels[rows]]
            cells.add({"data": data}, accuracy=right.mean(), test_rows=len(right), predict=predict)
            print(f"{peer} {data}: {right.mean():.3f}", flush=True)


if __name__ == "__main__":
    main()
