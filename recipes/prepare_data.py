"""Download the public data sets into a folder for HF_CAT_DATA, and check their checksums."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hf_cat import CatError
from hf_cat.data.public import PUBLIC, prepare

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command(help=__doc__)
def main(
    folder: Path,
    names: Annotated[list[str] | None, typer.Argument(help="By default, all of them.")] = None,
) -> None:
    for name in names or PUBLIC:
        prepare(name, folder / name)
        print(f"Prepared {folder / name}", flush=True)


if __name__ == "__main__":
    try:
        app()
    except CatError as error:
        sys.exit(f"Error: {error}")
