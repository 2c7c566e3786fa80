from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing

if TYPE_CHECKING:
    from hf_cat.estimation.scored import Scored


@flags.including(flags.reading, without="task")
def evaluate(
    model: flags.Model,
    data: flags.Data,
    against: Annotated[str | None, typer.Option(help="An older model to compare with.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write a report to this HTML file.")] = None,
    overwrite: flags.Overwrite = False,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Score a model on labelled texts: a file, or a data set's test split."""
    options |= {"against": against, "report": report, "overwrite": overwrite}
    scored = api.evaluate(model, data, trust_remote_code=trust_remote_code, **options)
    if report:
        printing.note(f"Wrote the report to {report}.")
    if as_json:
        printing.say_json(_as_json(scored))
        return
    notes = printing.say_baseline_warning(scored, scored.notes)
    printing.say_scores("Test", scored)
    printing.say_against(scored)
    for line in notes:
        printing.say(line)


def _as_json(scored: "Scored") -> dict[str, object]:
    result = printing.scores_as_json(scored) | {"notes": scored.notes}
    if against := getattr(scored, "against", None):
        result["against"] = {
            "metric": against.new.headline,
            "rows": len(against.new.data),
            "new_metrics": against.new.metrics,
            "metrics": against.old.metrics,
            "difference": against.gap.mean,
            "interval": [against.gap.low, against.gap.high],
            "classes": {str(one.label): one._asdict() for one in against.classes},
            "fixed": [row._asdict() for row in against.fixed],
            "broken": [row._asdict() for row in against.broken],
        }
    return result
