"""Several methods on the same splits and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mean, median, stdev

from hf_cat.data.labelled import Splits
from hf_cat.errors import CatError
from hf_cat.evaluation.gaps import Gap, paired_gap
from hf_cat.evaluation.trial import Outcome, Trial
from hf_cat.progress import track
from hf_cat.training.pipeline import settle
from hf_cat.training.settings import Settings


@dataclass(frozen=True)
class Result:
    method: str
    scores: list[float]  # one a seed
    mean: float
    spread: float | None  # their standard deviation
    gap: Gap | None  # to the first method
    seconds: float  # the median, so that no method pays for a library's warming up
    trained_parameters: int


@dataclass(frozen=True)
class Comparison:
    encoder: str
    metric: str
    seeds: list[int]
    test_rows: int  # for each seed, on average
    test_overlap: int  # rows left out for also being training or validation rows, at most
    results: list[Result]


def compare(splits: Splits, methods: Sequence[str], settings: Settings, seeds: int) -> Comparison:
    """Seeds count up from the one in `settings`. Each also draws the splits that are missing."""
    if not methods or len(set(methods)) < len(methods):
        raise CatError("Name at least one method, and each only once.")
    encoder = str(settle(settings, splits.train)[0].encoder)
    seeds_run = list(range(settings.seed, settings.seed + seeds))
    trials = [Trial(splits, replace(settings, encoder=encoder, seed=seed)) for seed in seeds_run]
    for trial in trials:
        for method in methods:
            trial.settled(method)
    test_rows = round(mean(len(trial.test) for trial in trials))
    overlap = max(trial.overlap for trial in trials)

    outcomes: dict[str, list[Outcome]] = {method: [] for method in methods}
    for _ in track(seeds_run, "Seeds"):
        trial = trials.pop(0)  # and so free the last one's CNN
        for method in track(methods, "Methods"):
            outcomes[method].append(trial.outcome(method))
    baseline = outcomes[methods[0]]
    results = [_result(method, runs, baseline) for method, runs in outcomes.items()]
    return Comparison(encoder, baseline[0].test.headline, seeds_run, test_rows, overlap, results)


def _result(method: str, runs: list[Outcome], baseline: list[Outcome]) -> Result:
    tests = [run.test for run in runs]
    scores = [test.metrics[test.headline] for test in tests]
    return Result(
        method,
        scores,
        mean(scores),
        stdev(scores) if len(scores) > 1 else None,
        None if runs is baseline else paired_gap(tests, [run.test for run in baseline]),
        median(run.seconds for run in runs),
        round(mean(run.trained_parameters for run in runs)),
    )
