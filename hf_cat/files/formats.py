"""One file, in whichever format its contents show it to be."""

import re
from dataclasses import replace

from hf_cat.errors import CatError
from hf_cat.files.archives import ZIP_MAGIC, is_workbook, open_zip, unzip
from hf_cat.files.decoding import File, TextFile, not_a_table
from hf_cat.files.delimited import delimited_table
from hf_cat.files.exports import read_text_export
from hf_cat.files.json_files import json_tables, starts_like_json
from hf_cat.files.limits import check_columns, with_row_limit
from hf_cat.files.options import ReadOptions
from hf_cat.files.table import Table
from hf_cat.files.workbooks import sheet_table

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)

_OFFICE_97_MAGIC = b"\xd0\xcf\x11\xe0"
_LFS_POINTER = "version https://git-lfs.github.com/spec/"
# Text with a syntax that is not read, by how it starts. Its lines would pass for texts.
_OTHER_SYNTAXES = {
    "HTML": r"(?i)<(!doctype html|html|table)\b[^\n]*>[ \t]*(\r|\n|$)|MIME-Version:",
    "XML or HTML": r"<\?xml|(?=<[\w!][^\r\n]*(>[ \t]*[\r\n]|\Z))(?s:.*?)(</|/>)",
    "RTF": r"\{\\rtf",
    "PostScript": r"%!PS",
    "LaTeX": r"\\(documentclass|begin\{)",
    "SQL": r"(?>(?:--|/\*).*\s+)*+(CREATE TABLE|INSERT INTO|DROP TABLE|BEGIN TRANSACTION|PRAGMA) ",
    "Python code": r"""(\w+ = )?\[?\s*(\{\s*'[^'\n]*':|\((['"]).*\3,)""",
}


def file_tables(file: File, options: ReadOptions) -> dict[str, Table]:
    """The file's table, under "train" unless the file names several splits."""
    tables = _tables(file, options).items()
    for _, table in tables:
        check_columns(table.name, len(table.columns))
    return {split: with_row_limit(table, file.stored_bytes) for split, table in tables}


def _tables(file: File, options: ReadOptions) -> dict[str, Table]:
    if _is_zip_of_files(file):
        file, sheet = unzip(file, SUFFIXES, options.sheet)
        options = replace(options, sheet=sheet)
        if _is_zip_of_files(file):
            raise CatError(f"{file.name} is a zip inside a zip. Unpack it.")
    magic = file.head(4)
    if magic == _OFFICE_97_MAGIC and not _has_xls_stream(file):
        raise not_a_table(file.name, "an Office document, or a workbook with a password")
    if magic in (ZIP_MAGIC, _OFFICE_97_MAGIC):
        return {"train": sheet_table(file, options)}
    if magic == b"PAR1" or file.suffix == ".parquet":
        from hf_cat.files.parquet import parquet_table  # pyarrow is slow to import

        _refuse_sheet(file, options)
        return {"train": parquet_table(file)}

    text = TextFile(file, options.encoding)
    tables = _text_tables(text, options)
    for table in tables.values():
        table.notes += text.notes
    return tables


def _text_tables(text: TextFile, options: ReadOptions) -> dict[str, Table]:
    head = text.file.head(65536).decode(text.encoding, "replace").lstrip("\ufeff")
    if not head.strip():
        raise CatError(f"{text.name} is empty.")
    is_inferred = options.separator is None
    if is_inferred and (export := read_text_export(text, head)):
        _refuse_sheet(text.file, options)
        return {"train": export}
    if text.file.suffix in JSON_SUFFIXES or (is_inferred and starts_like_json(head)):
        return json_tables(text, options.sheet)
    if head.startswith(_LFS_POINTER):
        raise CatError(f"{text.name} is a Git LFS pointer. Fetch the data with `git lfs pull`.")
    for kind, start in _OTHER_SYNTAXES.items():
        if is_inferred and re.match(start, head.lstrip()):
            advice = "If each line is a text, pass --separator none."
            raise CatError(f"{not_a_table(text.name, kind)} {advice}")
    _refuse_sheet(text.file, options)
    return {"train": delimited_table(text, options)}


def _is_zip_of_files(file: File) -> bool:
    if file.head(4) != ZIP_MAGIC:
        return False
    with open_zip(file) as archive:
        return not is_workbook(archive)


def _has_xls_stream(file: File) -> bool:
    contents = file.head(-1).lower()
    return any(f"{name}\0".encode("utf-16-le") in contents for name in ("workbook", "book"))


def _refuse_sheet(file: File, options: ReadOptions) -> None:
    if options.sheet is not None:
        raise CatError(f"{file.name} has only one table, so leave out --sheet.")
