"""What the name of a column, or of a split, says about it."""

import re
from collections.abc import Iterable

TEXT = {
    *("text", "texts", "sentence", "sentences", "review", "comment", "message", "tweet", "body"),
    *("content", "document", "utterance", "question", "query", "description", "phrase", "input"),
    *("subject", "title", "headline", "abstract", "summary", "answer", "feedback", "prompt"),
    *("response", "context", "passage", "texte", "texto", "testo", "tekst", "текст", "文本"),
    *("本文", "テキスト"),
}
HEADINGS = {"subject", "title", "headline", "summary"}  # often there beside the text itself
CLASSES = {
    *("class", "classes", "category", "categories", "target", "y", "sentiment", "intent"),
    *("topic", "topics", "tag", "tags", "emotion", "polarity", "goldlabel", "classlabel"),
    *("kategorie", "klasse", "classe", "catégorie", "categoria", "categoría", "etiqueta", "标签"),
    *("分類", "ラベル", "truelabel", "mylabel", "manuallabel", "humanlabel", "correctlabel"),
    *("theme", "themes", "intents", "classification", "verdict"),
}
QUANTITIES = {"score", "rating", "stars", "similarity", "relatedness", "value", "price"}
HINTS = {*QUANTITIES, "tag", "tags"}  # often there beside the label, so these outrank nothing
METADATA = {  # what an export records of each text, whether or not anyone has labelled it
    *("channel", "status", "state", "source", "origin", "platform", "device", "language", "lang"),
    *("locale", "country", "region", "city", "location", "user", "username", "author", "sender"),
    *("customer", "agent", "assignee", "owner", "mailbox", "split", "year", "month", "day"),
}
LABELS_BY_RANK = ({"label"}, {"labels"}, CLASSES, QUANTITIES)
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "eval"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# The columns in which hf_cat's files say where a label came from.
PICKED, LABELLED_BY, WEIGHT = "how_picked", "labelled_by", "label_weight"
ANSWERED_BY = "answered_by"  # and in which `predict --llm` says who gave a prediction

_PAIRS = (("text", "textpair"), ("premise", "hypothesis"))
_FIRST_OF_TWO = re.compile(r"(text|sentence|sent|s|question|q|string|phrase)(1|a)")
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|uuid)|row|no\.?|#|unnamed: \d+|__index.*)|.*[a-z]I[dD]"
)
_PREDICTED = re.compile(
    r"(choice_\d+(_score)?|top_labels|top_scores|familiarity|answered_by)(_\d+)?"
)


def plain(name: object) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name)) and not plain(name).startswith(("label", "class"))


def is_made_up(name: str) -> bool:
    """Whether this stands for a name that the file does not give."""
    return bool(re.fullmatch(r"column_\d+", name))


def is_label(name: str) -> bool:
    return any(plain(name).rstrip("0123456789") in rank for rank in LABELS_BY_RANK)


def is_class_column(name: str) -> bool:
    """Whether this name says labels, and not a figure that often stands beside them."""
    return is_label(name) and not is_quantity(name)


def is_quantity(name: str) -> bool:
    return _noun(name) in QUANTITIES


def says_label(name: str) -> bool:
    """Also for longer names, such as `airline_sentiment` and `Class Index`."""
    return is_label(name) or is_label(_noun(name))


def is_metadata(name: str) -> bool:
    return _noun(name) in METADATA


def _noun(name: str) -> str:
    """The word that says what a column holds: "channel" in `sales_channel_id`."""
    found = [word.rstrip("0123456789") for word in words(name)]
    found = [word for word in found if word not in ("", "id", "index", "code", "name", "text")]
    return "".join(found[-1:])


def predicted(columns: Iterable[str]) -> list[str]:
    """The columns that hf_cat wrote: each prediction, the next score, and their extras."""
    columns, found, awaits_score = list(columns), [], False
    provenance = (PICKED, LABELLED_BY, WEIGHT) if PICKED in columns else ()
    for name in columns:
        kind = re.sub(r"_\d+$", "", name.casefold())
        if kind == "prediction" or (awaits_score and kind == "score"):
            found.append(name)
            awaits_score = kind == "prediction"
        elif name in provenance or (found and _PREDICTED.fullmatch(name)):
            found.append(name)
    return found


def answer_columns(columns: Iterable[str]) -> tuple[str, str] | None:
    """The prediction and who gave it, if `predict --llm` wrote these columns."""
    found, prediction = None, ""
    for name in predicted(columns):  # a later run adds its own columns after these
        kind = re.sub(r"_\d+$", "", name.casefold())
        if kind == "prediction":
            prediction = name
        elif kind == ANSWERED_BY:
            found = prediction, name
    return found


def is_familiar(name: object) -> bool:
    key = plain(name)
    known = (TEXT, *LABELS_BY_RANK, *_PAIRS, {"id"})
    return any(key in names for names in known) or bool(_FIRST_OF_TWO.fullmatch(key))


def find_pair(columns: Iterable[str]) -> tuple[str, str] | None:
    by_key = {plain(column): column for column in columns}
    firsts = filter(None, map(_FIRST_OF_TWO.fullmatch, by_key))
    numbered = [(first[0], first[1] + {"1": "2", "a": "b"}[first[2]]) for first in firsts]
    pairs = (pair for pair in (*_PAIRS, *numbered) if by_key.keys() >= set(pair))
    return next(((by_key[first], by_key[second]) for first, second in pairs), None)
