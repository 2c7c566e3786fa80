from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from hf_cat.data.arrays import from_python
from hf_cat.data.collection import read_collection
from hf_cat.data.labelled import TrainedColumns
from hf_cat.data.read import read_for_model
from hf_cat.data.unlabelled import open_inputs
from hf_cat.errors import CatError
from hf_cat.files.options import ReadOptions

NAMES = ["text", "text_pair", "label", "label2", "tags", "score", "prediction", "id", "column_1"]
PIECES = [*"01.,;|#[]'\" \n\\-²", "10", "e999", "a", "billing", "Total", "NA", "a few more words"]
words = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
values = words | st.sampled_from([None, True, 0, 1, -1, 0.5, 10**400, float("nan"), float("inf")])
cells = values | st.lists(values, max_size=3) | st.dictionaries(st.just("a"), values)
column = st.sampled_from([words, values, cells, st.lists(st.sampled_from([0, 1, 0.5]), max_size=2)])
tables = st.dictionaries(st.sampled_from(NAMES), column, min_size=1, max_size=4).flatmap(
    lambda kinds: st.lists(st.fixed_dictionaries({"text": words} | kinds), min_size=1, max_size=8)
)
options = st.builds(
    ReadOptions,
    label_columns=st.sampled_from([(), (), (), ("2",), ("2", "3"), ("label.0",), ("label.a",)]),
    task=st.sampled_from([None, None, None, "classification", "multi_label", "regression"]),
    blank=st.sampled_from([None, None, "none", "unlabelled"]),
)
KINDS = {"classification": str | int | float, "multi_label": list, "regression": float}


@settings(max_examples=200)
@given(tables, tables, options)
def test_any_table_is_read_whole_or_refused(rows, other, options):
    with suppress(CatError):
        from_python(["a text"] * len(rows), [row.get("label") for row in rows], options.task)
    with suppress(CatError):
        splits = read_collection(rows, options, require_labels=False).splits
        data = splits.train
        assert len(splits.rows) + sum(data.reading.dropped.values()) == len(rows)
        assert len(splits.unlabelled) == data.reading.unlabelled
        assert all(isinstance(label, KINDS[data.task]) for label in data.labels)
        trained = TrainedColumns.of(data)
        assert len(list(open_inputs(other, ReadOptions(), trained))) == len(other)
        assert read_for_model(other, ReadOptions(), trained).task == data.task
