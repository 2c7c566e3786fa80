from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hf_cat import api
from hf_cat.cli import flags, printing


def export(
    model: flags.Model,
    output: Annotated[Path, flags.output("The folder to write.")],
    int8: Annotated[
        bool, typer.Option("--int8", help="Round the encoder: smaller, faster and less exact.")
    ] = False,
    overwrite: flags.Overwrite = False,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Write a model as ONNX, and check it against the original."""
    exported = api.export(
        model, output, int8=int8, overwrite=overwrite, trust_remote_code=trust_remote_code
    )
    if as_json:
        printing.say_json({"output": str(output), "int8": int8, **asdict(exported)})
        return
    printing.say(f"Exported to {output} ({exported.megabytes:,.1f} MB).")
    printing.say(
        f"On sample texts, its scores are within {exported.difference:.2g} of the model's."
    )
    if int8:
        printing.say("To see what int8 costs on your own rows:")
        trust = trust_remote_code or None
        printing.say_command("evaluate", output, "DATA", against=model, trust_remote_code=trust)
