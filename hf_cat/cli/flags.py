"""Flags that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

from hf_cat.annotation import endpoint
from hf_cat.cli.help import ASKING, READING, RESEARCH, TRAINING
from hf_cat.data.arrays import as_inputs
from hf_cat.data.labelled import Input
from hf_cat.errors import CatError
from hf_cat.training.settings import CHOICES, Settings


def output(text: str) -> OptionInfo:
    return typer.Option("--output", "-o", help=text)


_LISTED = {name: ", ".join(choices) for name, choices in CHOICES.items()}
Command = Callable[..., None]
Data = Annotated[str, typer.Argument(help="A file, a folder, a Hub data set id, or - for stdin.")]
SeveralData = Annotated[
    list[str], typer.Argument(help="Files, folders or Hub data set ids. A later one's labels win.")
]
Labels = Annotated[
    str | None,
    typer.Option(help="The classes: names with commas, or a text, CSV, YAML or JSON file."),
]
Model = Annotated[str, typer.Argument(help="A model's folder or Hub id.")]
Validation = Annotated[str | None, typer.Option(help="Rows to stop early on.")]
Test = Annotated[str | None, typer.Option(help="Rows to score at the end. They choose nothing.")]
TextPair = Annotated[list[str] | None, typer.Option(help="The second text of each pair.")]
RowsOutput = Annotated[Path | None, output("A .csv, .tsv, .jsonl, .json, .parquet or .xlsx file.")]
Host = Annotated[str, typer.Option(help="The address to listen on. The default is this machine.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 is any free one.")]
Browser = Annotated[bool, typer.Option(help="Open the page.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]
Redact = Annotated[
    bool,
    typer.Option(
        help="Train on stand-ins for personal details and unknown words.", rich_help_panel=TRAINING
    ),
]
TrustRemoteCode = Annotated[
    bool, typer.Option("--trust-remote-code", help="Run the code that the encoder comes with.")
]


def _reading(text: str, *names: str) -> OptionInfo:
    return typer.Option(*names, help=text, rich_help_panel=READING, show_default=False)


def training(text: str, *names: str) -> OptionInfo:
    return typer.Option(*names, help=text, rich_help_panel=TRAINING)


def research(text: str, *names: str) -> OptionInfo:
    return typer.Option(*names, help=text, rich_help_panel=RESEARCH)


def reading(
    text_column: Annotated[
        list[str] | None, _reading("A name, number or dotted path. Repeat it to join columns.")
    ] = None,
    pair_column: Annotated[str | None, _reading("The second text of a pair.")] = None,
    label_column: Annotated[
        list[str] | None, _reading("Repeat it for one 0/1 column a label.")
    ] = None,
    task: Annotated[str | None, _reading("classification, multi_label or regression.")] = None,
    sheet: Annotated[
        str | None,
        _reading("Which table: a sheet, a JSON file's list of rows, or a file in a zip."),
    ] = None,
    encoding: Annotated[str | None, _reading("Such as utf-8 or cp1252.")] = None,
    separator: Annotated[
        str | None, _reading("What stands between columns: a mark, tab, or none.")
    ] = None,
    header: Annotated[
        bool | None, _reading("Whether a row names the columns.", "--header/--no-header")
    ] = None,
    blank: Annotated[str | None, _reading("What a blank label means: unlabelled or none.")] = None,
) -> None:
    """The flags for reading data."""


def encoder(
    encoder: Annotated[
        str | None, typer.Option(help="A Hub id or folder. By default it suits the language.")
    ] = None,
    seed: Annotated[int, training("The same seed gives the same result.")] = 0,
    max_length: Annotated[
        int | None, training("Tokens kept of each text; 1,024 by default, and 256 in a pair.")
    ] = None,
    cache: Annotated[bool, training("Keep the encoder's vectors on disk for later runs.")] = True,
    revision: Annotated[str | None, training("The encoder's branch, tag or commit.")] = None,
    prompt: Annotated[
        str | None, training("What the encoder reads before each text; by default, its own.")
    ] = None,
    trust_remote_code: TrustRemoteCode = False,
) -> None:
    """The flags that decide the encoder's vectors."""


def model(
    preset: Annotated[
        str | None,
        typer.Option(help="best: try larger encoders. paper: as in 'Beyond Fine-tuning'."),
    ] = None,
    class_weight: Annotated[str | None, training("balanced: every class weighs the same.")] = None,
    pooling: Annotated[
        str | None, research(f"How token states become one vector: {_LISTED['pooling']}.")
    ] = None,
    pair_encoding: Annotated[
        str, research(f"How a pair's texts are read: {_LISTED['pair_encoding']}.")
    ] = "separate",
    pair_features: Annotated[
        str, research(f"How they are compared: any of {_LISTED['pair_features']}.")
    ] = ",".join(Settings.pair_features),
    use_cnn: Annotated[
        bool, research("Add the CNN branch to the encoder, or leave it out.", "--cnn/--no-cnn")
    ] = True,
    redact: Redact = True,
    word_vectors: Annotated[
        str | None,
        research("Give the CNN filters over these: encoder, random, or a GloVe file or name."),
    ] = None,
    static_word_vectors: Annotated[
        bool, research("Do not train those word vectors.", "--static-word-vectors")
    ] = False,
    epochs: Annotated[int | None, research("The most epochs that the encoder trains.")] = None,
    batch_size: Annotated[int | None, research("Rows a step when the encoder trains.")] = None,
    learning_rate: Annotated[float | None, research("The encoder's learning rate.")] = None,
) -> None:
    """The flags that shape and train a model."""


def _asking(text: str) -> OptionInfo:
    return typer.Option(help=text, rich_help_panel=ASKING)


def server(
    llm: Annotated[str | None, _asking("The model's name on its server.")] = None,
    base_url: Annotated[
        str | None, _asking(f"Where the texts are sent, such as {endpoint.EXAMPLE_URL}.")
    ] = None,
    api_key_env: Annotated[
        str | None, _asking("The name of the environment variable that holds the key.")
    ] = None,
) -> None:
    """The flags that say which language model is asked."""


def asking(
    count: Annotated[int, _asking("The most texts to ask about.")] = endpoint.COUNT,
    instructions: Annotated[
        str, _asking("More for the prompt, such as rules for hard cases.")
    ] = "",
    concurrency: Annotated[int, _asking("Requests at once.")] = endpoint.CONCURRENCY,
) -> None:
    """The flags that say how it is asked for labels."""


def including(*groups: Command, without: str = "") -> Callable[[Command], Command]:
    """Show Typer each group's parameters in place of a command's `**options`, which gets them."""

    def decorate(command: Command) -> Command:
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for function in (command, *groups)
            for name, parameter in inspect.signature(function).parameters.items()
            if name not in ("options", without)
        ]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate


def typed_inputs(texts: list[str], second_texts: list[str] | None) -> list[Input]:
    if second_texts and len(texts) != len(second_texts):
        raise CatError("Give one --text-pair for each --text.")
    return as_inputs(zip(texts, second_texts, strict=True) if second_texts else texts)
