"""Linear models on fixed features, each with a prediction for every example made without it.

"Leave one out" here leaves out an example's near-duplicates too.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from hf_cat.estimation.fitting import minimise, out_of_fold, summed_loss
from hf_cat.training.examples import Examples

RIDGE_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
LOGISTIC_PENALTY = 2.0  # divided by the classes, as each of many needs larger weights to stand out
NO_MEAN = -1.0  # the score of a class without examples: about as far off as a mean can be


@dataclass(frozen=True)
class Candidate:
    """`features[:, columns] @ weight + bias`, and its out-of-fold outputs."""

    columns: slice
    weight: Tensor
    bias: Tensor
    held_out: Tensor


def ridge(features: Tensor, columns: slice, examples: Examples) -> Candidate:
    """Ridge regression, with the penalty that has the least exact leave-one-out error."""
    targets = examples.targets.double()
    if examples.task != "regression":
        targets = 2 * targets - 1  # so that zero is undecided, as with logits
    weights = examples.weights.double()
    shares, root = weights / weights.sum(), weights.sqrt()[:, None]
    x = features[:, columns].double()
    unit = _unit_length(x)
    x_mean, y_mean = shares @ x, shares @ targets
    x, y = x.sub_(x_mean).mul_(root * unit), (targets - y_mean) * root

    basis, strengths = _left_singular(x)
    projected, squared_basis = basis.T @ y, basis.square()
    groups = [rows for rows in examples.members() if len(rows) > 1]

    def left_out(penalty: float) -> Tensor:
        kept = strengths / (strengths + penalty)
        residuals = (y - basis @ (kept[:, None] * projected)) / root
        leverage = shares + squared_basis @ kept
        errors = residuals / (1 - leverage).clamp(min=1e-9)[:, None]
        for rows in groups:  # the same formula, with a block of the hat matrix for the leverage
            hat = root[rows] * root[rows].T / weights.sum() + basis[rows] * kept @ basis[rows].T
            rest = (1 + 1e-9) * torch.eye(len(rows), dtype=hat.dtype) - hat
            errors[rows] = torch.linalg.solve(rest, residuals[rows] * root[rows]) / root[rows]
        return targets - errors

    penalty = min(
        RIDGE_PENALTIES, key=lambda p: float(shares @ (left_out(p) - targets).square().sum(1))
    )
    weight = unit * (x.T @ (basis @ (projected / (strengths + penalty)[:, None])))
    return Candidate(
        columns, weight.float(), (y_mean - x_mean @ weight).float(), left_out(penalty).float()
    )


def logistic(
    features: Tensor,
    columns: slice,
    examples: Examples,
    seed: int,
    penalty: float = LOGISTIC_PENALTY,
) -> Candidate:
    """Logistic regression, refitted once without each fold."""
    basis = principal_axes(features[:, columns]) * _unit_length(features[:, columns])
    x, targets, weights = features[:, columns] @ basis, examples.targets, examples.weights
    task = examples.task
    penalty /= targets.shape[1] if task == "classification" else 2

    def predict(held: Tensor) -> Tensor:
        weight, bias = fit_linear(x[~held], targets[~held], weights[~held], task, penalty)
        return x[held] @ weight + bias

    held_out = out_of_fold(examples.folds(seed), predict)
    weight, bias = fit_linear(x, targets, weights, task, penalty)
    return Candidate(columns, basis @ weight, bias, held_out)


def class_means(features: Tensor, columns: slice, examples: Examples) -> Candidate:
    """Score each class by how near its mean is. With few rows, nothing has less variance."""
    unit = _unit_length(features[:, columns])
    x = features[:, columns].double() * unit
    mass = (examples.targets * examples.weights[:, None]).double()
    sums, totals = mass.T @ x, mass.sum(0)
    means = sums / totals.clamp(min=1e-9)[:, None]
    bias = torch.where(totals > 0, -means.square().sum(1) / 2, NO_MEAN)

    # The same score, x · mean - |mean|² / 2, with each example taken out of its class's mean.
    dots, lengths, rest = x @ sums.T, x.square().sum(1, keepdim=True), totals - mass
    squares = sums.square().sum(1) - 2 * mass * dots + mass.square() * lengths
    scores = (dots - mass * lengths) / rest - squares / rest.square() / 2
    held_out = torch.where(rest > 1e-6, scores, NO_MEAN)
    for rows in (rows for rows in examples.members() if len(rows) > 1):
        rest = totals - mass[rows].sum(0)
        others = (sums - mass[rows].T @ x[rows]) / rest[:, None]
        scores = x[rows] @ others.T - others.square().sum(1) / 2
        held_out[rows] = torch.where(rest > 1e-6, scores, NO_MEAN)
    return Candidate(columns, (unit * means.T).float(), bias.float(), held_out.float())


def principal_axes(x: Tensor) -> Tensor:
    """A rotation of the features. It changes no fit, but speeds up `fit_linear`."""
    centred = (x - x.mean(0)).double()
    return _left_singular(centred.T)[0].float()


def fit_linear(
    x: Tensor, targets: Tensor, weights: Tensor, task: str, penalty: float
) -> tuple[Tensor, Tensor]:
    """Minimise the task's summed loss plus `penalty / 2` times the squared weights."""
    total, mean = weights.sum(), x.mean(0)
    x = x - mean
    # Searching in units of each weight's rough curvature makes every direction about as steep.
    curvature = 0.1 / (targets.shape[1] if task == "classification" else 1)
    units = ((curvature * (weights @ x.square()) + penalty) / total).rsqrt()[:, None]
    steps = torch.zeros(x.shape[1], targets.shape[1], requires_grad=True)
    bias_steps = torch.zeros(targets.shape[1], requires_grad=True)

    def objective() -> Tensor:
        weight, bias = steps * units, bias_steps / curvature**0.5
        # The slight pull on the bias keeps it finite for a class that these rows lack.
        size = penalty * weight.square().sum() + 0.01 * bias.square().sum()
        return (summed_loss(x @ weight + bias, targets, weights, task) + size / 2) / total

    minimise(objective, [steps, bias_steps], steps=50)
    weight = (steps * units).detach()
    return weight, bias_steps.detach() / curvature**0.5 - mean @ weight


def _unit_length(x: Tensor) -> float:
    """The factor that makes a typical row one unit long, which the penalties assume."""
    return 1 / max(float(x.norm()) / len(x) ** 0.5, 1e-6)


def _left_singular(x: Tensor) -> tuple[Tensor, Tensor]:
    """Left singular vectors and squared singular values, from the smaller Gram matrix."""
    wide = len(x) <= x.shape[1]
    strengths, vectors = torch.linalg.eigh(x @ x.T if wide else x.T @ x)
    real = strengths > 1e-9
    strengths, vectors = strengths[real], vectors[:, real]
    return (vectors if wide else x @ (vectors / strengths.sqrt())), strengths
