import errno
import io
import logging
import os
import sys
import warnings
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from types import ModuleType
from typing import Annotated

import typer
from wrapt import register_post_import_hook

from hf_cat.cli import (
    annotate,
    audit,
    compare,
    count,
    demo,
    discover,
    distill,
    evaluate,
    explain,
    export,
    inspect,
    label,
    predict,
    push,
    serve,
    suggest,
    train,
)
from hf_cat.cli.help import Command
from hf_cat.cli.printing import note, say
from hf_cat.errors import CatError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
FULL_INSTALL = "Install it, or everything with `pip install .` in a clone."

app = typer.Typer(
    help="Learn from a few labelled texts, and get an ordinary Hugging Face checkpoint.",
    no_args_is_help=True,
    rich_markup_mode=None,  # its tables cut long flags off
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    inspect.inspect,
    discover.discover,
    train.train,
    suggest.suggest,
    label.label,
    annotate.annotate,
    evaluate.evaluate,
    predict.predict,
    count.count,
    compare.compare,
    audit.audit,
    explain.explain,
    distill.distill,
    export.export,
    serve.serve,
    push.push,
):
    app.command(cls=Command, short_help=command.__doc__)(command)


def _print_version(asked: bool) -> None:
    if asked:
        say(version("hf_cat"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Typer takes the program's own flags from a function."""


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    register_post_import_hook(_hide_weight_bars, "transformers.utils.logging")
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII terminal must not end a finished run
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = _show_warning
    logger = logging.getLogger("hf_cat")
    logger.handlers = [_Notes()]
    logger.setLevel(logging.INFO)
    try:
        _run()
    except BrokenPipeError:  # the reader has had enough, as `head` does
        _discard_unwritten()
        sys.exit(1)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        with suppress(OSError):  # stderr may be on the same disk
            name = error.filename or "the output"
            note(f"Error: Cannot write {name}: {error.strerror}. Make room, or write elsewhere.")
        _discard_unwritten()
        sys.exit(2)


def _run() -> None:
    try:
        app()
    except CatError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except ModuleNotFoundError as error:
        if find_spec("torch"):
            raise
        note(f"Error: This needs {error.name}, which the slim install lacks. {FULL_INSTALL}")
        sys.exit(2)
    finally:
        if sys.stdout:
            sys.stdout.flush()  # now, since a failure at exit cannot be caught


def _discard_unwritten() -> None:
    """Or Python would try again at exit, and print that it failed."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def _hide_weight_bars(module: ModuleType) -> None:
    """Hide "Loading weights" and its like, but not the Hub's download bars."""
    module.set_tqdm_hook(lambda _, args, kwargs: module.EmptyTqdm(*args, **kwargs))


def _show_warning(message: Warning | str, *where: object, **more: object) -> None:
    note(f"Warning: {message}")
