from typing import TYPE_CHECKING

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.cli.printing import say, say_table, shorten, shorten_input
from hf_cat.data.labelled import as_record

if TYPE_CHECKING:
    from hf_cat.evaluation.audit import Audit, Repeat

MAX_SUSPECTS_SHOWN, MAX_REPEATS_SHOWN = 20, 10


@flags.including(flags.reading, flags.encoder)
def audit(
    data: flags.Data,
    output: flags.RowsOutput = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """List likely wrong labels, duplicates and conflicts."""
    found = api.audit(data, output, overwrite=overwrite, **options)
    if as_json:
        printing.say_json(
            {
                "rows": found.rows,
                "suspects": [x.record | found.ids_of(x.row) for x in found.suspects],
                "duplicates": list(map(_repeat, found.duplicates)),
                "conflicts": list(map(_repeat, found.conflicts)),
                "notes": found.notes,
            }
        )
        return
    _show(found)
    for line in found.notes:
        say(line)
    say(f"Wrote them all to {output}." if output else "--output FILE or --json gives them all.")


def _show(found: "Audit") -> None:
    say(f"Doubtful labels: {len(found.suspects):,}. The model can be the one that is wrong.")
    heading, style = ("Off by", ",.5g") if found.task == "regression" else ("Doubt", ".0%")
    cells = [
        (row, shorten_input(item), _cell(label), _cell(suggested), format(doubt, style))
        for row, item, label, suggested, doubt in found.suspects[:MAX_SUSPECTS_SHOWN]
    ]
    if cells:
        say_table(["Row", "Text", "Label", "Suggested", heading], cells)
    for title, repeats in (
        ("Repeated texts with conflicting labels", found.conflicts),
        ("Repeated texts with the same label", found.duplicates),
    ):
        say(f"\n{title}: {len(repeats):,}.")
        if repeats:
            say_table(["Rows", "Text", "Labels"], map(_repeat_cells, repeats[:MAX_REPEATS_SHOWN]))
    say()


def _repeat(repeat: "Repeat") -> dict[str, object]:
    return {**as_record(repeat.input), "rows": repeat.rows, "labels": repeat.labels}


def _repeat_cells(repeat: "Repeat") -> tuple[str, str, str]:
    labels = " / ".join(dict.fromkeys(map(_cell, repeat.labels)))
    rows = ", ".join(map(str, repeat.rows))
    return shorten(rows, 24), shorten_input(repeat.input), shorten(labels)


def _cell(label: object) -> str:
    if isinstance(label, list):
        return ", ".join(map(str, label)) or "(none)"
    return f"{label:,.5g}" if isinstance(label, float) else str(label)
