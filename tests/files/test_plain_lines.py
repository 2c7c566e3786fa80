"""One text a line is read where the lines are texts, and nowhere else."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import hf_cat
from hf_cat.errors import CatError

ROWS = [
    ("Where is my parcel?", "delivery"),
    ("I paid twice - why, though?", "billing"),
    ("The box (a big one) never came.", "delivery"),
    ("Note: the total is wrong.", "billing"),
    ("Order #12 is late, again, sadly!", "delivery"),
    ("Please resend the invoice.", "billing"),
]
LINE = ["column_1"]


@pytest.mark.parametrize(
    "template",
    [
        *("{t}" + mark + "{y}" for mark in ("::", " - ", " => ", "###", " @", "~", ": ", "   ")),
        *("{t}" + mark + "{y}" for mark in (" ", ",", ", ", "\x1f", " <SEP> ", "：", "__", "\\t")),
        *("{y}" + mark + "{t}" for mark in (": ", ":", " - ", ">>", " ")),
        "{t} ({y})",
        '"{t}::{y}"',
        '"{t};{y}"',
        "[{y}] {t}",
    ],
)
def test_an_attached_label_is_refused_with_a_separator_that_works(read, table, template):
    lines = [template.format(t=text, y=label) for text, label in ROWS]
    content = "\n".join(lines)
    with pytest.raises(CatError, match="with a label") as refusal:
        table(content, "a.txt", ())
    (separator,) = shlex.split(re.search("--separator (.+) to split", str(refusal.value))[1])
    data = read(content, "a.txt", separator=separator)
    assert list(zip(data.inputs, data.labels, strict=True)) == ROWS
    assert table(content, "a.txt", LINE, separator="none")[0] == list(zip(lines))


def test_a_label_attached_in_a_sheet_of_one_column(tmp_path, table):
    cells = [f"{text};{label}" for text, label in ROWS]
    pd.DataFrame({"text": cells}).to_excel(tmp_path / "in.xlsx", index=False)
    content = (tmp_path / "in.xlsx").read_bytes()
    with pytest.raises(CatError, match=r"at ';' with .*Text to Columns"):
        table(content, "a.xlsx")
    assert table(content, "a.xlsx", ["text"], separator="none")[0] == list(zip(cells))


def test_a_label_attached_under_the_header_text(read):
    content = "text\n" + "".join(f"{text}::{label}\n" for text, label in ROWS)
    with pytest.raises(CatError, match="--separator :: "):
        read(content)
    assert read(content, separator="::").labels == [label for _, label in ROWS]


def test_a_number_before_each_text(read):
    content = "".join(f"{i % 2} {text.lower()}\n" for i, (text, _) in enumerate(ROWS))
    with pytest.raises(CatError, match="--separator ' '"):
        read(content, "a.txt")
    assert read(content, "a.txt", separator=" ").labels == [0, 1] * 3


@pytest.mark.parametrize(("mark", "flag"), [("::", "::"), ("\t", "tab")])
def test_labels_that_most_lines_lack(read, mark, flag):
    content = "".join(f"{text}{mark}{label}\n" for text, label in ROWS)
    content += "".join(f"Message {i} is new\n" for i in range(30))
    with pytest.raises(CatError, match=f"--separator {flag} "):
        read(content, "a.txt")
    data = read(content, "a.txt", separator=flag)
    assert (len(data), data.reading.unlabelled) == (6, 30)


@pytest.mark.parametrize(
    "template", ["{}", "- {}", "Q: {}", "<user> {} <url>", "{} Thanks!", "{} - Sent from my phone"]
)
@pytest.mark.parametrize("count", [12, 300])
def test_prose_is_read(table, template, count):
    demo = (Path(hf_cat.__file__).parent / "data" / "demo.jsonl").read_text("utf-8").splitlines()
    lines = [template.format(json.loads(line)["text"]) for line in demo[:count]]
    assert table("\n".join(lines), "a.txt", LINE)[0] == list(zip(lines))


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("<html>\n<table><tr><td>Tea</td><td>a</td></tr></table>", "HTML"),
        ("\n<table border=1><tr><td>Tea, hot</td><td>a</td></tr></table>", "HTML"),
        ("MIME-Version: 1.0\nX-Document-Type: Workbook\n", "HTML"),
        ('<?xml version="1.0"?>\n<a>'.encode("utf-16"), "XML"),
        ("<reviews>\n<review>\nGood soup\n</review>\n", "XML"),
        ('<row text="Tea" label="a"/>\n<row text="Soup" label="b"/>\n', "XML"),
        ("{\\rtf1\\ansi Good soup\\par\n}", "RTF"),
        ("%PDF-1.4\n1 0 obj\n", "pdf"),
        ("-- A dump\n\nCREATE TABLE t (text TEXT);\n", "SQL"),
        ("{'text': 'Tea', 'label': 'a'}\n{'text': 'Soup', 'label': 'b'}\n", "Python"),
        ('DATA = [\n  ("Tea", "a"),\n  ("Soup", "b"),\n]\n', "Python"),
        (b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"), "Office document"),
    ],
)
@pytest.mark.parametrize("name", ["a.xls", "a.txt"])
def test_another_syntax_is_refused_by_name(table, content, kind, name):
    with pytest.raises(CatError, match=f"{kind}.*not a table"):
        table(content, name, ())


def test_markup_may_be_the_texts(table):
    lines = ["<p>Good soup</p>", "<p>Cold tea</p>"]
    assert table("\n".join(lines), "a.txt", LINE, separator="none")[0] == list(zip(lines))
    assert table("<p>Soup</p>\ta\n<p>Tea</p>\ta\n", "a.txt", LINE)[0][0] == ("<p>Soup</p>",)


@pytest.mark.parametrize("template", ["{text}\n{label}\n", "{label}\n{text}\n\n"])
def test_labels_on_lines_of_their_own(table, template):
    rows = (template.format(text=f"Soup number {i}", label="ab"[i % 2]) for i in range(8))
    with pytest.raises(CatError, match="Every other row"):
        table("".join(rows), "a.txt", LINE)


def test_a_git_lfs_pointer(table):
    with pytest.raises(CatError, match="git lfs pull"):
        table("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "a.csv")


@pytest.mark.parametrize("heading", ["[{}]", "## {}", "== {} ==", "{}:"])
def test_texts_under_headings(table, heading):
    first, second = map(heading.format, ["billing", "delivery"])
    lines = [first, "I paid twice", "Refund me, please", second, "Where is it?", "It came late"]
    with pytest.raises(CatError, match="under headings"):
        table("\n".join(lines), "a.txt", LINE)
    assert len(table("\n".join(lines), "a.txt", LINE, separator="none")[0]) == 6
    assert len(table("\n".join(lines[1:]), "a.txt", LINE)[0]) == 5
