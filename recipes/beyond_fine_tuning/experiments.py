"""The cells of the paper's experiments on real data."""

import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from hf_cat.data.labelled import Splits
from hf_cat.errors import CatError
from hf_cat.evaluation.baselines import BASELINES, Baseline
from hf_cat.evaluation.cca import Candidates
from hf_cat.evaluation.trial import Outcome, Trial
from hf_cat.training.heads.on_dev import ALPHAS
from hf_cat.training.methods import end_to_end
from hf_cat.training.settings import Settings
from recipes.beyond_fine_tuning.methods import DOMAINS, KNOWN, identity_of
from recipes.beyond_fine_tuning.residuals import cca_residuals
from recipes.beyond_fine_tuning.splits import paper_splits
from recipes.beyond_fine_tuning.word_vectors import excerpt
from recipes.recipe import Cell, Recipe

SHOWN_TEXTS = 3


def accuracies(recipe: Recipe) -> Iterator[Cell]:
    """Tables 2, 3, 5 and 6, footnote 2 and, given `sizes`, figure 1."""
    for place, trial in _trials(recipe):
        for method, domain in methods_and_domains(recipe):
            settings = place | identity_of(method, domain, recipe.settings)
            yield Cell(settings, partial(_accuracy, trial, method, domain))


def rescues(recipe: Recipe) -> Iterator[Cell]:
    """Table 4: test texts that a combination gets right although both of its parts are wrong."""
    for place, trial in _trials(recipe):
        wrong = cache(partial(_wrong_rows, trial))
        for method, domain in methods_and_domains(recipe):
            settings = place | identity_of(method, domain, recipe.settings)
            yield Cell(settings, partial(_rescued, trial, wrong, method, domain))


def methods_and_domains(recipe: Recipe) -> Iterator[tuple[str, str | None]]:
    """Each method, once for each of the recipe's CNNs if it has one."""
    domains = recipe.options["domains"]
    for names, known in ((recipe.methods, KNOWN), (domains, DOMAINS)):
        if not isinstance(names, list) or not set(names) <= known.keys():
            raise CatError(f"Cannot run {names}. Give a list of: {', '.join(known)}.")
    for method in recipe.methods:
        for domain in domains if KNOWN[method].has_cnn else [None]:
            yield method, domain


def measured(outcome: Outcome) -> dict[str, Any]:
    return {
        "accuracy": outcome.test.metrics["accuracy"],
        "test_rows": len(outcome.test.data),
        "seconds": round(outcome.seconds, 3),
        "trained_parameters": outcome.trained_parameters,
        "findings": outcome.findings,
    }


def outcome_of(trial: Trial, method: str, domain: str | None) -> Outcome:
    run: Callable[..., Outcome] = partial(trial.outcome, **DOMAINS.get(domain or "", {}))
    if method == "joint-untrained-cnn":
        return run("joint", end_to_end)
    if method == "joint-alpha-grid":
        tried = [run("joint", alpha=alpha) for alpha in ALPHAS]
        best = min(tried, key=lambda outcome: cast(float, outcome.findings["validation_loss"]))
        return replace(best, seconds=sum(outcome.seconds for outcome in tried))
    if method == "residuals":
        cca = run("cca")
        residuals = partial(_residuals, regularisation=cast(float, cca.findings["regularisation"]))
        outcome = run(Baseline("cnn", residuals))
        return replace(outcome, seconds=cca.seconds + outcome.seconds)
    return run(method)


def _trials(recipe: Recipe) -> Iterator[tuple[dict[str, Any], Trial]]:
    cells = list(methods_and_domains(recipe))
    for name in recipe.data:
        splits = recipe.load(name)
        with tempfile.TemporaryDirectory() as scratch:
            settings = Settings(**recipe.settings, group_near_duplicates=False, redact=False)
            if settings.word_vectors and any(domain not in (None, "cnn-r") for _, domain in cells):
                vectors = excerpt(settings.word_vectors, splits, Path(scratch))
                settings = replace(settings, word_vectors=vectors)
            for seed in range(recipe.seeds):
                for size in recipe.options.get("sizes", [None]):
                    trial = Trial(_subsample(splits, size, seed), replace(settings, seed=seed))
                    for method in BASELINES.keys() & recipe.methods:
                        trial.resolved(method)
                    yield {"data": name, "seed": seed} | ({"rows": size} if size else {}), trial


def _subsample(splits: Splits, size: int | None, seed: int) -> Splits:
    """Every size has the same dev and test rows, and a larger sample holds each smaller one."""
    whole = paper_splits(splits, seed)
    if size is None:
        return whole
    order = list(range(len(whole.train)))
    if size > len(order):
        raise CatError(f"Cannot sample {size:,} of {len(order):,} training rows.")
    random.Random(seed).shuffle(order)
    return replace(whole, train=whole.train.select(order[:size]))


def _accuracy(trial: Trial, method: str, domain: str | None) -> dict[str, Any]:
    return measured(outcome_of(trial, method, domain))


def _residuals(first: Any, second: Any, regularisation: float) -> Candidates:
    residuals = cca_residuals(first, second, regularisation=regularisation)
    yield {"regularisation": regularisation}, residuals


def _wrong_rows(trial: Trial, method: str, domain: str | None) -> set[int]:
    predicted = outcome_of(trial, method, domain).test.predicted
    return {row for row, label in enumerate(trial.test.labels) if predicted[row] != label}


def _rescued(trial: Trial, wrong: Any, method: str, domain: str | None) -> dict[str, Any]:
    encoder, cnn, combined = wrong("probe", None), wrong("cnn", domain), wrong(method, domain)
    rescued = sorted((encoder & cnn) - combined)
    return {
        "test_rows": len(trial.test),
        "both_wrong": len(encoder & cnn),
        "rescued": len(rescued),
        "spoiled": len(combined - encoder - cnn),
        "texts": [trial.test.inputs[row] for row in rescued[:SHOWN_TEXTS]],
    }
