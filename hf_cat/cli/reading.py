"""The rows and texts that a command's arguments name."""

from dataclasses import replace

from hf_cat.cli.printing import note
from hf_cat.data.arrays import as_inputs
from hf_cat.data.labelled import Input, Splits
from hf_cat.data.read import read_labelled, read_splits
from hf_cat.errors import CatError
from hf_cat.files.options import ReadOptions


def read_all(data: str, options: ReadOptions, validation: str | None, test: str | None) -> Splits:
    """A source's splits, with any that the flags give, and a note of what reading them did."""
    splits = read_splits(data, options)
    like = replace(options, task=splits.train.task)
    for name, source in (("validation", validation), ("test", test)):
        if source is not None:
            rows = read_labelled(source, like, split=name, like=list(splits.train.class_counts))
            if rows.has_pairs != splits.train.has_pairs:
                raise CatError(f"{source} and {data} must both hold pairs, or neither.")
            splits = replace(splits, **{name: rows})
    for name, part in (
        ("", splits.train),
        ("Validation: ", splits.validation),
        ("Test: ", splits.test),
    ):
        for line in part.reading.remarks if part else []:
            note(name + line)
    return splits


def typed_inputs(texts: list[str], second_texts: list[str]) -> list[Input]:
    if not second_texts:
        return as_inputs(texts)
    if len(texts) != len(second_texts):
        raise CatError("Give one --text-pair for each --text.")
    return as_inputs(zip(texts, second_texts, strict=True))
