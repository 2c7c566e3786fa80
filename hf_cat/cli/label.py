import webbrowser
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from hf_cat.api.options import ENCODING, Option, parse_options
from hf_cat.cli import flags, printing


@flags.including(flags.reading, flags.encoder)
def label(
    data: Annotated[
        list[str], typer.Argument(help="The file to label, and any answers of annotate.")
    ],
    output: Annotated[Path, flags.output("The file that gets the labelled rows.")],
    labels: flags.Labels = None,
    host: flags.Host = "127.0.0.1",
    port: flags.Port = 0,
    browser: flags.Browser = True,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Label texts in the browser, while the model learns and picks the next."""
    from hf_cat import listening, progress
    from hf_cat.labelling.app import labelling

    reading, settings = parse_options(options, ENCODING)
    with (
        listening.bind(host, port) as listener,
        progress.hidden(),
        labelling(data, output, labels, reading, settings, host=host, overwrite=overwrite) as page,
    ):
        url = f"{listening.url_of(listener)}/?token={page.token}"

        def announce() -> None:
            printing.say_listening(url, "Label", as_json)
            if browser:  # a text-mode browser would block
                Thread(target=webbrowser.open, args=(url,), daemon=True).start()

        listening.run(page.app, listener, announce)
