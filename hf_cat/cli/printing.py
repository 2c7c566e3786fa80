"""Results go to stdout and everything else to stderr, from the main process alone."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hf_cat.data.labelled import LabelledTexts
from hf_cat.metrics.wording import METRICS, figure

if TYPE_CHECKING:
    from hf_cat.metrics.scored import Scored

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(line: str = "") -> None:
    if _is_main():
        print(printable(line))


def note(line: str) -> None:
    if _is_main():
        print(printable(line), file=sys.stderr)


def say_json(result: Any) -> None:
    if _is_main():
        print(json.dumps(result, indent=2))


def say_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))  # `Text` is never markup
    if _is_main():
        Console().print(table)


def say_styled(text: Text) -> None:
    if _is_main():
        Console().print(text)


def printable(text: str) -> str:
    """A user's text must not steer the terminal."""
    return CONTROL.sub("\ufffd", text)


def shorten(text: str, most: int = 90) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1] + "…"


def describe(data: LabelledTexts) -> str:
    kind = data.task.replace("_", "-")
    classes = f", {len(data.class_counts):,} classes" if data.class_counts else ""
    return f"{len(data):,} {'pairs' if data.has_pairs else 'rows'} ({kind}{classes})"


def say_scores(title: str, scored: "Scored") -> None:
    metrics, headline = dict(scored.metrics), scored.headline
    name, value = METRICS[headline].in_sentence, figure(metrics.pop(headline), headline)
    low, high = (figure(end, headline) for end in scored.interval())
    say(f"{title} {name}: {value} (95% interval {low} to {high})")
    say(f"  Measured {scored.how} ({len(scored.data):,} rows).")
    if scored.task == "classification":
        del metrics["f1_micro"]  # the same as accuracy
    say("  " + ", ".join(f"{METRICS[key].name} {figure(x, key)}" for key, x in metrics.items()))


def scores_as_json(scored: "Scored") -> dict[str, Any]:
    return {
        "rows": len(scored.data),
        "metrics": scored.metrics,
        "interval": {scored.headline: scored.interval()},
        "scored": scored.how,
        "unseen_labels": scored.unseen,
    }


def unseen_notes(scored: "Scored") -> list[str]:
    names = ", ".join(map(repr, scored.unseen[:20])) + (" and more" if scored.unseen[20:] else "")
    return [f"Labels that the model never saw count as errors: {names}."] if scored.unseen else []


def _is_main() -> bool:
    # Every launcher sets these two, and asking Accelerate would mean importing torch.
    return "WORLD_SIZE" not in os.environ or os.environ.get("RANK", "0") == "0"
