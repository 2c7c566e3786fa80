"""The folder beside the output, which holds one project's store and model."""

import json
import os
from collections.abc import Sequence
from glob import escape
from pathlib import Path

from hf_cat.data.corpus import in_stable_order
from hf_cat.errors import CatError
from hf_cat.labelling.files import Files
from hf_cat.labelling.store import Store

ENDING = ".hf-cat"
SAMPLE_TEXTS, SAMPLE_CHARACTERS = 50, 200  # by which a file is known again


def folder_of(output: Path) -> Path:
    return output.with_name(output.name + ENDING)


def suffix_of(output: Path) -> str:
    return "".join(output.suffixes[-2:]) if output.suffix == ".gz" else output.suffix


def find_folder(output: Path) -> Path:
    """An output that differs only in its format belongs to the same project."""
    stem = output.name.removesuffix(suffix_of(output))
    others = [
        folder
        for folder in sorted(output.parent.glob(f"{escape(stem)}.*{ENDING}"))
        if folder.stem == stem + suffix_of(Path(folder.stem))
    ]
    return folder_of(output) if folder_of(output) in others or not others else others[0]


def check_same_input(store: Store, files: Files, data: Sequence[str]) -> None:
    """A file may be edited, or else renamed. One with a new name and new texts is another."""
    name = os.path.realpath(Path(data[0]).expanduser())
    lost = set(files.lost)
    texts = [text for text in files.texts if text not in lost]
    answers = store.answers()
    # A store of format 1 knows its input only by its answers.
    earlier, sample = json.loads(store.fact("input") or json.dumps([None if answers else name, []]))
    starts = {text[:SAMPLE_CHARACTERS] for text in texts}
    shares_texts = 2 * len(starts.intersection(sample)) > len(sample)
    if earlier != name and not (shares_texts or 2 * len(lost) < len(answers)):
        raise CatError(
            f"{store.path.parent} is the project of {Path(earlier or 'a file').name}, which has "
            f"other texts than {data[0]}. Give --output another name."
        )
    sample = [text[:SAMPLE_CHARACTERS] for text in in_stable_order(texts, SAMPLE_TEXTS)]
    store.set_fact("input", json.dumps([name, sample]))
