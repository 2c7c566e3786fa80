from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.cli.printing import say, say_table
from hf_cat.data.collection import Sources

if TYPE_CHECKING:
    from hf_cat.counting.counts import Counts, Share
    from hf_cat.data.labelled import Label

MAX_COLUMNS = 2  # of classes, in the table of parts


@flags.including(flags.reading, without="task")
def count(
    model: flags.Model,
    data: Annotated[
        list[str], typer.Argument(help="The texts, and any filled sheet of `suggest --random`.")
    ],
    by: Annotated[str | None, typer.Option(help="A column of categories or dates.")] = None,
    period: Annotated[str | None, typer.Option(help="For dates: day, week or month.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.")
    ] = None,
    output: flags.RowsOutput = None,
    report: Annotated[Path | None, typer.Option(help="Write the plots to this HTML file.")] = None,
    overwrite: flags.Overwrite = False,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Give each class's share of the texts, corrected for the model's mistakes."""
    found = api.count(
        model,
        Sources(data),
        output,
        by=by,
        period=period,
        day_first=day_first,
        report=report,
        overwrite=overwrite,
        trust_remote_code=trust_remote_code,
        **options,
    )
    if as_json:
        printing.say_json(_as_json(found))
        return
    _show(found)
    for line in found.notes:
        say(line)
    for path in filter(None, (output, report)):
        say(f"Wrote {path}.")


def _show(found: "Counts") -> None:
    header = ["Class", "Share (95% interval)" if found.has_intervals else "Share of the answers"]
    rows: list[list[object]] = [[*item] for item in found.shares.items()]
    if found.changes:
        header.append(f"By {found.period or found.by}")
        rows = [[*row, found.changes.get(x, "")] for row, x in zip(rows, found.shares, strict=True)]
    say(f"{found.rows:,} texts")
    say_table(header, rows)
    if found.parts:
        shown = found.most_telling[:MAX_COLUMNS]
        say()
        say_table(
            [found.part_heading, "Rows", *map(str, shown)],
            ([name, f"{x.rows:,}", *map(x.shares.get, shown)] for name, x in found.parts.items()),
        )
        if len(shown) < len(found.most_telling):
            say("--output, --report and --json have every class.")
    say()


def _as_json(found: "Counts") -> dict[str, object]:
    def by_class(shares: "dict[Label, Share]") -> dict[str, object]:
        return {str(label): one._asdict() for label, one in shares.items()}

    return {
        "rows": found.rows,
        "method": found.method,
        "shares": by_class(found.shares),
        "by": found.by,
        "period": found.period,
        "method_of_parts": found.method_of_parts,
        "parts": {
            k: {"rows": x.rows, "shares": by_class(x.shares)} for k, x in found.parts.items()
        },
        "changes": {str(label): change for label, change in found.changes.items()},
        "notes": found.notes,
    }
