"""The `train` command that follows one which wrote labels."""

from collections.abc import Sequence
from pathlib import Path

from hf_cat.api.commands import encoder_options
from hf_cat.api.options import ENCODING, READING, Option, parse_options
from hf_cat.cli import printing
from hf_cat.data.collection import Collection
from hf_cat.files.table import free_name


def say_train_command(
    collection: Collection, data: Sequence[str | Path], labels: str | None, given: dict[str, Option]
) -> None:
    """With the flags that make it read and encode the rows as that command did."""
    rows = collection.splits.train
    kept = {name: value for name, value in given.items() if name in READING}
    # By name, since a column's number is not the same in the new file.
    if kept["text_column"]:
        kept["text_column"] = rows.reading.text_columns
    if kept["label_column"]:
        kept["label_column"] = rows.reading.label_columns
    if rows.task == "multi_label":  # the new file alone may not show it
        kept["task"] = rows.task
    _, settings = parse_options({k: x for k, x in given.items() if k in ENCODING}, ENCODING)
    model = free_name("model", (path.name for path in Path().glob("model*")))
    printing.say_command(
        "train", *data, labels=labels, **kept, **encoder_options(settings), output=model
    )
