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
from functools import partial
from pathlib import Path
from typing import IO, Self

import chardet

from hf_cat.errors import CatError
from hf_cat.files.table import SAMPLE_ROWS

MAX_CELL_CHARACTERS = 5_000_000
_SAMPLE_BYTES = 200_000
_MAX_LINE = 4 * MAX_CELL_CHARACTERS


class File:
    """A file that can be read any number of times."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix

    @classmethod
    def spooled(cls, stream: IO[bytes], name: str) -> Self:
        """Keep a pipe's contents on disk, so that they can be read twice in constant memory."""
        with tempfile.NamedTemporaryFile(prefix="hf_cat-", delete=False) as copy:
            file = cls(Path(copy.name), name)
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
                yield gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise CatError(f"Cannot read {self.name}: {reason}.") from error

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)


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
                raise CatError(f"{problem}. Name the file's encoding with --encoding.") from error

    def read(self) -> str:
        return "".join(self.lines(-1))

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
        with self.file.open() as stream:
            sample = stream.read(1024)
            # ASCII says nothing of the encoding, and the first other byte may come very late.
            for block in iter(partial(stream.read, 1024), b""):
                if not (sample[-1:] + block).isascii():
                    sample += block
                if len(sample) > _SAMPLE_BYTES:
                    break
        # These would claim plain ASCII that has a "+AOk-", or a stray NUL after its first line.
        unlikely = ["utf-7", "hz"] + ["utf-16-le", "utf-16-be"] * (0 not in sample.split(b"\n")[0])
        guess = chardet.detect(
            sample, prefer_superset=True, compat_names=False, exclude_encodings=unlikely
        )
        encoding, kind = guess["encoding"] or "utf-8", guess["mime_type"]
        if not guess["encoding"] and kind not in (None, "application/octet-stream"):
            raise CatError(f"{self.name} is {kind}, not a table. Save it as CSV or JSON Lines.")
        if not encoding.startswith("utf") and not sample.isascii():
            self.notes.append(f"Read as {encoding}. If letters look wrong, pass --encoding.")
        return encoding


def too_long(name: str, row: int) -> CatError:
    limit = f"{MAX_CELL_CHARACTERS:,} characters"
    return CatError(f"{name}, row {row}: a cell is over the limit of {limit}. Shorten it.")
