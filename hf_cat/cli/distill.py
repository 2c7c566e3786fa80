from pathlib import Path
from typing import Annotated

import typer

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.cli.printing import say


@flags.including(flags.reading, without="task")
def distill(
    model: flags.Model,
    data: flags.Data,
    output: Annotated[Path, flags.output("The folder to save it in.")],
    cascade: Annotated[
        bool, typer.Option("--cascade", help="Keep the encoder, for where the CNN is unsure.")
    ] = False,
    max_loss: Annotated[
        float | None,
        typer.Option(help="The most accuracy that a cascade may lose; 0.005 by default."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same result.")] = 0,
    cache: Annotated[bool, typer.Option(help="Keep the encoder's vectors on disk.")] = True,
    redact: flags.Redact = True,
    overwrite: flags.Overwrite = False,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Train a small, fast CNN on a model's answers for your texts, labelled or not."""
    options |= {"max_loss": max_loss, "seed": seed, "cache": cache, "overwrite": overwrite}
    options["redact"] = redact
    made = api.distill(
        model, data, output, cascade=cascade, trust_remote_code=trust_remote_code, **options
    )
    if as_json:
        printing.say_json(made.model.config.training_summary["distilled"] | {"output": str(output)})
        return
    agrees = f"Its answers agree with the teacher's on {made.agreement:.1%}"
    if made.model.config.task == "regression":
        agrees = f"Its values have a correlation of {made.agreement:.3f} with the teacher's on all"
    say(f"Trained a CNN on {made.rows:,} model-labelled texts, and saved it to {output}.")
    say(f"{agrees} of the {made.held_back:,} texts that it did not train on.")
    if cascade:
        say(f"Those chose the threshold too. The encoder reads {made.encoder_share:.0%} of them.")
    say(f"Here it is {made.speedup:.1f} times as fast. Agreement is not accuracy; to measure that:")
    trust = trust_remote_code or None
    printing.say_command("evaluate", output, "DATA", against=model, trust_remote_code=trust)
