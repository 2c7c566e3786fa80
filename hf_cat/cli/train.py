from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hf_cat.cli import printing
from hf_cat.cli.options import (
    Data,
    Json,
    Overwrite,
    Test,
    Validation,
    model_settings,
    read_options,
    with_flags,
)
from hf_cat.cli.printing import note, say
from hf_cat.cli.reading import read_all
from hf_cat.data.labelled import Splits
from hf_cat.data.read import read_splits
from hf_cat.data.splits import without_overlap
from hf_cat.files.atomic import check_output
from hf_cat.files.options import ReadOptions
from hf_cat.training.settings import CHOICES, Settings

if TYPE_CHECKING:
    from hf_cat.training.pipeline import Trained

REPORT = "report.html"
DEMO_TEXTS = [
    "I was charged twice for the same order",
    "The parcel says delivered but it's not here",
    "App crashes whenever I open the settings",
    "Does the blue one come in a larger size?",
]


@with_flags(options=read_options, settings=model_settings)
def train(
    data: Data,
    options: ReadOptions,
    settings: Settings,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder to save the model in.")
    ],
    method: Annotated[str, typer.Option(help=", ".join(CHOICES["method"]) + ".")] = "auto",
    validation: Validation = None,
    test: Test = None,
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
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a model on labelled texts, and save it."""
    settings = replace(
        settings,
        method=method,
        cross_validate=cross_validate,
        lora_rank=lora_rank,
        gradual_unfreezing=gradual_unfreezing,
        checkpoints=checkpoints,
    )
    check_output(output, overwrite=overwrite, folder=True)
    if checkpoints:
        check_output(checkpoints, overwrite=True, folder=True)
    _train_and_report(read_all(data, options, validation, test), settings, output, as_json)


def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder to keep the model in.")
    ] = None,
    encoder: Annotated[str | None, typer.Option(help="A Hub id or folder.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train on a bundled sample of support messages, then predict."""
    if output:
        check_output(output, overwrite=overwrite, folder=True)
    with resources.as_file(resources.files("hf_cat.data") / "demo.jsonl") as sample:
        splits = read_splits(sample)
    say("The sample is model-written and model-labelled, so its score says nothing of real data.")
    trained = _train_and_report(splits, Settings(method="frozen", encoder=encoder), output)

    from hf_cat.inference.predictor import Predictor

    scores, labels = Predictor(trained.model).scores(DEMO_TEXTS), trained.model.config.labels
    say()
    rows = [
        (text, labels[p.argmax()], f"{p.max():.0%}")
        for text, p in zip(DEMO_TEXTS, scores, strict=True)
    ]
    printing.say_table(["New text", "Prediction", "Score"], rows)
    say("\nNow with your own file: hf-cat train your-file.csv --output my-model")


def _train_and_report(
    splits: Splits, settings: Settings, output: Path | None, as_json: bool = False
) -> "Trained":
    note(f"Training on {printing.describe(splits.train)}.")
    from hf_cat.hub.checkpoint import save_checkpoint
    from hf_cat.inference.predictor import Predictor
    from hf_cat.reporting import training_report
    from hf_cat.training import pipeline as training

    trained = training.train(splits.train, settings, splits.validation)
    notes, tested, overlap = list(trained.notes), None, 0
    if splits.test:
        how = "on the test rows"
        fresh = without_overlap(splits.test, splits.train)
        if splits.validation and trained.run.findings.keys() & {"best_epoch", "penalty"}:
            fresh = without_overlap(fresh, splits.validation)  # they chose an epoch or a setting
        if overlap := len(splits.test) - len(fresh):
            notes.append(
                f"{overlap:,} test rows are also training rows, which flatters the test score."
            )
            how += f", {overlap:,} of which are also training rows"
        tested = Predictor(trained.model).scored(splits.test, how)
        trained.model.config.training_summary |= training.summarise_scores(tested)
        notes += printing.unseen_notes(tested)
    if output:
        all_notes = splits.train.reading.remarks + notes
        report = {REPORT: lambda: training_report(trained, tested, all_notes)}
        save_checkpoint(trained.model, output, report)

    method, encoder = trained.settings.method, trained.settings.encoder
    if as_json:
        result: dict[str, Any] = {
            "method": method,
            "encoder": encoder,
            "task": splits.train.task,
            "seconds": trained.seconds,
        }
        result |= printing.scores_as_json(tested or trained.estimate)
        result |= {
            "train_rows": len(splits.train),
            "estimate": printing.scores_as_json(trained.estimate),
        }
        printing.say_json(result | {"test_overlap": overlap, "notes": notes, "output": str(output)})
        return trained
    say(f"Trained in {trained.seconds:.0f} s with the {method} method on {encoder}.")
    printing.say_scores("Estimated", trained.estimate)
    if tested:
        printing.say_scores("Test", tested)
    for line in notes:
        say(line)
    if output:
        if (output / REPORT).exists():
            say(f"Is it good enough? Open {output / REPORT} in a browser.")
        estimator = "CatRegressor" if splits.train.task == "regression" else "CatClassifier"
        say(f"Saved to {output}. In Python:")
        loading = f"{estimator}.from_pretrained({str(output)!r})"
        say(f"  from hf_cat import {estimator}; model = {loading}")
    return trained
