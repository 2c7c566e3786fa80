from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_cat import api
from hf_cat.api.commands import encoder_options
from hf_cat.api.options import ENCODING, READING, Option, parse_options
from hf_cat.cli import flags, printing
from hf_cat.cli.printing import say
from hf_cat.data.collection import Sources
from hf_cat.files.table import free_name

if TYPE_CHECKING:
    from hf_cat.selection.sheet import Suggestions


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
        model = free_name("model", (path.name for path in Path().glob("model*")))
        kept = _training_options(found, options)
        printing.say_command("train", *data, output, labels=labels, **kept, output=model)
    else:
        cells = [
            (x.row, printing.shorten(str(x.text)), printing.cell(x.prediction), x.picked)
            for x in rows
        ]
        printing.say_table(["Row", "Text", "Model's guess", "Picked"], cells)
    for line in found.notes:
        say(line)


def _training_options(found: "Suggestions", options: dict[str, Option]) -> dict[str, Option]:
    """The flags with which `train` reads and encodes the rows as `suggest` did."""
    rows = found.collection.splits.train
    kept = {name: value for name, value in options.items() if name in READING}
    # By name, since a column's number is not the same in the sheet.
    if kept["text_column"]:
        kept["text_column"] = rows.reading.text_columns
    if kept["label_column"]:
        kept["label_column"] = rows.reading.label_columns
    if rows.task == "multi_label":  # the sheet alone may not show it
        kept["task"] = rows.task
    return kept | encoder_options(parse_options(options, ENCODING)[1])
