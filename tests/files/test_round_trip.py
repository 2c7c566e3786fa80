import csv
import io

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from hf_cat.files.write import escape_formula, unescape_formula, write_rows

PIECES = [*"ab é語,;|\t\n\"'\\#\x85", "word", " and ", "NA", "1", "3,5"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).map(str.strip)
texts = texts.filter(bool)
rows = st.tuples(texts, st.sampled_from(["yes", "no", "not sure"]))


@settings(
    max_examples=300,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    rows=st.lists(rows, min_size=1, max_size=12),
    separator=st.sampled_from(",;\t|"),
    quote=st.sampled_from("\"'"),
    quote_all=st.booleans(),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    step=st.sampled_from([1, -1]),
    title=st.sampled_from(["", "Survey results\n\n"]),
)
def test_random_tables_in_random_dialects(
    read, rows, separator, quote, quote_all, line_end, encoding, step, title
):
    # Apostrophes round a cell or two are indistinguishable from text, so these wrap every cell.
    quoting = csv.QUOTE_ALL if quote_all or quote == "'" else csv.QUOTE_MINIMAL
    content = title.replace("\n", line_end)
    for row in [("Text", "Label"), *rows]:
        line = io.StringIO()
        csv.writer(line, delimiter=separator, quotechar=quote, quoting=quoting).writerow(
            row[::step]
        )
        content += line.getvalue().removesuffix("\r\n") + line_end
    data = read(content.encode(encoding))
    assert list(zip(data.inputs, data.labels, strict=True)) == rows


AWKWARD = [
    *PIECES,
    *"=+-@\r\x00\x01\x1b\x7f\u2028😀",
    "_x0041_",
    "<r>",
    "</r>",
    "__label__a ",
    "text",
]
awkward = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=6).map("".join).filter(str.strip)


@given(st.text("'=-+@ \t1x"))
def test_taking_the_guard_off_gives_the_text_back(text):
    assert unescape_formula(escape_formula(text)) == text


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "json", "jsonl", "parquet", "xlsx"])
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(awkward, min_size=1, max_size=5),
    columns=st.sampled_from([["text", "label", "prediction"], ["how_picked", "label", "text"]]),
)
@example(
    texts=["=1+1", "'=x", "''+a", "-b", "@c", "'d'", "-1", "'-1", "\te", "<r>&</r>"],
    columns=["text", "label", "prediction"],
)
def test_texts_that_are_written_read_back(table, tmp_path, suffix, texts, columns):
    path = tmp_path / f"out.{suffix}"
    write_rows(path, columns, [dict.fromkeys(columns, "yes") | {"text": text} for text in texts])
    # A few bytes with a NUL among them can pass for UTF-16.
    found, _ = table(path.read_bytes(), path.name, ["text"], encoding="utf-8")
    assert found == [(text,) for text in texts]
