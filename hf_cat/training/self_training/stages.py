"""The stages that put a self-trained classifier into the model's head."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from hf_cat.features.processes import from_main
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.examples import Examples
from hf_cat.training.heads.blend import Blend, cross_fitted, fit_blend
from hf_cat.training.heads.linear import FOLDS
from hf_cat.training.results import FittedHead, HeldOut, SelfTraining, Weights
from hf_cat.training.self_training.learner import Linear, SelfTrainer, spread

PRIOR_TRUST = 0.7  # which prevails while the labelled rows are too few to judge
MIN_TRUST = 0.35
NAMES_STRETCH = 1.5  # from scores to logits, where no label can calibrate them
# Of a tuned head's logits. None is below 1, since two or three rows a class calibrate too shyly.
STRETCHES = torch.logspace(0, 3, 61, base=2).tolist()
MIN_ALIKE_COSINE = 0.5
MIN_FIRST_ROWS, MAX_FIRST_ROWS = 4, 20
TYPICAL_TEXTS = 3


@dataclass(frozen=True)
class Vectors:
    """The encoder's, as it is now."""

    examples: Tensor  # [examples, layers, size]
    pool: Tensor  # [texts, layers, size]
    names: Tensor | None  # [classes, size], of the last layer
    is_name: Tensor  # for each example: whether it is a name or a description, and so no text


def self_train(
    head: FittedHead, examples: Examples, vectors: Vectors, seed: int
) -> tuple[FittedHead, SelfTraining]:
    """Blend the head with a self-trained classifier, as far as that does well out of fold."""
    fit, folds = _Fitter(examples, vectors), examples.folds(FOLDS, seed)
    held_out = torch.zeros_like(examples.targets)
    for fold in folds.unique():
        held_out[folds == fold] = fit(without=folds == fold)(vectors.examples[folds == fold, -1])
    size = spread(_encoder_logits(head.weights, vectors.pool))
    outputs = torch.stack([head.held_out.logits, size * held_out], dim=2)
    weights = examples.weights * examples.has_classmate() * examples.has_row()
    prior = torch.tensor([1 - PRIOR_TRUST, PRIOR_TRUST])
    blend = from_main(fit_blend(outputs, prior, examples.targets, weights, "classification"))
    trust = float(blend.weights[1] / blend.weights.sum())
    if trust < MIN_TRUST:
        return head, SelfTraining(len(vectors.pool), 0.0)
    judges = replace(examples, weights=weights)
    logits = from_main(cross_fitted(outputs, prior, judges, "classification", seed))
    blended = _blended(head.weights, fit(), blend, size, vectors.pool)
    head = replace(head, weights=blended, held_out=replace(head.held_out, logits=logits))
    confidence = _confidence(_encoder_logits(blended, vectors.pool))
    return head, SelfTraining(len(vectors.pool), trust, confidence)


def self_train_again(
    head: FittedHead, examples: Examples, vectors: Vectors, before: SelfTraining
) -> FittedHead:
    """For an encoder that has trained on the examples, which can then no longer judge.

    Nor can they calibrate, so the head is made at least as sure of the pool as it was before.
    """
    trust = before.trust
    blend = Blend(torch.tensor([1 - trust, trust]), torch.zeros(examples.targets.shape[1]))
    size = spread(_encoder_logits(head.weights, vectors.pool))
    weights = _blended(head.weights, _Fitter(examples, vectors)(), blend, size, vectors.pool)
    logits = _encoder_logits(weights, vectors.pool)
    factor = min(STRETCHES, key=lambda x: abs(_confidence(x * logits) - before.confidence))
    return replace(head, weights=weights).scaled(from_main(factor))


def fit_head_to_names(
    model: BertWithDomainCNN, examples: Examples, vectors: Vectors
) -> tuple[FittedHead, SelfTraining]:
    """With no labelled row, the self-trained classifier is the whole head."""
    fit, pool = _Fitter(examples, vectors), vectors.pool
    linear = fit()
    empty = {name: torch.zeros_like(x).cpu() for name, x in model.classifier.state_dict().items()}
    empty["scale"] += 1
    empty["mean"][: model.encoder_width] = pool.mean(0).flatten()
    blend = Blend(torch.tensor([0.0, 1.0]), torch.zeros_like(linear.bias))
    weights = _blended(empty, linear, blend, NAMES_STRETCH, pool)

    scores = linear(pool[:, -1])
    marks = functional.one_hot(scores.argmax(1), scores.shape[1]).float()
    units = functional.normalize(fit.trainer.vectors[-len(pool) :])
    means = functional.normalize(marks.T @ units)
    nearest = (units @ means.T).masked_fill(marks == 0, -2).argsort(0, descending=True).T
    counts = marks.sum(0).clamp(max=TYPICAL_TEXTS).int().tolist()
    cosines = (means @ means.T).triu(1)
    pairs = (cosines >= MIN_ALIKE_COSINE).nonzero().tolist()
    found = SelfTraining(
        len(pool),
        trust=1.0,
        shares=marks.mean(0).tolist(),
        typical=[rows[:count] for rows, count in zip(nearest.tolist(), counts, strict=True)],
        alike=sorted(((a, b) for a, b in pairs), key=lambda pair: -cosines[pair]),
    )
    return FittedHead(weights, model.config.alpha, HeldOut.empty(examples, None)), found


def first_rows(examples: Examples, vectors: Vectors, classes: list[int]) -> list[list[int]]:
    """For each of these classes, which nobody has labelled, the pool's surest texts."""
    scores = from_main(_Fitter(examples, vectors)()(vectors.pool[:, -1]))
    best = scores.topk(2).values
    order = (best[:, 1] - best[:, 0]).argsort()
    totals = examples.targets.sum(0)
    count = int(totals[totals > 0].median().clamp(MIN_FIRST_ROWS, MAX_FIRST_ROWS))
    return [order[scores.argmax(1)[order] == label][:count].tolist() for label in classes]


class _Fitter:
    """Self-trains on the examples that are texts, and the pool."""

    def __init__(self, examples: Examples, vectors: Vectors) -> None:
        self.is_text, self.pool_size = ~vectors.is_name, len(vectors.pool)
        self.targets = examples.targets * (examples.weights / examples.weights.mean())[:, None]
        texts = torch.cat([vectors.examples[self.is_text, -1], vectors.pool[:, -1]])
        self.trainer = SelfTrainer(texts, vectors.names)

    def __call__(self, without: Tensor | None = None) -> Linear:
        targets = self.targets if without is None else self.targets * ~without[:, None]
        targets = functional.pad(targets[self.is_text], (0, 0, 0, self.pool_size))
        is_free = torch.arange(len(targets)) >= len(targets) - self.pool_size
        return self.trainer.fit(targets, is_free)


def _encoder_logits(head: Weights, features: Tensor) -> Tensor:
    flat = features.flatten(1)
    weight = head["linear.weight"][:, : flat.shape[1]] * head["scale"][: flat.shape[1]]
    return flat @ weight.T - weight @ head["mean"][: flat.shape[1]] + head["linear.bias"]


def _confidence(logits: Tensor) -> float:
    return float(logits.softmax(1).amax(1).mean())


def _blended(head: Weights, linear: Linear, blend: Blend, size: float, pool: Tensor) -> Weights:
    """The head's weights, with `size` times `linear` blended into its last layer's."""
    (_, layers, width), (own, other) = pool.shape, blend.weights.tolist()
    last = slice((layers - 1) * width, layers * width)
    weight = own * head["linear.weight"]
    weight[:, last] += other * size * linear.weight.T / head["scale"][last]
    bias = own * head["linear.bias"] + other * size * linear(head["mean"][last]) + blend.bias
    return from_main(head | {"linear.weight": weight, "linear.bias": bias})
