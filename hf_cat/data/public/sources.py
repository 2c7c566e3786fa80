"""Download the original files of a public data set, and bring their rows into one form."""

import csv
import io
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.client import HTTPException
from urllib.request import urlopen

from huggingface_hub import is_offline_mode

from hf_cat.errors import CatError
from hf_cat.files.table import Record

BASE_URL = "https://raw.githubusercontent.com"

SST_GRADES = ("very negative", "negative", "neutral", "positive", "very positive")

_SplitRows = Iterator[tuple[str, Record]]


@dataclass(frozen=True)
class Source:
    """Files in one commit of a GitHub repository."""

    repository: str
    commit: str
    folder: str
    files: dict[str, str]  # name -> the split of its rows, or in `file_per_label` their label
    layout: str
    encoding: str = "utf-8-sig"


def download(source: Source) -> dict[str, list[Record]]:
    """Give the rows of each split, with `text`, `label` and perhaps `text_pair`."""
    splits = defaultdict(list)
    for name, part in source.files.items():
        url = f"{BASE_URL}/{source.repository}/{source.commit}/{source.folder}/{name}"
        content = _fetch(url)
        try:
            for split, row in _LAYOUTS[source.layout](content.decode(source.encoding), part):
                splits[split].append(row)
        except (ValueError, LookupError, csv.Error) as error:
            raise CatError(
                f"{url} does not hold the expected data ({error}). "
                "Set HF_CAT_DATA to a folder with a copy."
            ) from error
    return dict(splits)


def _fetch(url: str) -> bytes:
    try:
        if is_offline_mode():
            raise ConnectionError("HF_HUB_OFFLINE is set")
        with urlopen(url, timeout=60) as response:
            return response.read()
    except (OSError, HTTPException) as error:
        raise CatError(
            f"Cannot download {url} ({error}). "
            "Check the connection, or set HF_CAT_DATA to a folder with a copy."
        ) from error


def _lines(content: str) -> list[str]:
    # Not splitlines(): some texts contain U+0085.
    return content.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _tab_fields(content: str) -> list[list[str]]:
    # Not a CSV reader: these files have unbalanced quotes that are part of the text.
    return [line.split("\t") for line in _lines(content) if line]


def _records(content: str, delimiter: str = ",") -> Iterator[dict[str, str]]:
    return csv.DictReader(io.StringIO(content, newline=""), delimiter=delimiter, restval="")


def _single(text: str, label: str) -> Record:
    return {"text": text.strip(), "label": label}


def _pair(text: str, text_pair: str, label: str | float) -> Record:
    return {"text": text.strip(), "text_pair": text_pair.strip(), "label": label}


def _file_per_label(content: str, label: str) -> _SplitRows:
    for line in _lines(content):
        yield "all", _single(line, label)


def _uci(content: str, split: str) -> _SplitRows:
    for text, label in _tab_fields(content):
        yield split, _single(text, ("negative", "positive")[int(label)])


def _trec(content: str, split: str) -> _SplitRows:
    names = {
        "ABBR": "abbreviation",
        "DESC": "description",
        "ENTY": "entity",
        "HUM": "human",
        "LOC": "location",
        "NUM": "numeric",
    }
    for line in _lines(content):
        label, text = line.split(" ", 1)
        yield split, _single(text, names[label.partition(":")[0]])


def _sst(content: str, split: str) -> _SplitRows:
    for label, text in _tab_fields(content):
        yield split, _single(text, SST_GRADES[int(label.removeprefix("__label__")) - 1])


def _stsb(content: str, split: str) -> _SplitRows:
    for _genre, _file, _year, _id, score, first, second, *_credits in _tab_fields(content):
        yield split, _pair(first, second, float(score))


def _sick(content: str, split: str) -> _SplitRows:
    for _id, first, second, score, _entailment in _tab_fields(content)[1:]:
        yield split, _pair(first, second, float(score))


def _mrpc(content: str, split: str) -> _SplitRows:
    for label, _first_id, _second_id, first, second in _tab_fields(content)[1:]:
        yield split, _pair(first, second, ("not paraphrase", "paraphrase")[int(label)])


def _quora(content: str, _split: str) -> _SplitRows:
    names = {"0.0": "not duplicate", "1.0": "duplicate"}
    rows = [
        _pair(_unquote(row["sentence1"]), _unquote(row["sentence2"]), names[row["is_duplicate"]])
        for row in _records(content, "\t")
        if row["is_duplicate"]  # two broken rows have no label
    ]
    random.Random(0).shuffle(rows)
    for index, row in enumerate(rows):
        yield "test" if index < 3000 else "validation" if index < 6000 else "train", row


def _unquote(text: str) -> str:
    """Undo the second of the two rounds of CSV quoting that the Quora file went through."""
    is_quoted = text.startswith('"') and text.endswith('"')
    return text[1:-1].replace('""', '"') if is_quoted else text


def _mosei(content: str, _split: str) -> _SplitRows:
    splits = {"train": "train", "valid": "validation", "test": "test"}
    for row in _records(content):
        score = round(float(row["label"]), 4)
        sign = "positive" if score > 0 else "negative" if score < 0 else "neutral"
        yield splits[row["mode"]], _single(row["text"], sign) | {"score": score}


def _banking(content: str, split: str) -> _SplitRows:
    for row in _records(content):
        yield split, _single(row["text"], row["category"])


_LAYOUTS: dict[str, Callable[[str, str], _SplitRows]] = {
    "file_per_label": _file_per_label,
    "uci": _uci,
    "trec": _trec,
    "sst": _sst,
    "stsb": _stsb,
    "sick": _sick,
    "mrpc": _mrpc,
    "quora": _quora,
    "mosei": _mosei,
    "banking": _banking,
}
