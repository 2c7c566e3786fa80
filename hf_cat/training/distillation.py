"""Teach a lone CNN a model's soft answers (Hinton et al., 2015), and put it before that model."""

import math
import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hf_cat.compute.branches import convolve, encode, encode_cached, model_outputs
from hf_cat.compute.limits import check_size
from hf_cat.compute.processes import from_main
from hf_cat.compute.sequences import to_tokens
from hf_cat.data.labelled import Input, halves
from hf_cat.data.twins import twin_groups
from hf_cat.errors import CatError
from hf_cat.inference.scores import confidence_of, decide, to_scores
from hf_cat.inference.tokenization import tokenize
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.model.head import compare, row_losses
from hf_cat.model.vocabulary import Vocabulary
from hf_cat.progress import track
from hf_cat.training.adam import similar_length_batches
from hf_cat.training.checks import MAX_TRAINING_CELLS
from hf_cat.training.examples import Examples
from hf_cat.training.familiarity import from_validation
from hf_cat.training.unlabelled.pool import sample

MIN_TEXTS, MAX_TEXTS = 50, 100_000
MAX_CACHED_TEXTS = 20_000  # more would push everything else out of the cache
HELD_BACK, MAX_HELD_BACK = 0.1, 2000
SHAPE: dict[str, Any] = {"filter_sizes": [1, 2, 3], "num_filters": 128, "word_size": 128}
EPOCHS, MIN_STEPS, MAX_STEPS, BATCH_SIZE, LEARNING_RATE = 6, 300, 4000, 50, 3e-3
EMBEDDING_WEIGHT = 3.0  # of matching the teacher's last layer, beside its answers
TIMED_TEXTS = 128
CHUNK = 2048


@dataclass(frozen=True)
class Distilled:
    model: BertWithDomainCNN = field(repr=False)
    rows: int  # trained on
    held_back: int
    agreement: float  # with the teacher, on those. For numbers, the correlation
    speedup: float
    encoder_share: float  # of those rows, that a cascade's encoder reads


def check_distillable(teacher: BertWithDomainCNN, cascade: bool) -> None:
    if teacher.encoder is None or teacher.cascade is not None:
        raise CatError("This model is a CNN or a cascade already. Give the one with the encoder.")
    if cascade and teacher.config.task == "regression":
        raise CatError("A cascade needs a confidence, and this model predicts a number.")


def distill(
    teacher: BertWithDomainCNN,
    inputs: Sequence[Input],
    *,
    max_loss: float | None,
    seed: int,
    cache: bool,
) -> Distilled:
    """With `max_loss`, the result is a cascade that is expected to lose that much accuracy."""
    texts, config = sample([x for x in inputs if all(halves(x))], MAX_TEXTS), teacher.config
    torch_predictor(teacher).check(texts)
    check_size(len(texts), config.num_labels, MAX_TRAINING_CELLS)
    groups = np.unique(twin_groups(texts), return_inverse=True)[1] if texts else np.zeros(1, int)
    if groups.max() + 1 < MIN_TEXTS:
        raise CatError(
            f"Distilling needs at least {MIN_TEXTS} different texts, and thousands help."
        )
    is_held = groups < min(HELD_BACK * (groups.max() + 1), MAX_HELD_BACK)
    kept, held = ([x for x, y in zip(texts, is_held, strict=True) if y == side] for side in (0, 1))

    (train, embeddings), (validation, _) = (
        _answered(teacher, part, cache and len(texts) <= MAX_CACHED_TEXTS) for part in (kept, held)
    )
    with seeded(seed):
        student = _new_student(teacher, kept)
        _train(student, train, embeddings)
    student.set_abstention(from_validation(student, train, validation))

    wanted = validation.in_label_units(validation.targets)[validation.of_row].double().numpy()
    logits = model_outputs(student, validation.sequences, validation.inputs)[0][validation.of_row]
    found, model, is_unsure = to_scores(logits, config.task), student, np.zeros(len(held), bool)
    if max_loss is not None:
        threshold, is_unsure = _threshold(wanted, found, max_loss, teacher)
        model, found = (
            _cascade(teacher, student, threshold),
            np.where(is_unsure[:, None], wanted, found),
        )
    speedup = _seconds(teacher, held) / _seconds(model, held)
    agreement = _agreement(wanted, found, teacher)
    distilled = Distilled(model, len(kept), len(held), agreement, speedup, float(is_unsure.mean()))
    # The teacher's scores are not this model's.
    facts = ("rows", "class_counts", "dataset", "license")
    summary = {name: x for name, x in config.training_summary.items() if name in facts}
    model.config.training_summary = summary | {
        "method": config.training_summary.get("method", "auto") if max_loss is not None else "cnn",
        "distilled": {name: x for name, x in vars(distilled).items() if name != "model"},
    }
    return distilled


@torch.no_grad()
def _answered(
    teacher: BertWithDomainCNN, texts: list[Input], cache: bool
) -> tuple[Examples, Tensor]:
    """Examples whose targets are the teacher's scores, and its last layer for each."""
    config, scores, last_layers = teacher.config, [], []
    ids = tokenize(texts, teacher.tokenizer, config)
    examples = Examples.of(ids, np.zeros((len(ids), 1)), config)
    for rows in torch.arange(len(examples)).split(CHUNK):
        used, inputs = examples.inputs[rows].unique(return_inverse=True)
        sequences = [examples.sequences[i] for i in used.tolist()]
        encoded = (encode_cached if cache else encode)(teacher, sequences)[inputs]
        convolved = None if teacher.cnn is None else convolve(teacher, sequences)[inputs]
        logits = teacher.score(teacher.join(encoded, convolved).to(teacher.device))[0]
        scores.append(to_scores(logits.cpu(), config.task))
        last_layers.append(compare(encoded[:, :, -1], config))
    truth = np.concatenate(scores)[examples.of_row.numpy()]
    return Examples.of(ids, truth, config), torch.cat(last_layers)


def _new_student(teacher: BertWithDomainCNN, texts: list[Input]) -> BertWithDomainCNN:
    vocabulary = Vocabulary(
        teacher.tokenizer, [x for item in texts for x in halves(item)], "encoder"
    )
    config = deepcopy(teacher.config)
    config.encoder_config, config.encoder_code, config.projection = None, [], []
    config.update(SHAPE | vocabulary.config_fields())
    config.update({"alpha": 1.0, "dropout": 0.2, "adapter_size": 0, "pooling": "mean"})
    config.update({"familiarity": {}, "min_confidence": 0.0, "training_summary": {}})
    student = BertWithDomainCNN(config)
    assert student.cnn is not None
    vocabulary.fill(student.cnn, teacher.encoder.get_input_embeddings().weight.float().cpu())
    student.tokenizer = teacher.tokenizer
    return student.to(teacher.device)


def _train(student: BertWithDomainCNN, examples: Examples, embeddings: Tensor) -> None:
    assert student.cnn is not None
    config, device, lengths = student.config, student.device, examples.lengths
    embeddings = (embeddings - embeddings.mean(0)) / embeddings.std(0).clamp(min=1e-6)
    projection = nn.Linear(len(student.classifier.mean), embeddings.shape[1], device=device)
    batches = math.ceil(len(examples) / BATCH_SIZE)
    epochs = min(max(EPOCHS, math.ceil(MIN_STEPS / batches)), math.ceil(MAX_STEPS / batches))
    optimizer = torch.optim.Adam([*student.parameters(), *projection.parameters()], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, epochs * batches, pct_start=0.1, cycle_momentum=False
    )
    student.train()
    steps = (batch for _ in range(epochs) for batch in similar_length_batches(lengths, BATCH_SIZE))
    for batch in track(steps, "Training the CNN", epochs * batches):
        tokens = to_tokens(examples.sequences_of(batch), student)
        vectors = student.cnn(tokens.ids, tokens.mask).unflatten(0, (-1, config.sides))
        features = student.classifier.dropout(compare(vectors, config))
        logits, targets = student.classifier.linear(features), examples.targets[batch].to(device)
        # As a sum over labels, or a few labels among many would count for nothing.
        loss = row_losses(logits, targets, config.task).mean() * (
            config.num_labels if config.task == "multi_label" else 1
        )
        loss += EMBEDDING_WEIGHT * functional.mse_loss(
            projection(features), embeddings[batch].to(device)
        )
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    student.eval().load_state_dict(from_main({k: v.cpu() for k, v in student.state_dict().items()}))


def _threshold(
    wanted: np.ndarray, found: np.ndarray, max_loss: float, teacher: BertWithDomainCNN
) -> tuple[float, np.ndarray]:
    """The lowest that loses no more than this, and the rows below it.

    No label is needed: the teacher's calibrated scores say how likely each answer is to be right.
    """
    task, thresholds = teacher.config.task, teacher.config.thresholds
    given, sure = decide(found, task, thresholds), confidence_of(found, task, thresholds)
    chances = (
        wanted[given] if task == "classification" else np.where(given, wanted, 1 - wanted).prod(1)
    )
    order = np.argsort(-sure, kind="stable")
    losses = (confidence_of(wanted, task, thresholds) - chances).clip(min=0)[order].cumsum()
    answered = int((losses <= max_loss * len(sure)).sum())
    # Midway between two rows, so that rounding moves neither across.
    threshold = float(np.r_[1.0, sure[order], 0.0][answered : answered + 2].mean())
    return threshold, sure < threshold


def _cascade(
    teacher: BertWithDomainCNN, student: BertWithDomainCNN, threshold: float
) -> BertWithDomainCNN:
    model = deepcopy(teacher)
    model.set_abstention(None)
    model.cascade, model.config.cascade_threshold = student, threshold
    model.config.cascade = student.config.to_diff_dict()
    return model.eval()


def _agreement(wanted: np.ndarray, found: np.ndarray, teacher: BertWithDomainCNN) -> float:
    task, thresholds = teacher.config.task, teacher.config.thresholds
    if task == "regression":
        return float(np.nan_to_num(np.corrcoef(wanted[:, 0], found[:, 0])[0, 1]))
    return float(
        (decide(wanted, task, thresholds) == decide(found, task, thresholds)).all(1).mean()
    )


def _seconds(model: BertWithDomainCNN, texts: list[Input]) -> float:
    predictor = torch_predictor(model)
    predictor.scores(texts[:4])  # the first pass is slower
    started = time.perf_counter()
    predictor.scores(texts[:TIMED_TEXTS])
    return time.perf_counter() - started
