"""A small file is read in proportion to its content, or refused by a stated limit."""

import gzip
import io
import struct

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hf_cat.data.read import read_labelled
from hf_cat.errors import CatError
from hf_cat.files.glove import read_glove

EXPANDS = "limit of 100 times its size"
SPANS = "limit of 20,000,000 cells"
LARGE = 11_000_000


def workbook(**far_cells):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in (["text", "label"], ["Good soup", "a"], ["Cold tea", "b"]):
        book.active.append(row)
    for address, value in far_cells.items():
        book.active[address] = value
        book.active[address].number_format = "0.0"
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize("name", ["a.csv.gz", "a.json.gz", "a.yml.gz", "a.xlsx.gz", "a.zip"])
def test_a_file_that_unpacks_out_of_proportion(table, zipped, name):
    content = b"a,b\n" * (LARGE // 4)
    with pytest.raises(CatError, match=EXPANDS):
        table(zipped({"a.csv": content}) if name == "a.zip" else gzip.compress(content), name)


@pytest.mark.parametrize("far", [{"XFD1048576": None}, {"C50000": 1}, {"XFD9": 1}])
def test_a_far_cell_within_the_limit(read, far):
    assert read(workbook(**far), "a.xlsx").inputs == ["Good soup", "Cold tea"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_far_cell_past_the_limit(table, pack):
    with pytest.raises(CatError, match=f"{SPANS}.*column 16,384"):
        table(pack(workbook(XFD1048576=1)), "a.xlsx")


def test_a_long_text_shared_by_many_cells(table, zipped):
    parts = {
        "xl/workbook.xml": "<workbook/>",
        "xl/sharedStrings.xml": f"<sst><si><t>{'x' * 30_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": "<a>" + '<row><c t="s"><v>0</v></c></row>' * 400 + "</a>",
    }
    with pytest.raises(CatError, match=EXPANDS):
        table(zipped(parts), "a.xlsx")


@pytest.mark.parametrize(("columns", "message"), [(90, SPANS), (1, EXPANDS)])
def test_repeats_in_ods(table, zipped, columns, message):
    content = (
        '<table xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0">'
        f'<t:table-row t:number-rows-repeated="1000000"><c t:number-columns-repeated="{columns}">'
        "<p>Some words of text</p></c></t:table-row></table>"
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    with pytest.raises(CatError, match=message):
        table(zipped({"mimetype": mimetype, "content.xml": content}), "a.ods")


def test_far_cells_in_xls(table):
    dimensions = struct.pack("<HHIIHHH", 0x200, 14, 0, 65_536, 0, 256, 0)
    content = b"\xd0\xcf\x11\xe0" + "Workbook\0".encode("utf-16-le") + dimensions * 2
    with pytest.raises(CatError, match=SPANS):
        table(content, "a.xls")


@pytest.mark.parametrize("texts", [["x" * LARGE], ["x" * 10_000] * 1_100])
def test_parquet_that_decodes_out_of_proportion(tmp_path, texts):
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(CatError, match=EXPANDS):
        read_labelled(tmp_path / "a.parquet")


def test_yaml_aliases(table):
    first = f"nlu:\n- &a\n  intent: a\n  examples: '- {'x' * 20_000}'\n"
    with pytest.raises(CatError, match=EXPANDS):
        table(first + "- *a\n" * 600, "a.yml")


@pytest.mark.parametrize(("size", "message"), [(4_000_000, EXPANDS), (6_000_000, "5,000,000 char")])
def test_a_folder_of_gzipped_texts(save, tmp_path, size, message):
    for label in "abc":
        save(gzip.compress(b"x" * size), f"{label}/1.txt.gz")
    with pytest.raises(CatError, match=message):
        read_labelled(tmp_path)


@pytest.mark.parametrize(("end", "message"), [(b" ", "1,000,000 characters"), (b"\n", EXPANDS)])
def test_word_vectors(save, end, message):
    path = save(gzip.compress((b"x" * 1_000 + b" 1 2" + end) * (LARGE // 1_000)), "a.txt.gz")
    with pytest.raises(CatError, match=message):
        read_glove(str(path), [], frequent=1)


def test_more_rows_than_the_file_has_bytes(table, monkeypatch):
    monkeypatch.setattr("hf_cat.files.limits._ALWAYS_ALLOWED_ROWS", 100)
    content = b"text,label\n" + b"a,b\n" * 1000
    assert len(table(content)[0]) == 1000
    with pytest.raises(CatError, match="more than 100 rows"):
        table(gzip.compress(content), "a.csv.gz")


def test_yaml_of_many_small_values(table, monkeypatch):
    monkeypatch.setattr("hf_cat.files.yaml_loader.MAX_VALUES", 100)
    with pytest.raises(CatError, match="limit of 100 values"):
        table(f"nlu: [{'a, ' * 100}]", "a.yml")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv.gz", b"text,label" + b",a" * 100_000 + b"\nGood soup,a\n"),
        ("a.csv.gz", b"1," * 100_000),
        ("a.jsonl.gz", (b"[" + b"1," * 20_000 + b"1]\n") * 2),
    ],
    ids=["header", "row", "json"],
)
def test_too_many_columns(table, name, content):
    with pytest.raises(CatError, match="limit of 16,384 columns"):
        table(gzip.compress(content), name)


def test_a_long_texts_commas_are_no_columns(table):
    lines = ["Good soup", "soup, " * 20_000 + "tea", "Cold tea"]
    assert table("\n".join(lines), "a.txt", ["column_1"])[0] == list(zip(lines))
