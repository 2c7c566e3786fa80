"""From the bytes of a file, gzipped or not, to its lines."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Self

import chardet

from hf_cat.errors import CatError
from hf_cat.files.limits import MAX_CELL_CHARACTERS, check_expansion, too_long
from hf_cat.files.table import SAMPLE_ROWS

_MAX_LINE = 4 * MAX_CELL_CHARACTERS
_DETECTED_BYTES = 16_384  # all that chardet scores: it would call any later accent cp1252
_MIN_CONFIDENCE = 0.02  # its right guesses on a line or two have 0.04 and more
_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its encoding with --encoding, such as cp1252 (Western European), "
    "cp1251 (Cyrillic), cp932 (Japanese) or gb18030 (Chinese)."
)


class File:
    """A file that can be read any number of times."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        self.suffix = _suffix(path.name)
        self._is_checked = False

    @cached_property
    def stored_bytes(self) -> int:
        return self.path.stat().st_size

    @classmethod
    def spooled(cls, stream: IO[bytes], name: str, file_name: str = "") -> Self:
        """Keep a pipe's contents on disk, so that they can be read twice in constant memory."""
        with tempfile.NamedTemporaryFile(prefix="hf_cat-", delete=False) as copy:
            file = cls(Path(copy.name), name)
            file.suffix = _suffix(file_name)
            weakref.finalize(file, file.path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)
        return file

    @classmethod
    def standard_input(cls) -> Self:
        if sys.stdin is None or sys.stdin.isatty():
            raise CatError("Nothing is piped to standard input. Pipe a file in, or give its path.")
        if os.environ.get("WORLD_SIZE", "1") != "1":  # each would read a different part
            raise CatError("Several processes cannot share standard input. Give a file's path.")
        return cls.spooled(sys.stdin.buffer, "standard input")

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader | gzip.GzipFile]:
        try:
            with self.path.open("rb") as raw:
                yield self._gunzipped(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise CatError(f"Cannot read {self.name}: {reason}.") from error

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def _gunzipped(self, raw: io.BufferedReader) -> gzip.GzipFile:
        """Measure the contents first, since a gzip file does not state their size."""
        stream = gzip.GzipFile(fileobj=raw)
        while not self._is_checked and stream.read(1 << 20):
            check_expansion(self.name, self.stored_bytes, stream.tell(), "Unpack it first.")
        self._is_checked = True
        stream.rewind()
        return stream


class TextFile:
    """A file and its encoding. Only LF, CR and CRLF end a line: U+0085 and its kin are text."""

    def __init__(self, file: File, encoding: str | None) -> None:
        self.file, self.name = file, file.name
        self.notes: list[str] = []
        self.encoding = encoding or self._detect()

    def lines(self, limit: int = _MAX_LINE) -> Iterator[str]:
        number = 1
        with self.file.open() as raw, io.TextIOWrapper(raw, self.encoding, newline="") as stream:
            try:
                while line := stream.readline(limit):
                    if len(line) == limit:
                        raise too_long(self.name, number)
                    yield line.lstrip("\ufeff")  # files that were joined keep their marks
                    number += 1
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):  # the stream decodes some lines ahead
                    number += error.object.count(b"\n", 0, error.start)
                problem = f"{self.name}, line {number} is not valid {self.encoding}"
                raise CatError(f"{problem}. {_NAME_THE_ENCODING}") from error

    def read(self, limit: int | None = None) -> str:
        """The whole text, of at most `limit` characters."""
        lines, size = [], 0
        for line in self.lines(_MAX_LINE if limit else -1):
            lines.append(line)
            size += len(line)
            if limit and size > limit:
                raise CatError(f"{self.name} is over the limit of {limit:,} characters. Split it.")
        return "".join(lines)

    def first_lines(self) -> list[str]:
        """A sample that does not end inside a quoted cell."""
        lines, size, quotes = [], 0, 0
        for line in self.lines():
            lines.append(line)
            size, quotes = size + len(line), quotes + line.count('"')
            if size > MAX_CELL_CHARACTERS or (len(lines) >= SAMPLE_ROWS and quotes % 2 == 0):
                break
        return lines

    def _detect(self) -> str:
        head = self.file.head(_DETECTED_BYTES + 1)  # one more shows that a character may be cut
        guess = chardet.detect(
            head,
            max_bytes=_DETECTED_BYTES,
            encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,
            compat_names=False,
            no_match_encoding="utf-8",
        )
        encoding, kind = guess["encoding"], guess["mime_type"]
        if encoding is None and kind != "application/octet-stream":
            raise not_a_table(self.name, str(kind))
        if encoding and encoding.startswith(("utf", "iso2022")):
            return encoding
        if encoding is None or head.isascii():  # None is also text with a few control characters
            return "utf-8"
        if guess["confidence"] < _MIN_CONFIDENCE:
            raise CatError(f"The encoding of {self.name} is unclear. {_NAME_THE_ENCODING}")
        self.notes.append(f"Read as {encoding}. If letters look wrong, pass --encoding.")
        return encoding


def not_a_table(name: str, kind: str) -> CatError:
    return CatError(f"{name} is {kind}, not a table. Save it as CSV or xlsx.")


def _suffix(file_name: str) -> str:
    return Path(file_name.lower().removesuffix(".gz")).suffix
