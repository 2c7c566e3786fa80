"""Bring the rows of each kind of original file into one form."""

import csv
import io
import json
import random
import re
from collections.abc import Callable, Iterator

from hf_cat.data.public.sources import Source
from hf_cat.files.limits import MAX_CELL_CHARACTERS
from hf_cat.files.table import Record

MIN_POST_WORDS, MAX_POST_WORDS = 250, 3000
_QUOTED_LINE = re.compile(r"writes in|(writes|wrote|says|said):|^In article|^Quoted from|^\s*[>|:]")
_SIGNATURE = re.compile(r"^--\s*$", re.MULTILINE)

_SplitRows = Iterator[tuple[str, Record]]


def _lines(content: str) -> list[str]:
    # Not splitlines(): some texts contain U+0085.
    return content.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _tab_fields(content: str) -> list[list[str]]:
    # Not a CSV reader: these files have unbalanced quotes that are part of the text.
    return [line.split("\t") for line in _lines(content) if line]


def _records(content: str, delimiter: str = ",") -> Iterator[dict[str, str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    return csv.DictReader(io.StringIO(content, newline=""), delimiter=delimiter, restval="")


def _single(text: str, label: str) -> Record:
    return {"text": text.strip(), "label": label}


def _pair(text: str, text_pair: str, label: str | float) -> Record:
    return {"text": text.strip(), "text_pair": text_pair.strip(), "label": label}


def _class(source: Source, code: str) -> str:
    return source.classes[code] if isinstance(source.classes, dict) else source.classes[int(code)]


def _file_per_label(source: Source, name: str, label: str) -> _SplitRows:
    for line in _lines(source.text(name)):
        yield "all", _single(line, label)


def _uci(source: Source, name: str, split: str) -> _SplitRows:
    for text, label in _tab_fields(source.text(name)):
        yield split, _single(text, ("negative", "positive")[int(label)])


def _trec(source: Source, name: str, split: str) -> _SplitRows:
    for line in _lines(source.text(name)):
        label, text = line.split(" ", 1)
        yield split, _single(text, _class(source, label.partition(":")[0]))


def _sst(source: Source, name: str, split: str) -> _SplitRows:
    for label, text in _tab_fields(source.text(name)):
        yield split, _single(text, _class(source, label))


def _stsb(source: Source, name: str, split: str) -> _SplitRows:
    for _genre, _file, _year, _id, score, first, second, *_ in _tab_fields(source.text(name)):
        yield split, _pair(first, second, float(score))


def _sick(source: Source, name: str, split: str) -> _SplitRows:
    for _id, first, second, score, _entailment in _tab_fields(source.text(name))[1:]:
        yield split, _pair(first, second, float(score))


def _mrpc(source: Source, name: str, split: str) -> _SplitRows:
    for label, _first_id, _second_id, first, second in _tab_fields(source.text(name))[1:]:
        yield split, _pair(first, second, ("not paraphrase", "paraphrase")[int(label)])


def _quora(source: Source, name: str, _split: str) -> _SplitRows:
    names = {"0.0": "not duplicate", "1.0": "duplicate"}
    rows = [
        _pair(_unquote(row["sentence1"]), _unquote(row["sentence2"]), names[row["is_duplicate"]])
        for row in _records(source.text(name), "\t")
        if row["is_duplicate"]  # two broken rows have no label
    ]
    random.Random(0).shuffle(rows)
    for index, row in enumerate(rows):
        yield "test" if index < 3000 else "validation" if index < 6000 else "train", row


def _unquote(text: str) -> str:
    """Undo the second of the two rounds of CSV quoting that the Quora file went through."""
    is_quoted = text.startswith('"') and text.endswith('"')
    return text[1:-1].replace('""', '"') if is_quoted else text


def _mosei(source: Source, name: str, _split: str) -> _SplitRows:
    splits = {"train": "train", "valid": "validation", "test": "test"}
    for row in _records(source.text(name)):
        score = round(float(row["label"]), 4)
        sign = "positive" if score > 0 else "negative" if score < 0 else "neutral"
        yield splits[row["mode"]], _single(row["text"], sign) | {"score": score}


def _banking(source: Source, name: str, split: str) -> _SplitRows:
    for row in _records(source.text(name)):
        yield split, _single(row["text"], row["category"])


def _banking_with_answers(source: Source, name: str, split: str) -> _SplitRows:
    names = {row["label"]: row["label_name"] for row in _records(source.text_at(source.beside))}
    for row in _records(source.text(name)):
        if answer := names.get(row["gpt-label"]):
            yield split, _single(row["text"], names[row["label"]]) | {"llm_label": answer}


def _ag_news(source: Source, name: str, split: str) -> _SplitRows:
    for label, title, description in csv.reader(_lines(source.text(name))):
        yield split, _single(f"{title.strip()} {description.strip()}", _class(source, label))


def _clinc(source: Source, name: str, _split: str) -> _SplitRows:
    parts = json.loads(source.text(name))
    for part, split in {"train": "train", "val": "validation", "test": "test"}.items():
        yield from ((split, _single(text, label)) for text, label in parts[part])
    for part in ("oos_train", "oos_val", "oos_test"):
        yield from (("oos", {"text": text.strip()}) for text, _ in parts[part])


def _tweeteval(source: Source, name: str, split: str) -> _SplitRows:
    """With `beside`, a language model's answers too."""
    texts, labels = (_lines(source.text(f"{name}_{kind}.txt")) for kind in ("text", "labels"))
    rows = [_single(x, _class(source, y)) for x, y in zip(texts, labels, strict=True)]
    if source.beside:
        for row, answer in zip(rows, _lines(source.text_at(source.beside)), strict=True):
            row["llm_label"] = _class(source, answer)
    yield from ((split, row) for row in rows)


def _sib200(source: Source, name: str, split: str) -> _SplitRows:
    for row in _records(source.text(name), "\t"):
        yield split, _single(row["text"], row["category"].replace("/", " and "))


def _nlupp(source: Source, name: str, split: str) -> _SplitRows:
    for row in json.loads(source.text(name)):
        yield split, {"text": row["text"].strip(), "label": sorted(row.get("intents", []))}


def _github_issues(source: Source, name: str, split: str) -> _SplitRows:
    for row in _records(source.text(name)):
        text = f"{row['title'].strip()}\n\n{row['body'].strip()}".replace("\r\n", "\n")
        yield split, _single(text, row["label"])


def _long_posts(source: Source, name: str, split: str) -> _SplitRows:
    """Without headers, quotes and signatures, which give the group away."""
    for path, post in sorted(source.texts_under(name)):
        body = _SIGNATURE.split(post.partition("\n\n")[2])[0]
        text = "\n".join(line for line in body.split("\n") if not _QUOTED_LINE.search(line))
        if MIN_POST_WORDS <= len(text.split()) <= MAX_POST_WORDS and "@" not in text:
            yield split, _single(text, _class(source, path.partition("/")[0]))


LAYOUTS: dict[str, Callable[[Source, str, str], _SplitRows]] = {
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
    "banking_with_answers": _banking_with_answers,
    "ag_news": _ag_news,
    "clinc": _clinc,
    "tweeteval": _tweeteval,
    "sib200": _sib200,
    "nlupp": _nlupp,
    "github_issues": _github_issues,
    "long_posts": _long_posts,
}
