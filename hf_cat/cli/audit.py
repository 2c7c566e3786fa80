from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hf_cat.cli import printing
from hf_cat.cli.options import (
    Cache,
    Data,
    Encoder,
    Json,
    MaxLength,
    Overwrite,
    RowsOutput,
    Seed,
    read_options,
    with_flags,
)
from hf_cat.cli.printing import say, say_table, shorten
from hf_cat.data.labelled import Input, as_record, halves
from hf_cat.data.read import read_labelled
from hf_cat.files.atomic import check_output
from hf_cat.files.options import ReadOptions
from hf_cat.files.write import check_format, write_rows
from hf_cat.training.settings import Settings

if TYPE_CHECKING:
    from hf_cat.evaluation.audit import Audit, Repeat, Suspect

MAX_SUSPECTS_SHOWN, MAX_REPEATS_SHOWN = 20, 10


@with_flags(options=read_options)
def audit(
    data: Data,
    options: ReadOptions,
    output: RowsOutput = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    max_length: MaxLength = None,
    cache: Cache = True,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """List likely wrong labels, duplicates and conflicts."""
    settings = Settings(encoder=encoder, seed=seed, max_length=max_length, cache=cache)
    if output:
        check_format(output)
        check_output(output, overwrite=overwrite, folder=False)
    rows = read_labelled(data, options)
    printing.note(f"Auditing {printing.describe(rows)}.")
    from hf_cat.compute.processes import state
    from hf_cat.evaluation import audit as auditing

    found = auditing.audit(rows, settings)
    notes = rows.reading.remarks + found.notes
    if output and state().is_main_process:
        texts = list(as_record(rows.inputs[0]))
        columns = ["problem", "row", *texts, "label", "suggested_label", "doubt", "first_row"]
        write_rows(output, columns, _records(found))
    if as_json:
        printing.say_json(
            {
                "rows": len(rows),
                "suspects": list(map(_suspect, found.suspects)),
                "duplicates": list(map(_repeat, found.duplicates)),
                "conflicts": list(map(_repeat, found.conflicts)),
                "notes": notes,
            }
        )
        return
    _show(found, numbers=rows.task == "regression")
    for line in notes:
        say(line)
    say(f"Wrote them all to {output}." if output else "--output FILE or --json gives them all.")


def _show(found: "Audit", numbers: bool) -> None:
    say(f"Doubtful labels: {len(found.suspects):,}. The model can be the one that is wrong.")
    if found.suspects:
        say_table(
            ["Row", "Text", "Label", "Suggested", "Off by" if numbers else "Doubt"],
            [
                (row, _short(item), _cell(label), _cell(suggested), _doubt(doubt, numbers))
                for row, item, label, suggested, doubt in found.suspects[:MAX_SUSPECTS_SHOWN]
            ],
        )
    for title, repeats in (
        ("Repeated texts with conflicting labels", found.conflicts),
        ("Repeated texts with the same label", found.duplicates),
    ):
        say(f"\n{title}: {len(repeats):,}.")
        if repeats:
            say_table(["Rows", "Text", "Labels"], map(_repeat_cells, repeats[:MAX_REPEATS_SHOWN]))
    say()


def _records(found: "Audit") -> Iterator[dict[str, Any]]:
    for suspect in found.suspects:
        yield {"problem": "suspect", **_suspect(suspect)}
    for problem, repeats in (("conflict", found.conflicts), ("duplicate", found.duplicates)):
        for item, rows, labels in repeats:
            shared = {"problem": problem, **as_record(item), "first_row": rows[0]}
            yield from (shared | {"row": n, "label": y} for n, y in zip(rows, labels, strict=True))


def _suspect(suspect: "Suspect") -> dict[str, Any]:
    row, item, label, suggested, doubt = suspect
    return {
        "row": row,
        **as_record(item),
        "label": label,
        "suggested_label": suggested,
        "doubt": doubt,
    }


def _repeat(repeat: "Repeat") -> dict[str, Any]:
    return {**as_record(repeat.input), "rows": repeat.rows, "labels": repeat.labels}


def _repeat_cells(repeat: "Repeat") -> tuple[str, str, str]:
    labels = " / ".join(dict.fromkeys(map(_cell, repeat.labels)))
    return shorten(", ".join(map(str, repeat.rows)), 24), _short(repeat.input), shorten(labels)


def _short(item: Input) -> str:
    return "\n".join(map(shorten, halves(item)))


def _cell(label: Any) -> str:
    if isinstance(label, list):
        return ", ".join(map(str, label)) or "(none)"
    return f"{label:,.5g}" if isinstance(label, float) else str(label)


def _doubt(doubt: float, numbers: bool) -> str:
    return _cell(doubt) if numbers else f"{doubt:.0%}"
