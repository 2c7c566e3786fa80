from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.cli.next_step import say_train_command
from hf_cat.cli.printing import say
from hf_cat.data.collection import Sources
from hf_cat.errors import CatError

if TYPE_CHECKING:
    from hf_cat.annotation.annotating import DryRun


@flags.including(flags.server, flags.asking, flags.reading, flags.encoder)
def annotate(
    data: flags.SeveralData,
    output: flags.RowsOutput = None,
    labels: flags.Labels = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the prompt and the tokens, and send nothing.")
    ] = False,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Have a language model label the rows that are worth most."""
    if not (output or dry_run):
        raise CatError("Name a file for the answers with --output, or try --dry-run.")
    found = api.annotate(
        Sources(data), output=output, labels=labels, dry_run=dry_run, overwrite=overwrite, **options
    )
    from hf_cat.annotation.annotating import DryRun

    if isinstance(found, DryRun):
        _show_dry_run(found, as_json)
    elif as_json:
        printing.say_json(asdict(found.tally) | {"output": str(output), "notes": found.notes})
    else:
        say(f"Wrote {len(found.labels):,} rows to {output}, model-labelled by {options['llm']}.")
        for line in found.notes:
            say(line)
        if output and found.labels:
            say("Next, train on them:")
            say_train_command(found.collection, [*data, output], labels, options)


def _show_dry_run(plan: "DryRun", as_json: bool) -> None:
    if as_json:
        spent = dict.fromkeys(("answered", "failed", "requests", "tokens"), 0)
        expected = {"expected_requests": plan.requests, "expected_tokens": plan.tokens}
        printing.say_json(spent | expected | {"messages": plan.messages})
        return
    for message in plan.messages:
        say(f"[{message['role']}]\n{message['content']}\n")
    say(
        f"Nothing was sent. Up to {plan.requests:,} such requests take about {plan.tokens:,} "
        "tokens, and more if the model reasons first."
    )
