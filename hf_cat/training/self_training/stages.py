"""The stages that put a self-trained classifier into the model's head."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from hf_cat.data.provenance import LabelSource, Provenance
from hf_cat.estimation.calibration import (
    UNCALIBRATED_SPREAD,
    Blend,
    blend_out_of_fold,
    fit_blend,
    fit_temperature,
)
from hf_cat.estimation.fitting import out_of_fold
from hf_cat.features.processes import from_main
from hf_cat.model import BertWithDomainCNN
from hf_cat.training.examples import Examples
from hf_cat.training.job import Job
from hf_cat.training.results import Fit, FittedHead, HeldOut, SelfTraining, Weights
from hf_cat.training.self_training.learner import Linear, SelfTrainer, spread

MIN_PRIOR_WEIGHT, MAX_PRIOR_WEIGHT = 0.3, 0.7  # of self-training, in the blend
FEW_ROWS_A_CLASS = 4
MIN_ALIKE_COSINE = 0.5
MIN_FIRST_ROWS, MAX_FIRST_ROWS = 4, 20
TYPICAL_TEXTS = 3


@dataclass(frozen=True)
class Vectors:
    """The encoder's, as it is now."""

    examples: Tensor  # [examples, layers, size]
    pool: Tensor  # [texts, layers, size]
    names: Tensor | None  # [classes, size], of the last layer

    @classmethod
    def of(cls, job: Job, features: Tensor | None = None) -> Self:
        """`features` are the training examples', if they are at hand."""
        pool, names = job.encode(job.model, job.pool.sequences), None
        if job.names and (encoded := job.encoder_features(job.names)) is not None:
            shares = functional.normalize(job.names.targets.T * job.names.weights, p=1)
            names = shares @ encoded[:, -1]
        if features is None and job.train:
            features = job.encoder_features(job.train)
        return cls(pool[:0] if features is None else features, pool, names)


class Moved(NamedTuple):
    """The last layer's vectors after tuning."""

    held_out: Tensor  # each example's from a copy that never saw it, less that copy's mean
    mean: Tensor  # of the examples', in the final encoder


def with_every_class(job: Job) -> Job:
    """A class with no example starts from its name, and from the texts that the name finds."""
    is_bare = ~job.train.targets.any(0)
    if not (is_bare.any() and job.names):
        return job
    if is_bare.all():  # multi-label rows that have no label give no typical class to weigh by
        return job.with_names()
    train = job.with_names().train
    if job.pool:
        train = train.joined(_first_rows(job, is_bare))
    totals = train.weights @ train.targets
    # Each weighs as much as a typical class, or beside hundreds of rows it would never be given.
    factors = (totals[~is_bare].median() / totals.clamp(min=1)).clamp(min=1).where(is_bare, 1)
    raised = train.weights * (train.targets * factors).amax(1)
    return replace(job, train=replace(train, weights=train.weights.where(train.has_row, raised)))


def with_self_training(
    fit: Fit, job: Job, vectors: Vectors | None, moved: Moved | None = None
) -> Fit:
    """Blend the head with a self-trained classifier, as far as that does well out of fold.

    That learns from the frozen `vectors`, so that no tuned copy of the encoder need read the pool.
    """
    if vectors is None or fit.head is None:
        return fit
    examples, head, is_tuned = job.train, fit.head, moved is not None
    fitter, folds = _Fitter(examples, vectors), examples.folds(job.settings.seed)
    mean = vectors.examples[:, -1].mean(0)
    moved = moved or Moved(vectors.examples[:, -1] - mean, mean)
    held_out = out_of_fold(folds, lambda held: fitter(without=held)(moved.held_out[held] + mean))
    size = spread(head.held_out.logits[examples.has_row]) / spread(held_out[examples.has_row])
    outputs = torch.stack([head.held_out.logits, size * held_out], dim=2)
    expected = _prior_weight(examples, is_tuned=is_tuned)
    prior = torch.tensor([1 - expected, expected])
    fitted_to = examples.targets, examples.calibration_weights, examples.task
    blend = from_main(fit_blend(outputs, prior, *fitted_to))
    mixing_weight = float(blend.weights[1] / blend.weights.sum())
    if mixing_weight < expected / 2:
        return replace(fit, self_training=SelfTraining(len(vectors.pool), 0.0))
    if is_tuned and mixing_weight > expected:
        # A copy is weaker than the mean of the copies, so the folds favour self-training unduly.
        outputs, mixing_weight = outputs @ prior[:, None], expected
        scale = from_main(fit_temperature(outputs[..., 0], *fitted_to))
        blend, prior = Blend(scale.weights * prior, scale.bias), torch.ones(1)

    logits, linear = from_main(blend_out_of_fold(outputs, prior, *fitted_to, folds)), fitter()
    linear = Linear(linear.weight, linear(mean - moved.mean))
    blended = _blended(head.weights, linear, blend, size, vectors.pool)
    head = replace(head, weights=blended, held_out=replace(head.held_out, logits=logits))
    head.load_into(job.model)
    found = SelfTraining(len(vectors.pool), mixing_weight)
    return replace(fit, held_out=head.held_out, head=head, self_training=found)


def _prior_weight(examples: Examples, *, is_tuned: bool) -> float:
    """It prevails while the labelled rows are too few to judge.

    Self-training pulls the classes towards the frozen encoder's neighbourhoods. That hurts once
    more rows, or tuning, have found classes that cut across those.
    """
    rows_a_class = len(examples.rows) / examples.targets.shape[1]
    need = 0 if is_tuned else min(1, FEW_ROWS_A_CLASS / rows_a_class)
    return MIN_PRIOR_WEIGHT + need * (MAX_PRIOR_WEIGHT - MIN_PRIOR_WEIGHT)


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
    weights = _blended(empty, linear, blend, UNCALIBRATED_SPREAD, pool)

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
        mixing_weight=1.0,
        shares=marks.mean(0).tolist(),
        typical=[rows[:count] for rows, count in zip(nearest.tolist(), counts, strict=True)],
        alike=sorted(((a, b) for a, b in pairs), key=lambda pair: -cosines[pair]),
    )
    return FittedHead(weights, model.config.alpha, HeldOut.empty(examples, None)), found


def _first_rows(job: Job, is_bare: Tensor) -> Examples:
    """For each class that nobody has labelled, the pool's surest texts, model-labelled."""
    examples, vectors = job.train, Vectors.of(job)
    scores = from_main(_Fitter(examples, vectors)()(vectors.pool[:, -1]))
    best = scores.topk(2).values
    order = (best[:, 1] - best[:, 0]).argsort()
    totals = examples.targets.sum(0)
    count = int(totals[totals > 0].median().clamp(MIN_FIRST_ROWS, MAX_FIRST_ROWS))
    labels = scores.argmax(1)
    rows = torch.cat([order[labels[order] == label][:count] for label in is_bare.nonzero()])
    return Examples.of(
        [job.pool.sequences[i] for i in rows.tolist()],
        torch.eye(len(is_bare))[labels[rows]].numpy(),
        job.model.config,
        provenance=[Provenance(LabelSource.MODEL)] * len(rows),
    )


class _Fitter:
    """Self-trains on the examples that are texts, and the pool."""

    def __init__(self, examples: Examples, vectors: Vectors) -> None:
        self.is_text = torch.from_numpy(examples.sources != LabelSource.CLASS_NAME)
        self.pool_size = len(vectors.pool)
        self.targets = examples.targets * (examples.weights / examples.weights.mean())[:, None]
        texts = torch.cat([vectors.examples[self.is_text, -1], vectors.pool[:, -1]])
        self.trainer = SelfTrainer(texts, vectors.names)

    def __call__(self, without: Tensor | None = None) -> Linear:
        targets = self.targets if without is None else self.targets * ~without[:, None]
        targets = functional.pad(targets[self.is_text], (0, 0, 0, self.pool_size))
        is_free = torch.arange(len(targets)) >= len(targets) - self.pool_size
        return self.trainer.fit(targets, is_free)


def _blended(head: Weights, linear: Linear, blend: Blend, size: float, pool: Tensor) -> Weights:
    """The head's weights, with `size` times `linear` blended into its last layer's."""
    (_, layers, width), (own, other) = pool.shape, blend.weights.tolist()
    last = slice((layers - 1) * width, layers * width)
    weight = own * head["linear.weight"]
    weight[:, last] += other * size * linear.weight.T / head["scale"][last]
    bias = own * head["linear.bias"] + other * size * linear(head["mean"][last]) + blend.bias
    return from_main(head | {"linear.weight": weight, "linear.bias": bias})
