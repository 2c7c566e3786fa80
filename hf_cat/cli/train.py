from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_cat import api
from hf_cat.api.from_data import REPORT
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.cli.printing import say
from hf_cat.training.settings import CHOICES

if TYPE_CHECKING:
    from hf_cat.training.results import TrainingResult

DEMO_TEXTS = [
    "I was charged twice for the same order",
    "The parcel says delivered but it's not here",
    "App crashes whenever I open the settings",
    "Does the blue one come in a larger size?",
]


def method_flags(
    method: Annotated[str, typer.Option(help=", ".join(CHOICES["method"]) + ".")] = "auto",
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Estimate by refitting every stage five times.")
    ] = False,
    lora_rank: Annotated[int | None, typer.Option(help="Tune the encoder through LoRA.")] = None,
    gradual_unfreezing: Annotated[
        bool, typer.Option("--gradual-unfreezing", help="Tune more of the encoder each epoch.")
    ] = False,
    checkpoints: Annotated[
        str | None, typer.Option(help="A folder to save epochs in and resume from.")
    ] = None,
) -> None:
    """The flags that only `train` has."""


@flags.including(method_flags, flags.reading, flags.encoder, flags.model)
def train(
    data: flags.Data,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder to save the model in.")
    ],
    validation: flags.Validation = None,
    test: flags.Test = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Train a model on labelled texts, and save it."""
    trained = api.train(
        data, output, validation=validation, test=test, overwrite=overwrite, **options
    )
    if as_json:
        printing.say_json(_as_json(trained.result) | {"output": str(output)})
    else:
        _show(trained.result, output)


def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder to keep the model in.")
    ] = None,
    encoder: Annotated[str | None, typer.Option(help="A Hub id or folder.")] = None,
    overwrite: flags.Overwrite = False,
) -> None:
    """Train on a bundled sample of support messages, then predict."""
    with resources.as_file(resources.files("hf_cat.data") / "demo.jsonl") as sample:
        trained = api.train(sample, output, overwrite=overwrite, method="frozen", encoder=encoder)
    say("The sample is model-written and model-labelled, so its score says nothing of real data.")
    _show(trained.result, output)
    say()
    rows = api.predict(trained.model, DEMO_TEXTS)
    cells = [(row["text"], row["prediction"], f"{row['score']:.0%}") for row in rows]
    printing.say_table(["New text", "Prediction", "Score"], cells)
    say("\nNow with your own file: hf-cat train your-file.csv --output my-model")


def _as_json(result: "TrainingResult") -> dict[str, object]:
    reading = result.data.labelled.reading
    return {
        "method": result.method,
        "encoder": result.encoder,
        "task": result.config.task,
        "text_column": reading.text_column,
        "label_column": reading.label_column,
        "seconds": sum(result.timings.values()),
        **printing.scores_as_json(result.test or result.estimate),
        "train_rows": len(result.data.labelled),
        "estimate": result.estimate and printing.scores_as_json(result.estimate),
        "test_overlap": result.test_overlap,
        "notes": result.notes,
    }


def _show(result: "TrainingResult", output: Path | None) -> None:
    seconds = sum(result.timings.values())
    say(f"Trained in {seconds:.0f} s with the {result.method} method on {result.encoder}.")
    if result.estimate:
        printing.say_scores("Estimated", result.estimate)
    if result.test:
        printing.say_scores("Test", result.test)
    for line in result.notes:
        say(line)
    if output:
        if (output / REPORT).exists():
            say(f"Is it good enough? Open {output / REPORT} in a browser.")
        estimator = "CatRegressor" if result.config.task == "regression" else "CatClassifier"
        say(f"Saved to {output}. In Python:")
        loading = f"{estimator}.from_pretrained({str(output)!r})"
        say(f"  from hf_cat import {estimator}; model = {loading}")
