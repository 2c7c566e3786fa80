import gzip
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from hf_cat.data.read import read_labelled
from hf_cat.errors import CatError
from hf_cat.files.decoding import MAX_CELL_CHARACTERS
from hf_cat.files.options import ReadOptions

TEXTS = ["A fine café meal", "It was cold, and late", "Best soup in town", "Never going back there"]
LABELS = ["pos", "neg", "pos", "neg"]
FRAME = pd.DataFrame({"text": TEXTS, "label": LABELS})
CSV = FRAME.to_csv(index=False, lineterminator="\n")
BODY = CSV.partition("\n")[2]


def lines(template, header=""):
    rows = enumerate(zip(TEXTS, LABELS, strict=True))
    return header + "".join(template.format(i=i, t=t, y=y) + "\n" for i, (t, y) in rows)


FORMS = {
    "plain.csv": CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "utf16-unmarked.csv": CSV.encode("utf-16-be"),
    "windows.csv": CSV.encode("cp1252"),
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "semicolons.csv": lines("{t};{y}", "Text;LABEL\n"),
    "declared.csv": lines("{t};{y}", "sep=;\ntext;label\n"),
    "pipes.txt": lines("{y}|{t}"),
    "tabs.tsv": lines("{t}\t{y}"),
    "single-quotes.csv": lines("'{t}','{y}'", "'text','label'\n"),
    "spaced.csv": lines('{y}, "{t}"', "label, text\n"),
    "unquoted-comma.csv": lines("{t},{y}", "text,label\n"),
    "no-header.csv": BODY,
    "unknown-names.csv": "Meinung,Urteil\n" + BODY,
    "title.csv": "Survey of diners\nExported 3 May, by Ann\n\n" + CSV,
    "padded-title.csv": "Reviews,\n,\n" + CSV,
    "blank-rows.csv": CSV.replace("\n", "\n\n,\n"),
    "index.csv": FRAME.to_csv(),
    "numbered-columns.csv": lines('{i},"{t}",{y}', ",0,1\n"),
    "empty-columns.csv": lines(',"{t}",,{y},,', ",text,,label,,\n"),
    "ids-and-dates.csv": lines('10{i},2024-01-0{i},"{t}",{y}', "ticket,when,said,verdict\n"),
    "month-names.csv": lines('1{i} March 2024,"{t}",{y}', "when,said,verdict\n"),
    "records.json": FRAME.to_json(orient="records", indent=2),
    "columns.json": FRAME.to_json(),
    "index.json": FRAME.to_json(orient="index"),
    "split.json": FRAME.to_json(orient="split"),
    "values.json": FRAME.to_json(orient="values"),
    "lists.json": json.dumps({"text": TEXTS, "label": LABELS}),
    "wrapped.json": json.dumps({"version": 1, "data": FRAME.to_dict("records")}),
    "api.json": json.dumps({"meta": {"page": 1}, "result": {"rows": FRAME.to_dict("records")}}),
    "form.csv": lines('1/{i}/2024 9:30,"{t}",{y}', "Timestamp,How was it?,Which mood is that?\n"),
    "markdown.txt": lines("| {t} | {y} |", "| text | label |\n|---|---|\n"),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "fasttext-saved-by-excel.csv": lines('"__label__{y}","{t}"'),
    "fasttext-with-title.csv": lines('__label__{y},"{t}"', "Our reviews,\n"),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "fasttext.txt": lines("__label__{y} {t}"),
    "table.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_reads_like_the_clean_file(read, name):
    data = read(FORMS[name], name)
    assert (data.inputs, data.labels, data.task) == (TEXTS, LABELS, "classification")


@pytest.mark.parametrize("name", ["plain.csv", "lines.jsonl", "zipped.csv.gz", "table.parquet"])
def test_standard_input(monkeypatch, save, name):
    piped = io.BytesIO(save(FORMS[name]).read_bytes())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    assert read_labelled("-").inputs == TEXTS


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_workbooks(tmp_path, suffix):
    path = tmp_path / f"book.{suffix}"
    with pd.ExcelWriter(path) as book:
        FRAME.to_excel(book, sheet_name="Words", startrow=2, startcol=1)
        FRAME.assign(label=[1, 0, 1, 0]).to_excel(book, sheet_name="Numbers", index=False)
    with pytest.raises(CatError, match="--sheet"):
        read_labelled(path)
    words = read_labelled(path, ReadOptions(sheet="words"))
    assert (words.inputs, words.labels, words.rows) == (TEXTS, LABELS, [4, 5, 6, 7])
    assert repr(read_labelled(path, ReadOptions(sheet="2")).labels) == "[1, 0, 1, 0]"


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1252", ["It’s “fine” – really", "Schöne Grüße für 5 €"]),
        ("cp1251", ["Очень хороший фильм, всем советую", "Это было ужасно и очень скучно"]),
        ("cp1250", ["Świetna obsługa, będę wracać częściej", "Jedzenie było złe i zimne, żałuję"]),
        ("cp932", ["この映画はとても面白かったです", "サービスが悪くて、がっかりしました"]),
    ],
)
def test_windows_code_pages(read, encoding, texts):
    data = read(f"text\tlabel\n{texts[0]}\ta\n{texts[1]}\tb\n".encode(encoding))
    assert data.inputs == texts
    assert "--encoding" in data.reading.notes[0]


def test_stray_quotes_do_not_swallow_rows(read):
    texts = ['"An open quote', "plain words here", 'a closing one"', 'say "hi" there', "a\x85b c"]
    data = read("".join(f"{text}\t{i % 2}\n" for i, text in enumerate(texts)), "data.txt")
    assert (data.inputs, data.labels) == (texts, [0, 1, 0, 1, 0])


@pytest.mark.parametrize("written", ['""hi""', '\\"hi\\"', '"hi"'])
def test_quotes_inside_quoted_text(read, written):
    data = read(f'text,label\n"He said {written} to me, twice",a\n"Fine, thanks",b\n')
    assert data.inputs == ['He said "hi" to me, twice', "Fine, thanks"]


def test_rows_are_line_numbers_and_drops_are_counted(read):
    data = read('text,label\n"two\nlines",a\n\n,b\nunlabelled,\ntext,label\nNA,b\n007,a\n')
    assert (data.inputs, data.rows) == (["two\nlines", "NA", "007"], [2, 8, 9])
    reasons = ["blank row", "no text", "no label", "repeated header"]
    assert data.reading.dropped == dict.fromkeys(reasons, 1)


def test_a_label_may_be_a_common_column_name(read):
    data = read("Is it open,question\nIt is shut,comment\nWhy is that,question\nI see it,comment\n")
    assert len(data) == 4


def test_an_unclear_first_row_is_settled_by_a_flag(read):
    content = "What did you make of it?,other\n" + BODY
    with pytest.raises(CatError, match="--no-header"):
        read(content)
    assert (len(read(content, header=True)), len(read(content, header=False))) == (4, 5)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", "", "is empty"),
        ("header.csv", "text,label\n", "no rows"),
        ("unlabelled.csv", "text,label\nsome words,\n", "no label: 1"),
        ("extra.csv", CSV + "good but slow,pos,neg\n", "line 6 has 3 cells"),
        ("cut.jsonl", '{"text": "a", "label": 1}\n{"text": "b', "line 2"),
        ("cut.csv.gz", gzip.compress(CSV.encode())[:-12], "Cannot read"),
        ("cut.parquet", FORMS["table.parquet"][:99], "Parquet"),
        ("cut.xlsx", b"PK\x03\x04 and no more", "xlsx"),
        ("image.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(9)) * 9, "image/png, not a table"),
        ("deep.json", "[" * 200 + "]" * 200, "limit of 100"),
        ("deeper.jsonl", "[" * 100_000, "limit of 100"),
        ("long.csv", f'text,label\n"{"x" * (MAX_CELL_CHARACTERS + 1)}",a\n', "row 2.*limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_faulty_files_get_a_message(read, name, content, message):
    with pytest.raises(CatError, match=message):
        read(content, name)


def test_reading_text_files_imports_nothing_heavy(save):
    code = (
        "import sys; from hf_cat.data.read import read_splits; read_splits(sys.argv[1]);"
        "print(*{'torch', 'transformers', 'datasets', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, save(CSV)]).strip() == b""


@pytest.mark.skipif("HF_CAT_DATA" not in os.environ, reason="HF_CAT_DATA names no public data")
@pytest.mark.parametrize("name", ["imdb", "yelp", "amazon_cells"])
def test_original_review_files(name):
    root = Path(os.environ["HF_CAT_DATA"])
    data = read_labelled(root / "raw" / f"{name}_labelled.txt")
    assert data.class_counts == {0: 500, 1: 500}
    assert data.inputs == read_labelled(root / name.removesuffix("_cells")).inputs
