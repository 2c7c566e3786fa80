from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from hf_cat.cli import printing
from hf_cat.cli.options import Data, Json, Model, Overwrite, read_options, with_flags
from hf_cat.data.read import read_for_model
from hf_cat.files.atomic import atomic_file, check_output
from hf_cat.files.options import ReadOptions


@with_flags(options=read_options, without="task")
def evaluate(
    model: Model,
    data: Data,
    options: ReadOptions,
    report: Annotated[Path | None, typer.Option(help="Write a report to this HTML file.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Score a model on labelled texts: a file, or a data set's test split."""
    if report:
        check_output(report, overwrite=overwrite, folder=False)
    from hf_cat.compute.processes import state
    from hf_cat.hub.checkpoint import load_predictor
    from hf_cat.reporting import evaluation_report

    predictor = load_predictor(model)
    config = predictor.config
    rows = read_for_model(
        data,
        replace(options, task=config.task),
        like=[] if config.task == "regression" else config.labels,
        trained_columns=tuple(config.text_columns),
        pairs=config.pair_encoding is not None,
    )
    scored = predictor.scored(rows, "on the given rows")
    notes = rows.reading.remarks + printing.unseen_notes(scored)
    if report and state().is_main_process:
        page = evaluation_report(f"{Path(model).name} on {Path(data).name}", scored, notes)
        with atomic_file(report) as draft:
            draft.write_text(page, encoding="utf-8")
        printing.note(f"Wrote the report to {report}.")
    if as_json:
        printing.say_json(printing.scores_as_json(scored) | {"notes": notes})
        return
    printing.say_scores("Test", scored)
    for line in notes:
        printing.say(line)
