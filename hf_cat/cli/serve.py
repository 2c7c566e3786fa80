from typing import Annotated

import typer

from hf_cat.cli import flags, printing
from hf_cat.errors import CatError
from hf_cat.hub.loading import load_predictor


def serve(
    model: flags.Model,
    host: flags.Host = "127.0.0.1",
    port: flags.Port = 8000,
    token: Annotated[
        str | None, typer.Option(envvar="HF_CAT_TOKEN", help="Ask clients for this bearer token.")
    ] = None,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Answer HTTP requests, in the Hugging Face inference protocol."""
    from hf_cat import listening, progress
    from hf_cat.serving.app import make_app

    if token == "":
        raise CatError("The token is empty. Give one, or leave --token out.")
    with listening.bind(host, port) as listener, progress.hidden():
        predictor = load_predictor(model, trust_remote_code)
        predictor.scores([])  # the first pass is slow, and shows a damaged model
        url = listening.url_of(listener)
        app = make_app(predictor, token)
        listening.run(app, listener, lambda: printing.say_listening(url, "Serving", as_json))
