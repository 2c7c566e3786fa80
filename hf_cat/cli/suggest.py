from typing import Annotated

import typer

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.cli.next_step import say_train_command
from hf_cat.cli.printing import say
from hf_cat.data.collection import Sources


@flags.including(flags.reading, flags.encoder)
def suggest(
    data: flags.SeveralData,
    count: Annotated[int, typer.Option(help="How many rows to pick.")] = 50,
    output: flags.RowsOutput = None,
    labels: flags.Labels = None,
    random: Annotated[
        bool, typer.Option("--random", help="Draw only random rows, which give the estimate.")
    ] = False,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Pick the unlabelled rows that are worth labelling next."""
    found = api.suggest(
        Sources(data), count, output, labels=labels, random=random, overwrite=overwrite, **options
    )
    rows = found.suggestions
    if as_json:
        keys = ("row", "text", "prediction", "score", "picked")
        listed = [{key: getattr(row, key) for key in keys} for row in rows]
        printing.say_json(
            {"suggestions": listed, "output": output and str(output), "notes": found.notes}
        )
        return
    if output:
        say(f"Wrote {len(rows):,} rows to {output}. Fill in its last column, then train on it too:")
        say_train_command(found.collection, [*data, output], labels, options)
    else:
        cells = [
            (x.row, printing.shorten(str(x.text)), printing.cell(x.prediction), x.picked)
            for x in rows
        ]
        printing.say_table(["Row", "Text", "Model's guess", "Picked"], cells)
    for line in found.notes:
        say(line)
