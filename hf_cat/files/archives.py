"""Zip files: a workbook, another office document, or data files such as doccano's download."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import PurePosixPath

from hf_cat.errors import CatError
from hf_cat.files.choosing import named_table, several_tables
from hf_cat.files.decoding import File, not_a_table
from hf_cat.files.limits import check_expansion
from hf_cat.files.table import listing

ZIP_MAGIC = b"PK\x03\x04"
_CLUTTER = (".", "~$", "__", "readme", "license", "thumbs.db", "desktop.ini")
_DOCUMENTS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "a Numbers, Pages or Keynote document",
    "mimetype": "an OpenDocument or EPUB document",
}


@contextmanager
def open_zip(file: File) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(BytesIO(file.head(-1))) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            advice = "Unpack it, or save a workbook as CSV."
            check_expansion(file.name, file.stored_bytes, unpacked, advice)
            yield archive
    # A password is a RuntimeError, and the rest are kinds of damage.
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise CatError(f"{file.name} is not a readable zip, xlsx or ods file: {error}.") from error


def is_workbook(archive: zipfile.ZipFile) -> bool:
    members = archive.namelist()
    if "mimetype" in members:
        return b"spreadsheet" in archive.read("mimetype")
    return any(member.lower().startswith(("xl/workbook.", "xl\\workbook.")) for member in members)


def unzip(file: File, suffixes: Iterable[str], sheet: str | None) -> tuple[File, str | None]:
    """The archive's one data file or the one that `sheet` names, and `sheet` if it is not spent."""
    with open_zip(file) as archive:
        members = [member for member in archive.namelist() if not member.endswith("/")]
        for member, kind in _DOCUMENTS.items():
            if member in members:
                raise not_a_table(file.name, kind)
        refuse_dialogflow(file.name, members)
        members = [m for m in members if not is_clutter(PurePosixPath(m).name)]
        data = [m for m in members if m.lower().removesuffix(".gz").endswith(tuple(suffixes))]
        if not data:
            raise CatError(
                f"{file.name} is a zip of {listing(members) or 'nothing'}. "
                "Unpack it, and give the folder or one file."
            )
        if len(data) == 1:
            chosen = data[0]
        elif sheet is not None:
            chosen, sheet = named_table(data, sheet, file.name), None
        else:
            data.sort(key=lambda member: archive.getinfo(member).file_size, reverse=True)
            advice = "Or unpack the zip, and give its folder or its files."
            raise CatError(f"{several_tables(data, file.name)}\n{advice}")
        with archive.open(chosen) as stream:
            inner = File.spooled(stream, f"{file.name} ({chosen})", PurePosixPath(chosen).name)
    inner.stored_bytes = file.stored_bytes  # or each layer would multiply the limit
    return inner, sheet


def is_clutter(file_name: str) -> bool:
    return file_name.lower().startswith(_CLUTTER)


def refuse_dialogflow(name: str, file_names: Iterable[str]) -> None:
    if any("_usersays_" in each and each.endswith(".json") for each in file_names):
        raise CatError(
            f"{name} is a Dialogflow agent, a format that is not read. Save its training phrases "
            "as CSV, with the columns text and label."
        )
