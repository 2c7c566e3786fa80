"""Convert InferSent's or GenSen's original files into a folder for `--encoder`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hf_cat.errors import CatError
from hf_cat.legacy.convert import FREQUENT_WORDS, convert_gensen, convert_infersent

app = typer.Typer(help=__doc__, add_completion=False)

Output = Annotated[Path, typer.Option(help="A new or empty folder.")]
Frequent = Annotated[int, typer.Option(min=0, help="How many of the first word vectors to keep.")]
Texts = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="A UTF-8 file whose words are kept as well."),
]


@app.command()
def infersent(
    checkpoint: Path,
    word_vectors: Annotated[str, typer.Option(help="A GloVe or fastText file, or a GloVe name.")],
    version: Annotated[int, typer.Option(help="1 or 2; the checkpoint does not say.")],
    output: Output,
    texts: Texts = None,
    frequent: Frequent = FREQUENT_WORDS,
) -> None:
    """Convert infersent1.pkl or infersent2.pkl."""
    convert_infersent(
        checkpoint, word_vectors, output, version=version, texts=_lines(texts), frequent=frequent
    )


@app.command()
def gensen(
    prefixes: list[Path],
    output: Output,
    pooling: Annotated[str, typer.Option(help="last or max.")] = "last",
    word_vectors: Annotated[str | None, typer.Option(help="Vectors that add words.")] = None,
    texts: Texts = None,
    frequent: Frequent = FREQUENT_WORDS,
) -> None:
    """Convert PREFIX.model and PREFIX_vocab.pkl. Several models are joined."""
    convert_gensen(
        prefixes,
        output,
        pooling=pooling,
        word_vectors=word_vectors,
        texts=_lines(texts),
        frequent=frequent,
    )


def _lines(path: Path | None) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines() if path else []
    except UnicodeDecodeError as error:
        raise CatError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


if __name__ == "__main__":
    try:
        app()
    except CatError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
