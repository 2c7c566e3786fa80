"""Derive the constants behind the defaults, on training rows that a fit has not seen.

Each sample has few rows, where the constants matter most. No test row is read.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hf_cat.data.arrays import from_python
from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import to_truth
from hf_cat.estimation.fitting import minimise
from hf_cat.inference.tokenization import tokenize
from hf_cat.training.cnn.filters import fit_cnn_out_of_fold
from hf_cat.training.examples import Examples
from hf_cat.training.heads.linear import LOGISTIC_PENALTY, Candidate, logistic
from hf_cat.training.heads.out_of_fold import (
    PRIOR,
    encoder_candidates,
    logit_scales,
    standardisation,
)
from hf_cat.training.pipeline import resolve_settings
from hf_cat.training.preparing import prepare_job
from hf_cat.training.settings import Settings
from recipes.cells import Cells
from recipes.samples import draw, encoder_for
from recipes.tables import markdown

SCORED_ROWS = 300
PENALTIES = (0.02, 0.06, 0.2, 0.6, 2.0, 6.0)


@dataclass(frozen=True)
class Unseen:
    """One sample's logits for the rows that it did not train on."""

    targets: Tensor
    by_candidate: dict[str, Tensor]
    by_penalty: dict[float, Tensor]


def unseen(data: str, seed: int, encoder: str) -> Unseen:
    sample = draw(data, "few", seed, tuning=True)
    rows = from_python(sample.texts, sample.labels)
    settings = resolve_settings(Settings(encoder=encoder, seed=seed, cache=False), Corpus(rows))
    job = prepare_job(Corpus(rows), settings)
    model, config, train = job.model, job.model.config, job.with_names().train
    ids = tokenize(sample.test_texts[:SCORED_ROWS], model.tokenizer, config)
    truth = to_truth(sample.test_labels[:SCORED_ROWS], config.task, config.labels)
    scored = Examples.of(ids, truth, config)

    cnn = fit_cnn_out_of_fold(model, train, settings)
    cnn.load_into(model)
    own, (encoded, convolved) = job.encoder_features(train), job.features(scored)
    assert own is not None and encoded is not None and convolved is not None
    mean, scale = standardisation(own)
    own = (own - mean) * scale
    features = torch.cat([((encoded - mean) * scale).flatten(1), cnn.alpha * convolved], 1)

    def logits(candidate: Candidate) -> Tensor:
        return features[:, candidate.columns] @ candidate.weight + candidate.bias

    candidates = encoder_candidates(own, train, config, seed) | cnn.candidates
    last = candidates["logistic"].columns
    by_penalty = {
        penalty: logits(logistic(own.flatten(1), last, train, seed, penalty))
        for penalty in PENALTIES
    }
    by_candidate = {name: logits(candidate) for name, candidate in candidates.items()}
    return Unseen(scored.targets, by_candidate, by_penalty)


def best_factor(logits: Tensor, targets: Tensor) -> tuple[float, float]:
    """The factor of the logits that has the least loss, and that loss."""
    losses = {f: float(cross_entropy(f * logits, targets)) for f in np.geomspace(0.03, 30, 140)}
    return min(losses.items(), key=lambda item: item[1])


def derive_prior(samples: list[Unseen]) -> dict[str, Any]:
    """The candidates' shares with the least mean loss, each sample at its own temperature."""
    names = list(samples[0].by_candidate)
    outputs = [
        torch.stack(list(one.by_candidate.values()), 2)
        * logit_scales(names, "classification", one.targets.shape[1])
        for one in samples
    ]
    shares = torch.zeros(len(names), requires_grad=True)
    factors = torch.zeros(len(samples), requires_grad=True)

    def objective() -> Tensor:
        each = zip(outputs, factors.exp(), samples, strict=True)
        losses = [cross_entropy(x @ shares.softmax(0) * f, one.targets) for x, f, one in each]
        return torch.stack(losses).mean()

    def loss_with(prior: Tensor) -> float:
        each = zip(outputs, samples, strict=True)
        return float(np.mean([best_factor(x @ prior, one.targets)[1] for x, one in each]))

    minimise(objective, [shares, factors], steps=100)
    derived, used = shares.detach().softmax(0), torch.tensor([PRIOR[name] for name in names])
    return {
        "shares": dict(zip(names, derived.tolist(), strict=True)),
        "loss": loss_with(derived),
        "loss_in_use": loss_with(used / used.sum()),
    }


def derive(samples: list[Unseen]) -> dict[str, Any]:
    losses = {
        penalty: np.mean([best_factor(one.by_penalty[penalty], one.targets)[1] for one in samples])
        for penalty in PENALTIES
    }
    return {"prior": derive_prior(samples), "penalty_losses": list(losses.items())}


def table(results: Path) -> str:
    rows: list[list[Any]] = []
    for cell in Cells(results / "benchmark/constants.jsonl"):
        shares = cell["prior"]["shares"]
        total = sum(PRIOR[name] for name in shares)
        rows += [
            [
                "Logistic penalty",
                min(cell["penalty_losses"], key=lambda x: x[1])[0],
                LOGISTIC_PENALTY,
            ],
            [
                f"Prior: {', '.join(shares)}",
                ", ".join(f"{share:.2f}" for share in shares.values()),
                ", ".join(f"{PRIOR[name] / total:.2f}" for name in shares),
            ],
        ]
    return markdown(["Constant", "Derived", "In use"], rows)


def measure(sets: list[str], draws: int, seed: int, encoder: str | None) -> dict[str, Any]:
    seeds = range(seed, seed + draws)
    return derive([unseen(data, x, encoder_for(data, encoder)) for data in sets for x in seeds])
