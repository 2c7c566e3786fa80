from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hf_cat import api
from hf_cat.api.from_data import REPORT
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.cli.printing import say
from hf_cat.data.collection import Sources
from hf_cat.training.settings import CHOICES

if TYPE_CHECKING:
    from hf_cat.training.results import TrainingResult

MAX_CLASSES_SHOWN = 30


def method_flags(
    method: Annotated[
        str, typer.Option(help=f"What to train: {', '.join(CHOICES['method'])}.")
    ] = "auto",
    cross_validate: Annotated[
        bool, flags.training("Estimate by refitting every stage five times.", "--cross-validate")
    ] = False,
    lora_rank: Annotated[int | None, flags.research("Tune the encoder through LoRA.")] = None,
    gradual_unfreezing: Annotated[
        bool, flags.research("Tune more of the encoder each epoch.", "--gradual-unfreezing")
    ] = False,
    checkpoints: Annotated[
        str | None, flags.research("A folder to save epochs in and resume from.")
    ] = None,
    target_precision: Annotated[
        float | None,
        typer.Option(help="Abstain where needed so that this share of the answers is right."),
    ] = None,
    self_training: Annotated[bool, flags.training("Learn from the unlabelled rows too.")] = True,
) -> None:
    """The flags that only `train` has."""


@flags.including(method_flags, flags.reading, flags.encoder, flags.model)
def train(
    data: flags.SeveralData,
    output: Annotated[Path, flags.output("The folder to save the model in.")],
    labels: flags.Labels = None,
    unlabelled: Annotated[
        list[str] | None, typer.Option(help="More texts to learn from. Their labels are not read.")
    ] = None,
    model_labelled: Annotated[
        list[str] | None, typer.Option(help="More rows, whose labels a model or a rule gave.")
    ] = None,
    validation: flags.Validation = None,
    test: flags.Test = None,
    report: Annotated[
        Path | None, typer.Option(help="An HTML file for the full report, which quotes rows.")
    ] = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Train a model on labelled texts, or from the names of the classes, and save it."""
    trained = api.train(
        Sources(data),
        output,
        labels=labels,
        unlabelled=Sources(unlabelled or ()),
        model_labelled=Sources(model_labelled or ()),
        validation=validation,
        test=test,
        report=report,
        overwrite=overwrite,
        **options,
    )
    if as_json:
        printing.say_json(_as_json(trained.result) | {"output": str(output)})
    else:
        show(trained.result, output, report)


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
        "unlabelled_rows": len(result.data.unlabelled),
        "self_training": _self_training_as_json(result),
        "model_labelled": [one.facts for one in result.labellers],
        "abstention": result.abstention and result.abstention._asdict(),
        "thresholds": {str(target): x and x._asdict() for target, x in result.thresholds.items()},
        "estimate": result.estimate and printing.scores_as_json(result.estimate),
        "test_overlap": result.test_overlap,
        "notes": result.notes,
    }


def _self_training_as_json(result: "TrainingResult") -> dict[str, object] | None:
    if not (found := result.fit.self_training):
        return None
    classes = {str(label): one._asdict() for label, one in result.class_summaries.items()}
    return {"rows": found.rows, "weight": found.mixing_weight, "model_labelled": classes}


def show(result: "TrainingResult", output: Path | None, report: Path | None = None) -> None:
    notes = printing.say_baseline_warning(result.test or result.estimate, result.notes)
    seconds = sum(result.timings.values())
    say(f"Trained in {seconds:.0f} s with the {result.method} method on {result.encoder}.")
    if result.class_summaries:
        cells = []
        for label, one in result.class_summaries.items():
            typical = "\n".join(printing.shorten(str(x), 120) for x in one.typical[:2])
            cells.append((label, f"{one.share:.0%}", typical))
        header = ["Class", "Share", "Typical texts, model-labelled"]
        printing.say_table(header, cells[:MAX_CLASSES_SHOWN])
        if len(cells) > MAX_CLASSES_SHOWN:
            say(f"The report shows all {len(cells):,} classes.")
    if result.estimate:
        printing.say_scores("Estimated", result.estimate)
    if result.test:
        printing.say_scores("Test", result.test)
    for line in notes:
        say(line)
    if output:
        page = report or output / REPORT
        if (result.test or result.estimate or report) and page.expanduser().exists():
            say(f"Is it good enough? Open {page} in a browser.")
        estimator = "CatRegressor" if result.config.task == "regression" else "CatClassifier"
        say(f"Saved to {output}. In Python:")
        trust = ", trust_remote_code=True" if result.settings.trust_remote_code else ""
        loading = f"{estimator}.from_pretrained({str(output)!r}{trust})"
        say(f"  from hf_cat import {estimator}; model = {loading}")
