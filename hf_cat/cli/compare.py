from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hf_cat.cli import printing
from hf_cat.cli.options import (
    Data,
    Json,
    Overwrite,
    Test,
    Validation,
    model_settings,
    read_options,
    with_flags,
)
from hf_cat.cli.reading import read_all
from hf_cat.files.atomic import atomic_file, check_output
from hf_cat.files.options import ReadOptions
from hf_cat.metrics.wording import METRICS
from hf_cat.training.settings import CHOICES, Settings

if TYPE_CHECKING:
    from hf_cat.evaluation.comparison import Comparison, Result

METHODS_HELP = (
    f"Any of {', '.join(CHOICES['method'])}, cca, kcca, and with a bag of words for the CNN: bow, "
    "frozen+bow, cca+bow, kcca+bow. Gaps are to the first."
)


@with_flags(options=read_options, settings=model_settings)
def compare(
    data: Data,
    options: ReadOptions,
    settings: Settings,
    methods: Annotated[str, typer.Option(help=METHODS_HELP)] = "frozen,probe,cnn,bow",
    seeds: Annotated[int, typer.Option(min=1, help="How many, counting from --seed.")] = 5,
    validation: Validation = None,
    test: Test = None,
    report: Annotated[Path | None, typer.Option(help="An HTML file to write as well.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train several methods on the same splits and seeds, and show which gaps are real."""
    if report:
        check_output(report, overwrite=overwrite, folder=False)
    splits = read_all(data, options, validation, test)
    names = [name.strip() for name in methods.split(",") if name.strip()]
    printing.note(f"Comparing {', '.join(names)} on {printing.describe(splits.train)}.")
    from hf_cat.compute.processes import state
    from hf_cat.evaluation import comparison

    found = comparison.compare(splits, names, settings, seeds)
    columns = ["Method", METRICS[found.metric].name, "Gap (95% interval)", "Verdict"]
    columns += ["Seconds", "Trained parameters"]
    rows = [_row(result, found.metric) for result in found.results]
    notes = _notes(found, settings)
    if as_json:
        printing.say_json(_as_json(found) | {"task": splits.train.task, "notes": notes})
    else:
        printing.say_table(columns, rows)
        for line in ["", *notes]:
            printing.say(line)
    if report and state().is_main_process:
        from hf_cat.reporting import comparison_report

        scores = {result.method: result.scores for result in found.results}
        title = f"Methods compared on {Path(data).name or data}"
        page = comparison_report(title, columns, rows, scores, found.metric, notes)
        with atomic_file(report) as draft:
            draft.write_text(page, encoding="utf-8")
        printing.note(f"Wrote {report}.")


def _row(result: "Result", metric: str) -> list[str]:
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


def _notes(found: "Comparison", settings: Settings) -> list[str]:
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
            f"Left out {found.test_overlap:,} test rows that are also training or validation rows."
        )
    return notes


def _as_json(found: "Comparison") -> dict[str, Any]:
    whole = asdict(found)
    for entry, result in zip(whole["results"], found.results, strict=True):
        if result.gap:
            entry["gap"]["is_real"] = result.gap.is_real
    return whole
