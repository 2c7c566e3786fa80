"""Readers for the exports of labelling tools. Each returns None for what is not its format."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from hf_cat.files.decoding import TextFile
from hf_cat.files.exports import (
    arff,
    argilla,
    chat,
    doccano,
    fasttext,
    intents,
    label_studio,
    prodigy,
    spacy,
    trec,
)
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Record, Table

_SAMPLE_ROWS = 200

# Formats with a syntax of their own, known by their first lines.
TEXT_READERS: tuple[Callable[[TextFile, list[str]], Table | None], ...] = (
    arff.read,
    intents.read_rasa_yaml,
    intents.read_rasa_markdown,
    fasttext.read,
    trec.read,
)
# Formats that are JSON or CSV, known by their first rows.
TABLE_READERS: tuple[Callable[[Table, list[Record], ReadOptions], Table | None], ...] = (
    label_studio.read_tasks,
    label_studio.read_annotations,
    argilla.read,
    prodigy.read,
    spacy.read,
    doccano.read,
    intents.read_chatbot,
    chat.read,
    fasttext.read_column,
)


def read_text_export(text: TextFile, head: str) -> Table | None:
    lines = [line for line in head.replace("\r", "\n").split("\n") if line.strip()]
    lines = lines[:-1] if len(lines) > _SAMPLE_ROWS else lines  # the last may be cut short
    return next(filter(None, (read(text, lines) for read in TEXT_READERS)), None)


def read_export(table: Table, options: ReadOptions) -> Table:
    """The table with its labels in a plain column, if it is an export, and else as it is."""
    sample = [record for _, record in islice(table.rows(), _SAMPLE_ROWS) if record]
    export = next(filter(None, (read(table, sample, options) for read in TABLE_READERS)), None)
    return replace(export, schema=None) if export else table  # its columns have new types
