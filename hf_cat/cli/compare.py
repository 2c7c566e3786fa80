from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.training.settings import CHOICES

METHODS_HELP = (
    f"Any of {', '.join(CHOICES['method'])}, cca, kcca, and with a bag of words for the CNN: bow, "
    "frozen+bow, cca+bow, kcca+bow. Gaps are to the first."
)


@flags.including(flags.reading, flags.encoder, flags.model)
def compare(
    data: flags.Data,
    methods: Annotated[str, typer.Option(help=METHODS_HELP)] = "frozen,probe,cnn,bow",
    seeds: Annotated[int, typer.Option(min=1, help="How many, counting from --seed.")] = 5,
    validation: flags.Validation = None,
    test: flags.Test = None,
    report: Annotated[Path | None, typer.Option(help="An HTML file to write as well.")] = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Train several methods on the same splits and seeds, and show which gaps are real."""
    options |= {"validation": validation, "test": test, "report": report, "overwrite": overwrite}
    found = api.compare(data, methods, seeds=seeds, **options)
    if as_json:
        printing.say_json({key: x for key, x in asdict(found).items() if key != "input_files"})
    else:
        printing.say_table(*found.table())
        for line in ["", *found.notes]:
            printing.say(line)
    if report:
        printing.note(f"Wrote {report}.")
