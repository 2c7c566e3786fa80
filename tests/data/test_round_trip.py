import csv
import io

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

PIECES = [*"ab é語,;|\t\n\"'\\#\x85", "word", " and ", "NA", "1", "3,5"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).map(str.strip)
rows = st.tuples(texts.filter(bool), st.sampled_from(["yes", "no", "not sure"]))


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
