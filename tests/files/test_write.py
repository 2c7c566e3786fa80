import json

import openpyxl
import pyarrow.parquet as pq
import pytest

from hf_cat.data.read import read_labelled
from hf_cat.errors import CatError
from hf_cat.files.table import free_name
from hf_cat.files.write import check_format, write_rows


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "jsonl.gz", "json", "parquet", "xlsx"])
def test_what_is_written_reads_back(tmp_path, suffix):
    texts, labels = ['Say "é",\nplease', "plain"], [[], ["a", "b, c"]]
    rows = ({"text": text, "label": label} for text, label in zip(texts, labels, strict=True))
    assert write_rows(tmp_path / f"out.{suffix}", ["text", "label"], rows) == 2
    data = read_labelled(tmp_path / f"out.{suffix}")
    assert (data.inputs, data.labels) == (texts, labels)


def test_standard_output_is_strict_json_lines(capsys):
    write_rows(None, ["a", "b"], [{"a": "x\u2028y", "b": float("nan")}])
    lines = capsys.readouterr().out.splitlines()
    assert list(map(json.loads, lines)) == [{"a": "x\u2028y", "b": None}]


def test_formulas_stay_text(tmp_path):
    rows = [{"a": cell} for cell in ("=1+1", "@home", "-2+3", "-0.5", -3)]
    write_rows(tmp_path / "out.csv", ["a"], rows)
    written = (tmp_path / "out.csv").read_text().split()
    assert written == ["a", "'=1+1", "'@home", "'-2+3", "-0.5", "-3"]
    write_rows(tmp_path / "out.xlsx", ["a"], rows)
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_the_bytes_of_csv_and_tsv(tmp_path):
    rows = [{"a": 'é "x",\ny', "b": ["p"]}, {"a": "=1", "b": None}, {"a": "'=1", "b": 0.5}]
    expected = 'a|b\r\n"é ""x"",\ny"|"[""p""]"\r\n\'=1|\r\n\'\'=1|0.5\r\n'
    for name, separator in (("out.csv", ","), ("out.tsv", "\t")):
        write_rows(tmp_path / name, ["a", "b"], rows)
        assert (tmp_path / name).read_bytes() == expected.replace("|", separator).encode()


def test_xlsx_is_fit_to_read(tmp_path):
    row = {"text": "many words " * 50, "label": "product question", "n": 1}
    write_rows(tmp_path / "out.xlsx", list(row), [row])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet.freeze_panes, sheet["A1"].font.b, sheet["A2"].font.b) == ("A2", True, False)
    assert sheet["A2"].alignment.wrap_text
    assert [int(sheet.column_dimensions[letter].width) for letter in "ABC"] == [80, 18, 8]


def test_parquet_types_suit_every_row(tmp_path):
    early = {"late": None, "mixed": 1, "wider": 1, "lists": []}
    last = {"late": 2, "mixed": "x", "wider": 0.5, "lists": ["a"]}
    write_rows(tmp_path / "out.parquet", list(last), [early] * 5000 + [last])
    written = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert (written[0], written[-1]) == ({**early, "mixed": "1"}, last)


def test_xlsx_refuses_to_cut_a_text(tmp_path):
    with pytest.raises(CatError, match="does not fit"):
        write_rows(tmp_path / "out.xlsx", ["a"], [{"a": "x" * 40_000}])
    assert not list(tmp_path.iterdir())


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(CatError, match=r"\.csv"):
        check_format(tmp_path / "out.docx")


def test_free_name():
    assert free_name("score", ["text"]) == "score"
    assert free_name("score", ["Score", "score_2"]) == "score_3"
