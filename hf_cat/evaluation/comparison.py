"""Several methods on the same splits and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import mean, median, stdev

from hf_cat.data.corpus import Corpus
from hf_cat.data.labelled import Splits
from hf_cat.errors import CatError
from hf_cat.estimation.wording import METRICS
from hf_cat.evaluation.gaps import Gap, paired_gap
from hf_cat.evaluation.trial import MIN_GROUPS, Outcome, Trial
from hf_cat.files.inputs import Inputs
from hf_cat.progress import track
from hf_cat.tasks import Task
from hf_cat.training.pipeline import resolve_settings
from hf_cat.training.settings import Settings


@dataclass(frozen=True)
class MethodScores:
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
    results: list[MethodScores]
    task: Task
    notes: list[str]
    input_files: Inputs = field(default=(), repr=False)  # which a report must not replace

    def table(self) -> tuple[list[str], list[list[str]]]:
        """A header and rows, as a reader sees them."""
        header = ["Method", METRICS[self.metric].name, "Gap (95% interval)", "Verdict"]
        return [*header, "Seconds", "Trained parameters"], [
            _row(x, self.metric) for x in self.results
        ]


def compare_methods(
    splits: Splits, methods: Sequence[str], settings: Settings, seeds: int
) -> Comparison:
    """Seeds count up from the one in `settings`. Each also draws the splits that are missing."""
    if not methods or len(set(methods)) < len(methods):
        raise CatError("Name at least one method, and each only once.")
    if seeds < 1:
        raise CatError(f"A comparison needs at least one seed, not {seeds}.")
    if settings.preset == "best" and not settings.encoder:
        raise CatError(
            "A comparison has one encoder. Train with --preset best, and give its choice "
            "as --encoder."
        )
    encoder = str(resolve_settings(settings, Corpus(splits.train)).encoder)
    seeds_run = list(range(settings.seed, settings.seed + seeds))
    trials = [Trial(splits, replace(settings, encoder=encoder, seed=seed)) for seed in seeds_run]
    for trial in trials:
        for method in methods:
            trial.resolved(method)
    test_rows = round(mean(len(trial.test) for trial in trials))
    notes = []
    if (
        len(set(splits.train.inputs)) >= MIN_GROUPS
        and settings.group_near_duplicates
        and not trials[0].groups_near_duplicates
    ):
        notes.append(
            "The rows are too alike to keep near-duplicates apart, which flatters every score."
        )
    overlap = max(trial.overlap for trial in trials)

    outcomes: dict[str, list[Outcome]] = {method: [] for method in methods}
    for _ in track(seeds_run, "Seeds"):
        trial = trials.pop(0)  # and so free the last one's CNN
        for method in track(methods, "Methods"):
            outcomes[method].append(trial.outcome(method))
    baseline = outcomes[methods[0]]
    metric = baseline[0].test.headline
    results = [_result(method, runs, baseline, metric) for method, runs in outcomes.items()]
    found = Comparison(
        encoder, metric, seeds_run, test_rows, overlap, results, splits.train.task, []
    )
    return replace(found, notes=_notes(found, settings) + notes)


def _result(method: str, runs: list[Outcome], baseline: list[Outcome], metric: str) -> MethodScores:
    tests = [run.test for run in runs]
    scores = [test.metrics[metric] for test in tests]
    return MethodScores(
        method,
        scores,
        mean(scores),
        stdev(scores) if len(scores) > 1 else None,
        None if runs is baseline else paired_gap(tests, [run.test for run in baseline], metric),
        median(run.seconds for run in runs),
        round(mean(run.trained_parameters for run in runs)),
    )


def _row(result: MethodScores, metric: str) -> list[str]:
    scale, digits, unit = (1, 3, "") if metric == "pearson" else (100, 1, "%")

    def figure(value: float, sign: str = "") -> str:
        return f"{scale * value:{sign}z.{digits}f}"

    spread = "" if result.spread is None else f" ± {figure(result.spread)}"
    interval, verdict = "", "baseline"
    if gap := result.gap:
        interval = f"{figure(gap.mean, '+')} ({figure(gap.low, '+')} to {figure(gap.high, '+')})"
        verdict = ("better" if gap.mean > 0 else "worse") if gap.is_real else "unclear"
    costs = [f"{result.seconds:,.1f}", f"{result.trained_parameters:,}"]
    return [result.method, figure(result.mean) + unit + spread, interval, verdict, *costs]


def _notes(found: Comparison, settings: Settings) -> list[str]:
    seeds = len(found.seeds)
    over = f"Mean and standard deviation over {seeds} seeds" if seeds > 1 else "One seed"
    notes = [f"{over}, on {found.test_rows:,} test rows a seed, with {found.encoder}."]
    if len(found.results) > 1:
        luck = "the test texts and of the seeds" if seeds > 1 else "the test texts, not of the seed"
        notes.append(
            f"Gaps are to {found.results[0].method}. Each interval allows for the luck of {luck}, "
            "and a gap is unclear when its interval includes zero."
        )
    timing = "Seconds are for training, as if the method had run alone."
    if settings.cache:
        timing += " Encoding is charged at its measured speed; --no-cache times all of it."
    notes.append(timing)
    if found.test_overlap:
        notes.append(
            f"Left out {found.test_overlap:,} test rows that are training or validation rows, "
            "or near-duplicates of them."
        )
    return notes
