from typing import Annotated

import typer

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import input_files
from hf_cat.files.write import check_format
from hf_cat.hub.loading import model_files

Text = Annotated[list[str] | None, typer.Option(help="A text, instead of a file. It can repeat.")]


@flags.including(flags.server, flags.asking, flags.reading, without="task")
def predict(
    model: flags.Model,
    data: Annotated[
        str | None, typer.Argument(help="A file, a folder, a Hub id, or - for stdin.")
    ] = None,
    output: flags.RowsOutput = None,
    text: Text = None,
    text_pair: flags.TextPair = None,
    top_k: Annotated[int, typer.Option(min=1, help="Add the runners-up, to this many labels.")] = 1,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="Leave a row undecided below this. By default, the model's."
        ),
    ] = None,
    min_familiarity: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="The same for off-topic texts. 0.05 loses 5% of the others."
        ),
    ] = None,
    labels: Annotated[
        str | None, typer.Option(help="A file that describes the classes, for --llm.")
    ] = None,
    overwrite: flags.Overwrite = False,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Add a prediction and its score to every row. Without --output, print JSON Lines."""
    if (data is None) == (not text):
        raise CatError("Give either a file or --text.")
    source = flags.typed_inputs(text, text_pair) if text else data
    if output:
        check_format(output)
        inputs = input_files(data, labels) + model_files(model)
        check_output(output, overwrite=overwrite, folder=False, inputs=inputs)
    rows = api.predict(
        model,
        source,
        top_k=top_k,
        min_confidence=min_confidence,
        min_familiarity=min_familiarity,
        labels=labels,
        trust_remote_code=trust_remote_code,
        **options,
    )
    if output:
        count = rows.save(output, overwrite=overwrite)
        if as_json:
            asked = rows.fallback.counts if rows.fallback else {}
            done = {"rows": count, "output": str(output), "undecided": rows.undecided}
            printing.say_json(done | asked)
            return
        wrote = f"Wrote {count:,} rows"
        if rows.undecided or min_confidence:
            wrote += f", {rows.undecided:,} of them undecided,"
        printing.say(f"{wrote} to {output}, adding {', '.join(rows.added)}.")
    elif not text:
        rows.save(None)
    elif as_json:
        records = list(rows)
        printing.say_json(records[0] if len(records) == 1 else records)
    else:
        cells = [[printing.cell(row[column]) for column in rows.columns] for row in rows]
        printing.say_table(rows.columns, cells)
