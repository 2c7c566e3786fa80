"""The path from class names, through a few labels, to a tested model, on a bundled sample."""

import json
import shlex
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from hf_cat import api
from hf_cat.cli import flags, printing
from hf_cat.cli.label import label
from hf_cat.cli.printing import say
from hf_cat.cli.train import show
from hf_cat.data.collection import Sources
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import input_files
from hf_cat.files.names import PICKED
from hf_cat.files.write import write_rows

TEST_ROWS = 100
ROWS_TO_LABEL = 30
NEW_TEXTS = [
    "I was charged twice for the same order",
    "The parcel says delivered but it's not here",
    "App crashes whenever I open the settings",
    "Does the blue one come in a larger size?",
]


def demo(
    output: Annotated[Path | None, flags.output("A folder to keep the model in.")] = None,
    encoder: Annotated[str | None, typer.Option(help="A Hub id or folder.")] = None,
    overwrite: flags.Overwrite = False,
    in_browser: Annotated[
        bool, typer.Option("--label", help="Label the sample yourself, in the browser.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For --label.")] = 0,
    browser: flags.Browser = True,
    as_json: Annotated[bool, typer.Option("--json", help="With --label, print the url.")] = False,
) -> None:
    """Train from class names, add a few labels and compare, on a sample of support messages."""
    lines = (resources.files("hf_cat.data") / "demo.jsonl").read_bytes().splitlines()
    rows = list(map(json.loads, lines))
    if in_browser:
        with TemporaryDirectory() as scratch:
            sample, folder = Path(scratch, "sample.csv"), output or Path(scratch)
            write_rows(sample, ["text"], rows)
            classes = ",".join(sorted({row["label"] for row in rows}))
            printing.note("The sample is model-written.")
            if not output:
                printing.note("--output keeps your answers.")
            options = {"port": port, "browser": browser, "as_json": as_json, "encoder": encoder}
            label([str(sample)], folder / "labelled.csv", classes, overwrite=overwrite, **options)
        return
    if as_json:
        raise CatError("--json goes with --label here.")
    if output:
        check_output(output, overwrite=overwrite, folder=True, inputs=input_files(encoder))
    test, answers = rows[:TEST_ROWS], {row["text"]: row["label"] for row in rows[TEST_ROWS:]}
    texts, names = [{"text": text} for text in answers], sorted(set(answers.values()))
    labels = f"--labels {shlex.quote(','.join(names))}"
    say("The sample is model-written and model-labelled, so its scores say nothing of real data.")

    _step("1. From names alone", f"train tickets.csv {labels} --output first")
    first = api.train(texts, labels=names, encoder=encoder)
    show(first.result, None)

    _step("2. What to label", f"suggest tickets.csv {labels} --count {ROWS_TO_LABEL} -o next.xlsx")
    picked = api.suggest(texts, ROWS_TO_LABEL, labels=names, encoder=encoder).suggestions
    sheet = [{"text": x.text, PICKED: x.picked, "label": answers[x.text]} for x in picked]
    say(f"You would fill in {len(sheet)} rows. Here the sample's own labels stand in for yours.")

    _step("3. Train on both", f"train tickets.csv next.xlsx {labels} --output better")
    better = api.train(
        Sources([texts, sheet]), output, labels=names, encoder=encoder, overwrite=overwrite
    )
    show(better.result, output)

    _step("4. Is it better?", "evaluate better test.csv --against first")
    printing.say_against(api.evaluate(better, test, against=first))
    say()
    predictions = api.predict(better, NEW_TEXTS)
    cells = [(row["text"], row["prediction"], f"{row['score']:.0%}") for row in predictions]
    printing.say_table(["New text", "Prediction", "Score"], cells)
    say("\nNow with your own file: hf-cat train your-file.csv --labels one,other --output my-model")


def _step(title: str, command: str) -> None:
    say(f"\n{title}: hf-cat {command}")
