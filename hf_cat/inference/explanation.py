"""Weight each word of a text by how the whole model's answer changes when the word is deleted."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hf_cat.data.labelled import Input, Label, halves
from hf_cat.errors import CatError
from hf_cat.inference.predictor import Predictor
from hf_cat.inference.tokenization import Tokenizer, opening

# With these, no text costs a hundred predictions.
MAX_RUNS, HALVED_A_ROUND, ROUNDS = 48, 8, 3

# Scripts without spaces, as in `model.pieces`, which would import torch.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
# Over the kinds of a text's characters, as `_kind` names them.
WORD = re.compile("a[am]*(?:-[am]+)*|[Uu][um]*|[-.][-.m]*")

# From sets of words to delete, to how far the answer drops without each set.
ScoreDrops = Callable[[Sequence[Iterable[int]]], np.ndarray]


class Word(NamedTuple):
    word: str
    weight: float  # the drop in log-odds, or in the predicted number, when it is deleted
    start: int
    end: int
    side: int  # 1 in the second text of a pair, and else 0


@dataclass(frozen=True)
class Explanation:
    label: Label | None  # None for regression
    score: float  # the label's probability, or the predicted number
    words: list[Word]  # in order, as far as the model reads


def explain(predictor: Predictor, item: Input, label: Label | None = None) -> Explanation:
    """Explain the score of `label`, which by default is the likeliest one."""
    task, labels = predictor.spec.task, predictor.spec.labels
    cut = [opening(x, predictor.tokenizer, predictor.spec.max_tokens) for x in halves(item)]
    item = cut[0] if len(cut) == 1 else (cut[0], cut[1])
    scores = predictor.scores([item])
    column = int(scores.argmax()) if label is None else _column(label, task, labels)
    limits = zip(halves(item), _token_limits(item, predictor), strict=True)
    read = [_read(text, limit, predictor.tokenizer) for text, limit in limits]
    texts, spans = zip(*read, strict=True)
    places = [(side, start, end) for side, found in enumerate(spans) for start, end in found]

    def without(indices: Iterable[int]) -> Input:
        left = list(texts)
        for side, start, end in (places[index] for index in sorted(set(indices), reverse=True)):
            left[side] = delete(left[side], start, end)
        return left[0] if len(left) == 1 else (left[0], left[1])

    def drops(deletions: Sequence[Iterable[int]]) -> np.ndarray:
        remaining = predictor.scores([without(indices) for indices in deletions])
        return _log_odds(scores, column, task) - _log_odds(remaining, column, task)

    weigh = _word_by_word if len(places) <= MAX_RUNS else _run_by_run
    weights = weigh(len(places), drops).tolist() if places else []
    words = [
        Word(texts[side][start:end], weight, start, end, side)
        for weight, (side, start, end) in zip(weights, places, strict=True)
    ]
    explained = None if task == "regression" else labels[column]
    return Explanation(explained, float(scores[0, column]), words)


def _word_by_word(count: int, drops: ScoreDrops) -> np.ndarray:
    """The strongest word can hide others that say the same, so weigh them with and without it."""
    alone = drops([[index] for index in range(count)])
    top = int(alone.argmax())
    after_top = drops([[top, index] for index in range(count)]) - alone[top]
    after_top[top] = alone[top]
    return (alone + after_top) / 2


def _run_by_run(count: int, drops: ScoreDrops) -> np.ndarray:
    """Delete runs of words, and halve those that matter most. A run's words share its weight."""
    runs = _split(range(count), MAX_RUNS)
    drop = dict(zip(runs, drops(runs), strict=True))
    for _ in range(ROUNDS):
        coarse = sorted((run for run in drop if len(run) > 1), key=lambda run: -abs(drop[run]))
        for run in (halved := coarse[:HALVED_A_ROUND]):
            del drop[run]
        runs = [half for run in halved for half in _split(run, 2)]
        drop |= zip(runs, drops(runs), strict=True)
    weights = np.zeros(count)
    for run, value in drop.items():
        weights[run.start : run.stop] = value / len(run)
    return weights


def delete(text: str, start: int, end: int) -> str:
    """The text as it would have been written without this word."""
    before, after = text[:start], text[end:]
    edges = _kind(before[-1:] or " ") + _kind(after[:1] or " ")
    if not before or edges == "  ":
        return before + after.lstrip() if after else before.rstrip()
    if edges == " .":  # leave no space before a stop
        return before.rstrip() + after
    if edges == "aa":  # and fuse no two words
        return f"{before} {after}"
    return before + after


def _token_limits(item: Input, predictor: Predictor) -> list[int]:
    """How many tokens of each text the model reads, as in `model.tokens.prepare`."""
    spec = predictor.spec
    limit = spec.max_tokens - len(spec.prefix_ids + spec.suffix_ids)
    if spec.pair_encoding != "together":
        return [limit] * len(halves(item))
    limit -= len(spec.separator_ids)
    encoded = predictor.tokenizer(list(item), add_special_tokens=False, verbose=False)
    first, second = map(len, encoded["input_ids"])
    first = min(first, max(limit - second, limit // 2))
    return [first, limit - first]


def _read(text: str, limit: int, tokenizer: Tokenizer) -> tuple[str, list[tuple[int, int]]]:
    """The part of a text that the model reads, and where each of its words starts and ends."""
    piece_starts: Sequence[int] = range(len(text))
    if tokenizer.is_fast:  # the others give no offsets
        offsets = tokenizer(
            [text], add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"][0]
        if len(offsets) > limit:  # or deleting a word would bring an unread one into view
            text = text[: offsets[limit - 1][1]]
        piece_starts = [start for start, _ in offsets[:limit]]
    kinds = list(map(_kind, text))
    for start in piece_starts:
        if kinds[start : start + 1] == ["u"]:
            kinds[start] = "U"  # without spaces, each of the tokenizer's pieces is a word
    return text, [word.span() for word in WORD.finditer("".join(kinds))]


def _kind(character: str) -> str:
    """A space, a (alphanumeric), u (unspaced), m (mark), - (may be inside a word) or . (other)."""
    category = unicodedata.category(character)
    if character.isspace():
        return " "
    if category[0] in "LN":
        return "u" if UNSPACED.match(character) else "a"
    if category[0] == "M" or category == "Cf":
        return "m"
    return "-" if character in "-'’_" else "."


def _split(run: range, max_parts: int) -> list[range]:
    parts = min(max_parts, len(run))
    edges = [run.start + len(run) * part // parts for part in range(parts + 1)]
    return [range(start, stop) for start, stop in pairwise(edges)]


def _log_odds(scores: np.ndarray, column: int, task: str) -> np.ndarray:
    """They still move when a probability is too near 1 to. A predicted number stays as it is."""
    own = scores[:, column]
    if task == "regression":
        return own
    rest = 1 - own if task == "multi_label" else np.delete(scores, column, axis=1).sum(1)
    return np.log(own.clip(min=1e-300)) - np.log(rest.clip(min=1e-16))


def _column(label: Label, task: str, labels: Sequence[Label]) -> int:
    if task == "regression":
        raise CatError("This model predicts a number, so there is no label to choose.")
    if label in labels:
        return labels.index(label)
    names = list(map(str, labels))  # the command line has only strings to give
    if str(label) not in names:
        some = ", ".join(names[:20]) + (" and more" if names[20:] else "")
        raise CatError(f"This model has no label {label!r}. Choose from: {some}.")
    return names.index(str(label))
