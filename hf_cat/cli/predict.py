from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hf_cat import api
from hf_cat.api.options import Option
from hf_cat.cli import flags, printing
from hf_cat.errors import CatError
from hf_cat.files.atomic import check_output
from hf_cat.files.inputs import input_files
from hf_cat.files.shards import is_pattern
from hf_cat.files.write import check_format, has_format
from hf_cat.hub.loading import model_files

Text = Annotated[list[str] | None, typer.Option(help="A text, instead of a file. It can repeat.")]


@flags.including(flags.server, flags.asking, flags.reading, without="task")
def predict(
    model: flags.Model,
    data: Annotated[
        list[str] | None,
        typer.Argument(help="A file, a Hub id, - for stdin, or shards: a folder or a pattern."),
    ] = None,
    output: Annotated[
        Path | None,
        flags.output("A .csv, .tsv, .jsonl, .json, .parquet or .xlsx file, or a shards folder."),
    ] = None,
    text: Text = None,
    text_pair: flags.TextPair = None,
    top_k: Annotated[int, typer.Option(min=1, help="Add the runners-up, to this many labels.")] = 1,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="Leave a row undecided below this. By default, the model's."
        ),
    ] = None,
    min_familiarity: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="The same for off-topic texts. 0.05 loses 5% of the others."
        ),
    ] = None,
    labels: Annotated[
        str | None, typer.Option(help="A file that describes the classes, for --llm.")
    ] = None,
    overwrite: flags.Overwrite = False,
    trust_remote_code: flags.TrustRemoteCode = False,
    as_json: flags.Json = False,
    **options: Option,
) -> None:
    """Add a prediction and its score to every row. Without --output, print JSON Lines."""
    if bool(data) == bool(text):
        raise CatError("Give either a file or --text.")
    if data and text_pair:
        raise CatError("--text-pair goes with --text. For a file, see --pair-column.")
    options |= {"top_k": top_k, "min_confidence": min_confidence, "labels": labels}
    options |= {"min_familiarity": min_familiarity, "trust_remote_code": trust_remote_code}
    if data and _are_shards(data, output):
        _predict_shards(model, data, output, options | {"overwrite": overwrite}, as_json)
        return
    source = data[0] if data else flags.typed_inputs(text or [], text_pair)
    if output:
        check_format(output)
        inputs = input_files(source, labels) + model_files(model)
        check_output(output, overwrite=overwrite, folder=False, inputs=inputs)
    rows = api.predict(model, source, **options)
    if output:
        count = rows.save(output, overwrite=overwrite)
        if as_json:
            asked = rows.fallback.counts if rows.fallback else {}
            done = {"rows": count, "output": str(output), "undecided": rows.undecided}
            printing.say_json(done | asked)
            return
        wrote = f"Wrote {count:,} rows"
        if rows.undecided or min_confidence:
            wrote += f", {rows.undecided:,} of them undecided,"
        printing.say(f"{wrote} to {output}, adding {', '.join(rows.added)}.")
    elif not text:
        rows.save(None)
    elif as_json:
        records = list(rows)
        printing.say_json(records[0] if len(records) == 1 else records)
    else:
        cells = [[printing.cell(row[column]) for column in rows.columns] for row in rows]
        printing.say_table(rows.columns, cells)


def _are_shards(data: list[str], output: Path | None) -> bool:
    """A folder may also be one data set, whose answers go to one file."""
    if len(data) > 1 or is_pattern(data[0]):
        return True
    return bool(output and not has_format(output)) and Path(data[0]).expanduser().is_dir()


def _predict_shards(
    model: str, data: list[str], output: Path | None, options: dict[str, Option], as_json: bool
) -> None:
    if not output or (has_format(output) and not output.is_dir()):
        raise CatError("Each shard gets a file of its own, so give --output a folder.")
    asking = ("llm", "base_url", "api_key_env", "labels", "instructions")
    if any(options[name] for name in asking):
        raise CatError("--llm and its options are for one file, and not for shards.")
    options = {k: x for k, x in options.items() if k not in (*asking, "count", "concurrency")}
    done = api.predict_shards(model, data, output, **options)
    if as_json:
        printing.say_json(asdict(done) | {"output": str(output)})
        return
    earlier = f" {done.resumed:,} were there already." if done.resumed else ""
    rows = f"{done.rows:,} rows, {done.undecided:,} of them undecided"
    printing.say(f"{output} has {done.shards:,} shards with {rows}.{earlier}")
