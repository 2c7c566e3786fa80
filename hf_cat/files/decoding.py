"""From the bytes of a file, gzipped or not, to its lines."""

import codecs
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self

from hf_cat.errors import CatError
from hf_cat.files.table import MAX_CELL_CHARACTERS

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CODE_PAGES = [f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949, 950)] + ["gb18030"]
_WESTERN = set("àáâãäåæçèéêëìíîïñòóôõöøùúûüÿœß€£¥©®™°±×÷½¼·•§«»‹›‘’‚“”„–—…´¡\xa0")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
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
    def open(self) -> Iterator[Any]:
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
        self._patched = False
        self.encoding = encoding or self._detect()

    def lines(self) -> Iterator[str]:
        for number, line in enumerate(self._read(self.encoding, _MAX_LINE), 1):
            if len(line) >= _MAX_LINE:
                raise too_long(self.name, number)
            yield line

    def read(self) -> str:
        return "".join(self._read(self.encoding, -1))

    def _read(self, encoding: str, limit: int) -> Iterator[str]:
        errors = "surrogateescape" if self._patched else "strict"
        with self.file.open() as raw, io.TextIOWrapper(raw, encoding, errors, newline="") as stream:
            try:
                while line := stream.readline(limit):
                    line = line.lstrip("\ufeff")  # files that were joined keep their marks
                    yield _STRAY_BYTE.sub(_as_western, line) if self._patched else line
            except UnicodeError as error:
                problem = f"{self.name} is not valid {encoding}"
                raise CatError(f"{problem}. Name its encoding with --encoding.") from error

    def _detect(self) -> str:
        head = self.file.head(4096)
        for mark, encoding in _MARKS.items():
            if head.startswith(mark):
                return encoding
        even, odd = head[::2].count(0), head[1::2].count(0)
        if max(even, odd) > len(head) / 50 and min(even, odd) < max(even, odd) / 4:
            return "utf-16-le" if odd > even else "utf-16-be"
        if len(re.findall(rb"[\x00-\x08]", head)) > max(2, len(head) / 100):
            raise CatError(f"{self.name} is not a table or text. Save it as CSV or JSON Lines.")

        invalid, valid = self._survey()
        if not invalid:
            return "utf-8"
        if valid >= len(invalid):
            self._patched = True
            self.notes.append(f"{self.name} is UTF-8 but for some bytes, read as cp1252.")
            return "utf-8"
        page = _code_page(b"".join(invalid))
        if page is None:
            raise CatError(f"The encoding of {self.name} is unclear. Name it with --encoding.")
        self.notes.append(f"Read as {page}. If letters look wrong, pass --encoding.")
        return page

    def _survey(self) -> tuple[list[bytes], int]:
        """Some lines that are not UTF-8, and the count of those that are, ASCII aside."""
        invalid: list[bytes] = []
        valid = 0
        for line in self._read("latin-1", _MAX_LINE):
            if len(invalid) == 500 or len(line) == _MAX_LINE:
                break
            if not line.isascii():
                data = line.encode("latin-1")
                try:
                    data.decode()
                    valid += 1
                except UnicodeDecodeError:
                    invalid.append(data)
        return invalid, valid


def too_long(name: str, row: int) -> CatError:
    limit = f"{MAX_CELL_CHARACTERS:,} characters"
    return CatError(f"{name}, row {row}: a cell is over the limit of {limit}. Shorten it.")


def _code_page(sample: bytes) -> str | None:
    # Detectors often mistake the commonest page for its neighbours, so it gets the first word.
    text = sample.decode("cp1252", "replace").lower()
    unusual = re.findall(r"[^\x00-\x7f]", re.sub(r"(?<!\w)¿", "", text))
    in_runs = sum(map(len, re.findall(r"[^\x00-\x7f]{4,}", text)))
    western = sum(character in _WESTERN for character in unusual)
    if "\ufffd" not in text and western >= 0.9 * len(unusual) and in_runs <= len(unusual) / 4:
        return "cp1252"

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_CODE_PAGES).best()
    return best.encoding if best else None


def _as_western(stray: re.Match[str]) -> str:
    return bytes([ord(stray[0]) - 0xDC00]).decode("cp1252", "replace")
