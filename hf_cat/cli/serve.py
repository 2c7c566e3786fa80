import os
import sys
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, TextIO

import typer

from hf_cat.cli import flags, printing
from hf_cat.errors import CatError
from hf_cat.files.inputs import check_inputs_survive
from hf_cat.hub.loading import load_predictor, model_files, model_name

LAST_PASS_SECONDS = 3


def serve(
    model: flags.Model,
    host: flags.Host = "127.0.0.1",
    port: flags.Port = 8000,
    token: Annotated[
        str | None, typer.Option(envvar="HF_CAT_TOKEN", help="Ask clients for this bearer token.")
    ] = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Let anyone who reaches --host use the model.")
    ] = False,
    log: Annotated[
        Path | None,
        typer.Option(help="Add a JSON line for each request, with no text. - is stderr."),
    ] = None,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Answer HTTP requests, in the Hugging Face inference protocol."""
    from hf_cat import listening, progress
    from hf_cat.serving.app import make_app

    if token == "":
        raise CatError("The token is empty. Give one, or leave --token out.")
    if token and no_token:
        raise CatError("--no-token contradicts the token in --token or HF_CAT_TOKEN.")
    with listening.bind(host, port) as listener, progress.hidden():
        is_local = listening.is_loopback(listener)
        if not (is_local or token or no_token):
            raise CatError(
                f"Other machines can reach {host}. Set HF_CAT_TOKEN, or pass --no-token if "
                "something else guards this port."
            )
        with _open_log(log, model) as lines:
            predictor = load_predictor(model, trust_remote_code)
            predictor.scores([])  # the first pass is slow, and shows a damaged model
            hosts, url = [host.lower()] if is_local else None, listening.url_of(listener)
            app = make_app(predictor, model_name(model), token=token, hosts=hosts, log=lines)
            listening.run(app, listener, lambda: printing.say_listening(url, "Serving", as_json))
    # Python would wait for a pass of the model whose answers nobody will get.
    deadline = threading.Timer(LAST_PASS_SECONDS, os._exit, [0])
    deadline.daemon = True
    deadline.start()


def _open_log(path: Path | None, model: str) -> AbstractContextManager[TextIO | None]:
    if path is None or str(path) == "-":
        return nullcontext(sys.stderr if path else None)
    check_inputs_survive(path, [path.expanduser()], model_files(model))
    try:
        return path.expanduser().open("a", buffering=1, encoding="utf-8")
    except OSError as error:
        raise CatError(f"Cannot write {path}: {error.strerror}.") from error
