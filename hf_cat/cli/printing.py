"""Results go to stdout and everything else to stderr, from the main process alone."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hf_cat.api.commands import arguments, command_line
from hf_cat.data.labelled import Input, halves
from hf_cat.estimation.wording import METRICS, difference, figure
from hf_cat.launch import is_main_process

if TYPE_CHECKING:
    from hf_cat.estimation.scored import Scored

ENDS_SHOWN = 8  # the classes that lost most, and those that gained most
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(line: str = "") -> None:
    if is_main_process():
        print(printable(line))


def note(line: str) -> None:
    if is_main_process():
        print(printable(line), file=sys.stderr)


def say_json(result: object) -> None:
    say(json.dumps(result, indent=2))


def say_listening(url: str, doing: str, as_json: bool) -> None:
    """One line, at once, for a program that waits for it."""
    print(json.dumps({"url": url}) if as_json else f"{doing} at {url}\nCtrl+C stops.", flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))  # `Text` is never markup
    say_styled(table)


def say_styled(content: Text | Table) -> None:
    if is_main_process():
        Console().print(content)


def printable(text: str) -> str:
    """A user's text must not steer the terminal."""
    return CONTROL.sub("\ufffd", text)


def shorten(text: str, limit: int = 90) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def shorten_input(item: Input) -> str:
    """A line for each text of a pair."""
    return "\n".join(map(shorten, halves(item)))


def cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if isinstance(value, float):
        return f"{value:,.3f}"
    return "" if value is None else shorten(str(value))


def say_command(name: str, *paths: str | Path, **options: object) -> None:
    say(f"  {command_line(arguments(name, paths, options))}")


def say_baseline_warning(scored: "Scored | None", notes: list[str]) -> list[str]:
    """Say so if the model has learnt nothing, and give the notes that are left to say."""
    from hf_cat.estimation.baseline import baseline_warning

    if warning := baseline_warning(scored):
        say(warning)
    return [line for line in notes if line != warning]


def say_against(scored: "Scored") -> None:
    """How a model differs from the older one that it was scored against, if any."""
    if not (against := getattr(scored, "against", None)):
        return
    metric, gap = against.new.headline, against.gap
    new, old = (figure(one.metrics[metric], metric) for one in (against.new, against.old))
    mean, low, high = (difference(x, metric) for x in (gap.mean, gap.low, gap.high))
    say(
        f"{against.verdict}\n"
        f"  {METRICS[metric].name} {new} against {old}: {mean} (95% interval {low} to {high})"
    )
    if against.classes:
        say(f"  Rows fixed: {len(against.fixed):,}. Rows broken: {len(against.broken):,}.")
        cells = [
            (x.label, x.rows, figure(x.old_f1), figure(x.new_f1), x.fixed, x.broken)
            for x in against.classes
        ]
        shown = cells if len(cells) <= 2 * ENDS_SHOWN else cells[:ENDS_SHOWN] + cells[-ENDS_SHOWN:]
        say_table(["Label", "Rows", "Old F1", "New F1", "Fixed", "Broken"], shown)


def say_scores(title: str, scored: "Scored") -> None:
    metrics, headline = dict(scored.metrics), scored.headline
    name, value = METRICS[headline].in_sentence, figure(metrics.pop(headline), headline)
    low, high = (figure(end, headline) for end in scored.interval())
    value = f"{value} or better" if scored.is_floor else value
    say(f"{title} {name}: {value} (95% interval {low} to {high})")
    say(f"  Measured {scored.how} ({len(scored.data):,} rows).")
    if scored.task == "classification":
        del metrics["f1_micro"]  # the same as accuracy
    say("  " + ", ".join(f"{METRICS[key].name} {figure(x, key)}" for key, x in metrics.items()))


def scores_as_json(scored: "Scored | None") -> dict[str, object]:
    if scored is None:
        return {
            "rows": 0,
            "metrics": {},
            "interval": {},
            "scored": None,
            "unseen_labels": [],
            "classes": {},
        }
    from hf_cat.estimation.classes import class_scores

    classes = [] if scored.task == "regression" else class_scores(scored)
    figures = ("rows", "precision", "recall", "f1")
    return {
        "rows": len(scored.data),
        "metrics": scored.metrics,
        "interval": {scored.headline: scored.interval()},
        "scored": scored.how,
        "unseen_labels": scored.unseen,
        "classes": {str(x.label): {name: getattr(x, name) for name in figures} for x in classes},
    }
