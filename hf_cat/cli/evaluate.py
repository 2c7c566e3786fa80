from dataclasses import replace

from hf_cat.cli import printing
from hf_cat.cli.options import Data, Json, Model, read_options, with_flags
from hf_cat.data.options import ReadOptions
from hf_cat.data.read import read_for_model
from hf_cat.errors import CatError


@with_flags(options=read_options)
def evaluate(model: Model, data: Data, options: ReadOptions, as_json: Json = False) -> None:
    """Score a model on labelled texts: a file, or a data set's test split."""
    from hf_cat.hub.checkpoint import load_predictor

    predictor = load_predictor(model)
    config = predictor.config
    if options.task not in (None, config.task):
        raise CatError(f"This model's task is {config.task}, so leave out --task.")
    pairs, classes = (
        config.pair_encoding is not None,
        [] if config.task == "regression" else config.labels,
    )
    rows = read_for_model(
        data,
        replace(options, task=config.task),
        like=classes,
        trained_columns=tuple(config.text_columns),
        pairs=pairs,
    )
    scored = predictor.scored(rows, "on the given rows")
    notes = printing.reading_notes(rows) + printing.unseen_notes(scored)
    if as_json:
        printing.say_json(printing.scores_as_json(scored) | {"notes": notes})
        return
    printing.say_scores("Test", scored)
    for line in notes:
        printing.say(line)
