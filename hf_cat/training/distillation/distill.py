"""Teach a lone CNN a model's soft answers (Hinton et al., 2015), and put it before that model."""

import logging
import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from hf_cat.data.corpus import in_stable_order
from hf_cat.data.labelled import Input, check_size
from hf_cat.data.near_duplicates import near_duplicate_groups
from hf_cat.data.splitting import Splitter
from hf_cat.errors import CatError
from hf_cat.estimation.thresholds import mean_loss_bound, precision_bound
from hf_cat.features.branches import convolve, encode, encode_cached, model_outputs
from hf_cat.inference.abstaining import is_text
from hf_cat.inference.scores import confidence_of, decide, to_scores
from hf_cat.inference.tokenization import tokenize
from hf_cat.inference.torch_backend import torch_predictor
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.building import seeded
from hf_cat.model.configuration import FORMAT_VERSION
from hf_cat.model.head import compare
from hf_cat.training.checks import MAX_TRAINING_CELLS
from hf_cat.training.distillation.student import train_student
from hf_cat.training.examples import Examples
from hf_cat.training.familiarity import from_validation
from hf_cat.training.redaction.redactor import Redactor
from hf_cat.training.settings import Settings

MIN_TEXTS, MAX_TEXTS = 50, 100_000
MAX_CACHED_TEXTS = 20_000  # more would push everything else out of the cache
HELD_BACK, MAX_HELD_BACK = 0.1, 2000
TIMED_TEXTS = 128
CHUNK = 2048
MAX_CALIBRATION_ERROR = 0.1  # of a teacher whose scores are taken at their word
INHERITED = (
    *("rows", "class_counts", "dataset", "license", "data_fingerprint", "training_date"),
    *("random_row_marks", "split_classes"),
)
logger = logging.getLogger(__name__)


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
    settings: Settings,
) -> Distilled:
    """With `max_loss`, the result is a cascade that loses at most that accuracy, 9 times in 10."""
    texts, config = in_stable_order(list(filter(is_text, inputs)), MAX_TEXTS), teacher.config
    torch_predictor(teacher).check(texts)
    check_size(len(texts), config.num_labels, MAX_TRAINING_CELLS)
    if settings.redact:
        texts = in_stable_order(Redactor(texts, teacher.tokenizer)(texts), MAX_TEXTS)
    groups = near_duplicate_groups(texts)
    is_held = _held_back(groups, settings.seed)
    kept, held = ([x for x, y in zip(texts, is_held, strict=True) if y == side] for side in (0, 1))

    cache = settings.cache and len(texts) <= MAX_CACHED_TEXTS
    (train, embeddings), (validation, _) = (_answered(teacher, x, cache) for x in (kept, held))
    train.groups[train.of_row] = torch.from_numpy(groups[~is_held])
    with seeded(settings.seed):
        student = train_student(teacher, kept, train, embeddings)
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
    if config.min_confidence:
        logger.warning("The teacher's --target-precision does not carry over to the new model.")
    model.config.format_version = FORMAT_VERSION
    # The teacher's scores are not this model's.
    summary = {name: x for name, x in config.training_summary.items() if name in INHERITED}
    model.config.training_summary = summary | {
        "method": config.training_summary.get("method", "auto") if max_loss is not None else "cnn",
        "distilled": {name: x for name, x in vars(distilled).items() if name != "model"},
    }
    return distilled


def _held_back(groups: np.ndarray, seed: int) -> np.ndarray:
    """No large group of near-duplicates: that is traffic which the CNN must learn."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    budget = min(HELD_BACK * len(groups), MAX_HELD_BACK)
    is_held = (sizes <= max(1, budget / 10))[group]
    if is_held.sum() < MIN_TEXTS:
        raise CatError(f"Distilling needs at least {MIN_TEXTS} different texts. Thousands help.")
    splitter = Splitter(groups[is_held], np.ones((is_held.sum(), 1)), "classification")
    is_held[is_held] = splitter.hold_out(min(budget / is_held.sum(), 0.5), seed)
    return is_held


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


def _threshold(
    wanted: np.ndarray, found: np.ndarray, max_loss: float, teacher: BertWithDomainCNN
) -> tuple[float, np.ndarray]:
    """The lowest whose loss is bounded by this, and the rows below it."""
    task, thresholds = teacher.config.task, teacher.config.thresholds
    given, sure = decide(found, task, thresholds), confidence_of(found, task, thresholds)
    order = np.argsort(-sure, kind="stable")
    if teacher.config.training_summary.get("metrics", {}).get("ece", 1) <= MAX_CALIBRATION_ERROR:
        # No label is needed: the teacher's scores say how likely each answer is to be right.
        chances = np.where(given, wanted, 1 - wanted).prod(1)
        chances = wanted[given] if task == "classification" else chances
        losses = (confidence_of(wanted, task, thresholds) - chances).clip(min=0)[order]
        bounds = mean_loss_bound(losses)
    else:  # its scores promise nothing, so every disagreement may be a loss
        differ = (given != decide(wanted, task, thresholds)).any(1)[order].cumsum()
        bounds = 1 - precision_bound(len(sure) - differ, len(sure))
    if not (answered := int((bounds <= max_loss).sum())):
        logger.warning(
            "%s held-back texts cannot show a loss as small as %g, so the encoder answers nearly "
            "every row. Give more texts, or raise --max-loss.",
            f"{len(sure):,}",
            max_loss,
        )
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
