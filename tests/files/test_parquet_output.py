"""A Parquet file's columns pass through with their types."""

from datetime import date
from decimal import Decimal

import datasets
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hf_cat
from hf_cat.data.collection import read_for_labelling
from hf_cat.files.options import ReadOptions
from hf_cat.files.write import Origin, write_rows
from hf_cat.labelling.files import Files
from hf_cat.labelling.output import LabelledFile
from hf_cat.labelling.project import Project
from hf_cat.labelling.store import Answer, Store

TEXTS = ["pizza and soup", "the tennis coach", "rain and a storm"]
TABLE = pa.table(
    {
        "text": pa.array(TEXTS, pa.large_string()),
        "label": pa.array(["a", None, None]),
        **{kind: pa.array([1, None, 3], kind) for kind in ("int8", "uint16", "int32")},
        "uint64": pa.array([2**64 - 1, 0, 1], pa.uint64()),
        "float32": pa.array([0.1, None, float("inf")], pa.float32()),
        "level": pa.DictionaryArray.from_arrays(
            pa.array([2, None, 0], pa.int8()), ["low", "middle", "high"], ordered=True
        ),
        "amount": pa.array([Decimal("1.50"), None, Decimal("0.01")], pa.decimal128(12, 2)),
        "sent": pa.array([10**18 + 1, None, 5], pa.timestamp("ns", "Europe/Paris")),
        "seen": pa.array([10**12, None, 5], pa.timestamp("ms")),
        "waited": pa.array([1, None, 5], pa.duration("ns")),
        "day": [date(2020, 1, 2), None, date(1800, 1, 1)],
        "nested": pa.array(
            [{"a": [1], "b": None}, None, {"a": [], "b": None}],
            pa.struct({"a": pa.list_(pa.int16()), "b": pa.string()}),
        ),
        "map": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int8())),
        "vector": pa.array([[1, 2]] * 3, pa.list_(pa.float32(), 2)),
        "digest": pa.array([b"\xff\0", None, b"ab"], pa.binary(2)),
        "empty": pa.array([None] * 3, pa.float32()),
    }
)


def predict(source, output, trained, encoder):
    hf_cat.predict(trained(), source).save(output)


def suggest(source, output, trained, encoder):
    hf_cat.suggest(source, 2, output, labels="a,b", encoder=encoder)


def label(source, output, trained, encoder):
    collection = read_for_labelling(source, ReadOptions(), ())
    store = Store(output.with_name("store") / "answers.sqlite")
    project = Project(Files(collection, collection, {}), store, None)
    answer = Answer((project.save_class("new", ""),), "at random")
    project.answer("an action", dict.fromkeys(range(3), answer), project.labelled())
    LabelledFile(project, output, Origin((source,), collection.schema), overwrite=False).write()
    store.close()


@pytest.mark.parametrize("command", [predict, suggest, label])
def test_every_type_passes_through(command, trained, encoder, tmp_path):
    source, output = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(TABLE, source)
    command(source, output, trained, encoder)
    found = pq.read_table(output)
    given = pq.read_table(source).take([TEXTS.index(text) for text in found["text"].to_pylist()])
    assert len(found) >= 2
    for name in TABLE.drop_columns("label").column_names:
        assert found[name].equals(given[name]), name


@pytest.mark.parametrize("command", [predict, label])
def test_a_class_label_stays_one_unless_it_is_answered(command, trained, encoder, tmp_path):
    source, output = tmp_path / "in.parquet", tmp_path / "out.parquet"
    kind = datasets.ClassLabel(names=["x", "y"])
    features = datasets.Features(text=datasets.Value("string"), label=kind, origin=kind)
    columns = {"text": TEXTS, "label": [0, 1, 0], "origin": [1, 1, 0]}
    datasets.Dataset.from_dict(columns, features).to_parquet(source)
    command(source, output, trained, encoder)
    found = datasets.Features.from_arrow_schema(pq.read_schema(output))
    assert found["origin"] == kind
    assert found["label"] == (kind if command is predict else datasets.Value("string"))


def test_a_data_frame_comes_back_as_it_was(trained, tmp_path):
    sizes = pd.Categorical(["big", "small", "big"], ["small", "usual", "big"], ordered=True)
    columns = {"text": TEXTS, "size": sizes, "n": pd.array([1, None, 3], "Int16")}
    frame = pd.DataFrame(columns, pd.Index([7, 3, 5], name="ticket"))
    frame.to_parquet(tmp_path / "in.parquet")
    predict(tmp_path / "in.parquet", tmp_path / "out.parquet", trained, None)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet")[list(frame)], frame)


def test_a_type_gives_way_to_another_files_cells(tmp_path):
    schema = pa.schema([("n", pa.int8()), ("x", pa.float32()), pa.field("id", pa.int8(), False)])
    rows = [{"n": 1, "x": 0.5, "id": 1}, {"n": 1000, "x": 0.1, "id": None}]
    write_rows(tmp_path / "out.parquet", schema.names, rows, origin=Origin(schema=schema))
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == rows
