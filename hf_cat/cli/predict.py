from collections import deque
from typing import Annotated

import typer

from hf_cat.cli import printing
from hf_cat.cli.options import (
    Json,
    Model,
    Overwrite,
    RowsOutput,
    TextPair,
    read_options,
    with_flags,
)
from hf_cat.cli.reading import typed_inputs
from hf_cat.data.labelled import as_record
from hf_cat.data.unlabelled import open_inputs
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.options import ReadOptions
from hf_cat.files.write import check_format, write_rows

Text = Annotated[list[str] | None, typer.Option(help="A text, instead of a file. It can repeat.")]


@with_flags(options=read_options, without="task")
def predict(
    model: Model,
    options: ReadOptions,
    data: Annotated[
        str | None, typer.Argument(help="A file, a folder, a Hub id, or - for stdin.")
    ] = None,
    output: RowsOutput = None,
    text: Text = None,
    text_pair: TextPair = None,
    top_k: Annotated[int, typer.Option(min=1, help="Add the runners-up, to this many labels.")] = 1,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Leave a row undecided below this score.")
    ] = 0.0,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Add a prediction and its score to every row. Without --output, print JSON Lines."""
    if (data is None) == (not text):
        raise CatError("Give either a file or --text.")
    inputs = typed_inputs(text or [], text_pair or [])
    if output:
        check_format(output)
        check_output(output, overwrite=overwrite, folder=False)
    from hf_cat.compute.processes import state
    from hf_cat.hub.checkpoint import load_predictor
    from hf_cat.inference.answers import Answers

    predictor = load_predictor(model)
    config = predictor.config
    if data is None:
        answers = Answers(predictor, list(as_record(inputs[0])), top_k, min_confidence)
        records = answers.add_to((as_record(x), x) for x in inputs)
    else:
        pairs = config.pair_encoding is not None
        rows = open_inputs(data, options, pairs=pairs, trained_columns=tuple(config.text_columns))
        for line in rows.notes:
            printing.note(line)
        answers = Answers(predictor, rows.columns, top_k, min_confidence)
        records = answers.add_to(rows)

    if not state().is_main_process:
        deque(records, maxlen=0)  # do this process's share of the work
    elif data is None and not output:
        _show(list(records), answers.columns, as_json)
    else:
        count = write_rows(output, answers.columns, records)
        if output and as_json:
            printing.say_json(
                {"rows": count, "output": str(output), "undecided": answers.undecided}
            )
        elif output:
            undecided = f", {answers.undecided:,} of them undecided," if min_confidence else ""
            printing.say(
                f"Wrote {count:,} rows{undecided} to {output}, adding {', '.join(answers.added)}."
            )


def _show(records: list[dict], columns: list[str], as_json: bool) -> None:
    if as_json:
        printing.say_json(records[0] if len(records) == 1 else records)
        return
    cells = [[_cell(record[column]) for column in columns] for record in records]
    printing.say_table(columns, cells)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:,.3f}"
    return "" if value is None else printing.shorten(str(value))
