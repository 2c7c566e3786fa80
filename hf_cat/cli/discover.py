from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.cli.printing import say, shorten
from hf_cat.data.collection import Sources

if TYPE_CHECKING:
    from hf_cat.discovery.groups import Discovery, Group

KEYWORDS_SHOWN = 6


@flags.including(flags.server, flags.reading, flags.encoder, without="task")
def discover(
    data: flags.SeveralData,
    output: Annotated[Path | None, flags.output("A .yaml file of classes, for --labels.")] = None,
    count: Annotated[
        int | None, typer.Option(help="How many groups. By default, up to 20.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Give only the groups that this model has no class for.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="Divide the rows that have this label into new classes.")
    ] = None,
    labels: Annotated[
        str | None, typer.Option(help="The classes so far, to keep with --model or --split.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write a map to this HTML file.")] = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Group the texts and propose classes, or find a class that a model lacks."""
    found = api.discover(
        Sources(data),
        count,
        output,
        model=model,
        split=split,
        labels=labels,
        report=report,
        overwrite=overwrite,
        **options,
    )
    if as_json:
        groups = [_as_json(group, len(data)) for group in found.groups]
        printing.say_json({"rows": found.rows, "groups": groups, "notes": found.notes})
        return
    _show(found)
    for line in found.notes:
        say(line)
    if report:
        say(f"Wrote the map to {report}.")
    if output:
        say(f"Wrote {output}. Edit it, and pass it to train, label or annotate as --labels.")
    elif found.groups:
        say("--output classes.yaml writes them as classes.")


def _show(found: "Discovery") -> None:
    say(found.verdict)
    for number, group in enumerate(found.groups, 1):
        say(f"\n{number}. {group.name}: {group.size:,} rows ({group.size / found.rows:.0%})")
        if group.description:
            say(f"   {group.description}")
        say(f"   Keywords: {', '.join(group.keywords[:KEYWORDS_SHOWN]) or 'none'}")
        say(f"   Typical: {shorten(group.typical[0])}")
        if found.seeks_new:
            say(f"   The model mostly answers: {group.closest}")
    if pairs := found.closest_pairs:
        say("\nThe most alike groups. Merge two only if they are one class to you:")
        for one, other in pairs:
            say(f"  {one} + {other}")
    say()


def _as_json(group: "Group", files: int) -> dict[str, object]:
    keys = ("name", "size", "keywords", "description", "typical", "closest", "similarity", "texts")
    rows = group.rows if files == 1 else None  # a number would not say which file it is in
    return {key: getattr(group, key) for key in keys} | {"rows": rows}
