"""Word vectors in GloVe's text format, streamed so that only the words kept take memory."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Generator, Iterable
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
from huggingface_hub import hf_hub_download

from hf_cat.errors import CatError
from hf_cat.files.limits import check_expansion

HUB_REPOSITORY = "stanfordnlp/glove"
HUB_ARCHIVES = {
    **{f"glove.6B.{size}d": "glove.6B.zip" for size in (50, 100, 200, 300)},
    "glove.42B.300d": "glove.42B.300d.zip",
    "glove.840B.300d": "glove.840B.300d.zip",
    **{f"glove.twitter.27B.{size}d": "glove.twitter.27B.zip" for size in (25, 50, 100, 200)},
}
_FASTTEXT_HEADER = re.compile(r"\d+ (\d+)")
_MAX_LINE = 1_000_000


def read_glove(
    source: str, wanted: Collection[str], *, frequent: int, size: int = 300
) -> tuple[list[str], np.ndarray]:
    """Give the first `frequent` words and those in `wanted`, in file order, and their vectors.

    `source` is a text, gzip or zip file in GloVe's or fastText's format, or a name in
    `HUB_ARCHIVES`. In a zip of several files, `size` picks the one with that many dimensions.
    """
    path = Path(source).expanduser()
    if not path.is_file():
        path = _download(source)
        size = int(source.rpartition(".")[2].removesuffix("d"))
    try:
        with closing(_lines(path, size)) as lines:
            return _parse(lines, set(wanted), frequent, source)
    except UnicodeDecodeError as error:
        raise CatError(
            f"{source} is not UTF-8 text. Give word vectors in GloVe's text format, as UTF-8."
        ) from error
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise CatError(f"Cannot read {source}: {error}. Fetch the file again.") from error


def _download(name: str) -> Path:
    if name not in HUB_ARCHIVES:
        raise CatError(
            f"No word vector file '{name}'. Give a file, or one of: {', '.join(HUB_ARCHIVES)}."
        )
    try:
        return Path(hf_hub_download(HUB_REPOSITORY, HUB_ARCHIVES[name]))
    except Exception as error:  # the HTTP client has kinds of error of its own
        raise CatError(
            f"Cannot download {HUB_ARCHIVES[name]} from {HUB_REPOSITORY} on the Hub. "
            "Check the connection, or give the path of a copy."
        ) from error


def _lines(path: Path, dimensions: int) -> Generator[str, None, None]:
    stored, unpacked = path.stat().st_size, 0
    with ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        stream: IO[bytes] | gzip.GzipFile = raw
        if raw.peek(4).startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=raw)
        elif raw.peek(4).startswith(b"PK\x03\x04"):
            archive = stack.enter_context(zipfile.ZipFile(raw))
            stream = archive.open(_choose_member(archive.namelist(), dimensions, path))
        text = stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8-sig"))
        while line := text.readline(_MAX_LINE):
            if len(line) == _MAX_LINE:
                raise CatError(
                    f"A line of {path} is over the limit of {_MAX_LINE:,} characters. "
                    "Give a file with a word and its numbers on each line."
                )
            unpacked += len(line)
            check_expansion(path.name, stored, unpacked, "Unpack it first.")
            yield line


def _choose_member(names: list[str], size: int, path: Path) -> str:
    # Archives made on macOS hold a hidden "._name" beside each file.
    files = [name for name in names if re.fullmatch(r"[^.].*\.(txt|vec)", PurePosixPath(name).name)]
    matches = files if len(files) == 1 else [f for f in files if re.search(rf"\D{size}d", f)]
    if len(matches) != 1:
        raise CatError(
            f"Cannot tell which file of {path} to read: it holds {', '.join(names)}. "
            "Unpack it, and give one .txt or .vec file."
        )
    return matches[0]


def _parse(
    lines: Iterable[str], wanted: set[str], frequent: int, source: str
) -> tuple[list[str], np.ndarray]:
    # Splitting all two million lines is slow, and a line's start rules most of them out.
    wanted_starts = {word.partition(" ")[0] for word in wanted}
    vectors: dict[str, np.ndarray] = {}
    width = 0
    for number, raw_line in enumerate(lines, start=1):
        # Other white space, such as U+00A0 and U+0085, occurs in words.
        line = raw_line.replace("\t", " ").strip(" \n")
        if not line:
            continue
        is_first = not width
        if is_first and (header := _FASTTEXT_HEADER.fullmatch(line)):
            width = int(header[1])
            continue
        is_frequent = len(vectors) < frequent
        if not (is_first or is_frequent or line.partition(" ")[0] in wanted_starts):
            continue
        fields = [field for field in line.split(" ") if field]
        width = width or len(list(takewhile(_is_number, reversed(fields[1:]))))
        word, vector = _split_entry(fields, width, f"Line {number} of {source}")
        if is_frequent or word in wanted:
            vectors.setdefault(word, vector)
    if not width:
        raise CatError(f"{source} is empty. Give a file with a word and its numbers on each line.")
    return list(vectors), np.array(list(vectors.values()), np.float32).reshape(-1, width)


def _split_entry(fields: list[str], width: int, place: str) -> tuple[str, np.ndarray]:
    """Count from the right, since some words of GloVe 840B contain spaces."""
    word, numbers = fields[:-width], fields[-width:]
    has_extra_number = len(word) > 1 and _is_number(word[-1])
    try:
        vector = np.array(numbers, np.float32)
        if word and not has_extra_number and np.isfinite(vector).all():
            return " ".join(word), vector
    except ValueError:
        pass
    raise CatError(
        f"{place} should be a word and {width or 'its'} finite numbers, separated by spaces, "
        f"but starts {' '.join(fields)[:40]!r} and has {len(fields)} fields."
    )


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
