"""Chatbot training data, which lists the examples under each intent: Rasa and intents.json."""

import re
from collections.abc import Iterator
from dataclasses import replace

from hf_cat.errors import CatError
from hf_cat.files.decoding import TextFile
from hf_cat.files.exports.common import records_in, scalars_in, texts_in
from hf_cat.files.limits import MAX_CELL_CHARACTERS, check_expansion
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Cell, Record, Row, Table

# [Paris](city), [Paris]{"entity": "city"} and [Paris][{"entity": "city"}, ...]
_ENTITY = re.compile(r"\[([^\[\]]*+)\](?:\([^()]*+\)|\{[^{}]*+\}|\[\{[^\[\]]*+\])")
_RASA_NOTE = "Read as Rasa NLU data: the examples of each intent, without their entity marks."
_EXAMPLE_KEYS = ("patterns", "utterances", "examples", "training_phrases", "text")
_INTENT_KEYS = ("tag", "intent", "name", "label")


def read_rasa_yaml(text: TextFile, lines: list[str]) -> Table | None:
    keys = (line for line in lines if not line.lstrip().startswith(("#", "---")))
    starts_as_yaml = re.match(r"\w+:(\s|$)", next(keys, ""))
    has_nlu = starts_as_yaml and any(line.startswith("nlu:") for line in lines)
    if not has_nlu and text.file.suffix not in (".yml", ".yaml"):
        return None

    import yaml

    from hf_cat.files.yaml_loader import BoundedLoader

    try:
        documents = list(yaml.load_all(text.read(MAX_CELL_CHARACTERS), BoundedLoader))
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise CatError(f"{text.name} is not usable YAML: {' '.join(str(error).split())}") from error
    rows, size = [], 0
    for block in (block for each in records_in(documents) for block in records_in(each.get("nlu"))):
        examples = _examples(block.get("examples"))
        size += len(block.get("examples", "")) + sum(map(len, examples))
        check_expansion(text.name, text.file.stored_bytes, size, "Write its aliases out in full.")
        if isinstance(intent := block.get("intent"), str):
            rows += [{"text": _ENTITY.sub(r"\1", each), "label": intent} for each in examples]
    if not rows:
        raise CatError(
            f"{text.name} is YAML, but not Rasa NLU data with intents and examples under 'nlu'. "
            "Save it as CSV or JSON Lines."
        )
    return Table(text.name, ["text", "label"], lambda: enumerate(rows, 1), False, [_RASA_NOTE])


def read_rasa_markdown(text: TextFile, lines: list[str]) -> Table | None:
    if not re.match(r"## ?(intent|synonym|regex|lookup):", lines[0]):
        return None

    def rows() -> Iterator[Row]:
        intent = None
        for number, line in enumerate(map(str.strip, text.lines()), 1):
            if line.startswith("##"):
                kind, _, name = line.lstrip("# ").partition(":")
                intent = name.strip() if kind == "intent" else None
            elif intent and line.startswith(("-", "*", "+")):
                yield number, {"text": _ENTITY.sub(r"\1", line[1:].strip()), "label": intent}

    return Table(text.name, ["text", "label"], rows, typed=False, notes=[_RASA_NOTE])


def read_chatbot(table: Table, sample: list[Record], options: ReadOptions) -> Table | None:
    intent = next((key for key in _INTENT_KEYS if key in table.columns), None)
    lists = (k for k in _EXAMPLE_KEYS if any(isinstance(row.get(k), list) for row in sample))
    examples = next(lists, None)
    if intent is None or examples is None or not any(_phrases(x.get(examples)) for x in sample):
        return None
    # Elsewhere a list under "text" is the words of one text, and "examples" may be a side note.
    if "text" in table.columns and (examples != "text" or "responses" not in table.columns):
        return None

    texts = ["text", examples] if examples in options.named_columns else ["text"]

    def rows() -> Iterator[Row]:
        for number, row in table.rows():
            for example in _phrases(row.get(examples)):
                yield number, row | dict.fromkeys(texts, example) | {"label": row.get(intent)}

    table.notes.append(f"Read as chatbot intents: each of the {examples!r} is a row.")
    columns = dict.fromkeys([*texts, "label", *(c for c in table.columns if c != examples)])
    return replace(table, columns=list(columns), rows=rows)


def _phrases(examples: Cell) -> list[Cell]:
    """Watson keeps each in an object."""
    return scalars_in(examples) + scalars_in([item.get("text") for item in records_in(examples)])


def _examples(examples: Cell) -> list[str]:
    """A block of "- " lines, or a list whose items may carry metadata."""
    if isinstance(examples, str):
        lines = map(str.strip, examples.split("\n"))
        return [line[1:].strip() for line in lines if line.startswith("-")]
    return [text.strip() for text in texts_in(examples)] if isinstance(examples, list) else []
