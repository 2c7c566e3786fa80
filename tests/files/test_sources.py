import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import datasets
import huggingface_hub
import numpy as np
import pandas as pd
import pytest

from hf_cat.data.arrays import as_inputs, from_python
from hf_cat.data.read import read_dataset, read_labelled, read_splits
from hf_cat.errors import CatError

COLUMNS = {"text": ["a good one", "a bad one"], "label": ["up", "down"]}


def with_class_label(labels):
    data = datasets.Dataset.from_dict({"sentence": COLUMNS["text"], "label": labels})
    return data.cast_column("label", datasets.ClassLabel(names=["up", "down"]))


def test_a_folder_of_splits_is_spelt_like_its_training_file(save):
    save("text,label\na good one,Up\na bad one,Down\n", "train.csv")
    save('{"Text": "so so", "Label": "down"}\n', "dev.jsonl")
    splits = read_splits(save("text\nno label here\n", "test.csv").parent)
    assert (splits.validation.labels, splits.test) == (["Down"], None)


def test_no_other_column_stands_in_for_withheld_labels(save, tmp_path):
    save("text,place,target\na good one,here,1\na bad one,there,0\n", "train.csv")
    save("text,place\na fine one,here\na poor one,there\n", "test.csv")
    assert read_splits(tmp_path).test is None
    with pytest.raises(CatError, match="no labelled rows"):
        read_labelled(tmp_path, split="test")


def test_a_folder_for_each_class(save, tmp_path):
    for name in ("up/1.txt", "up/2.txt", "down/1.txt", "down/.DS_Store"):
        save(f"Text of\n{name}\n", name)
    data = read_labelled(tmp_path)
    assert (data.inputs[0], data.labels) == ("Text of\ndown/1.txt", ["down", "up", "up"])


def test_a_mistyped_path_gets_a_suggestion(save, tmp_path):
    save("text,label\n", "reviews.csv")
    with pytest.raises(CatError, match=r"Did you mean .*reviews\.csv"):
        read_splits(tmp_path / "reveiws.csv")


@pytest.fixture
def hub(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            known = "ann/reviews" in self.path
            self.send_response(200 if known else 404)
            self.send_header("X-Error-Code", "" if known else "RepoNotFound")
            self.end_headers()
            self.wfile.write(b'{"id": "ann/reviews"}')

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        api = huggingface_hub.HfApi(f"http://127.0.0.1:{server.server_port}", token=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(huggingface_hub, "HfApi", lambda: api)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


def test_a_hub_id_leaves_out_hidden_labels(hub, monkeypatch):
    labels = {"train": [1, 0], "validation": [0, 0], "test": [-1, -1]}
    stored = datasets.DatasetDict({split: with_class_label(y) for split, y in labels.items()})
    monkeypatch.setattr(datasets, "load_dataset", lambda *key: {("ann/reviews", "en"): stored}[key])
    splits = read_splits("ann/reviews:en")
    assert list(splits.train.class_counts) == ["up", "down"]
    assert (splits.train.labels, splits.test) == (["down", "up"], None)
    assert read_labelled("ann/reviews:en", split="test").labels == ["up", "up"]


def test_an_unknown_id_and_an_unreachable_hub(hub):
    with pytest.raises(CatError, match="no such data set"):
        read_splits("ann/other")
    hub.shutdown()
    hub.server_close()
    with pytest.raises(CatError, match="could not be reached"):
        read_splits("ann/reviews")


@pytest.mark.parametrize(
    "source",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).to_dict("records"),
        list(zip(*COLUMNS.values(), strict=True)),
        datasets.Dataset.from_dict(COLUMNS),
    ],
)
def test_python_objects(source):
    assert read_dataset(source).to_dict() == COLUMNS


def test_class_labels_are_kept(tmp_path):
    source = with_class_label([1, 0])
    source.to_parquet(tmp_path / "data.parquet")
    source.save_to_disk(tmp_path / "saved")
    for form in (source, tmp_path / "data.parquet", tmp_path / "saved"):
        data = read_dataset(form)
        assert (list(data["label"]), data.features["label"].names) == ([1, 0], ["up", "down"])


@pytest.mark.parametrize(
    ("given", "task", "labels"),
    [
        (np.array([1, 0]), "classification", [1, 0]),
        (pd.Series(["A", "a"], index=[7, 3]), "classification", ["A", "a"]),
        (np.array([[0.5], [2]]), "regression", [0.5, 2.0]),
        ([{"b", "a"}, set()], "multi_label", [["a", "b"], []]),
        (np.array([[1, 1], [0, 1]]), "multi_label", [[0, 1], [1]]),
        (pd.DataFrame({"x": [True, False], "w": [1, 1]}), "multi_label", [["x", "w"], ["w"]]),
    ],
)
def test_estimator_labels(given, task, labels):
    data = from_python(np.array(["some text", ""]), given)
    assert (data.inputs, data.task, repr(data.labels)) == (["some text", ""], task, repr(labels))


def test_estimator_inputs():
    assert as_inputs(pd.DataFrame({"a": ["x"], "b": ["y"]})) == [("x", "y")]
    assert as_inputs(np.array([["x"], ["y"]])) == ["x", "y"]


@pytest.mark.parametrize(
    ("inputs", "labels", "message"),
    [
        ("ab", [0, 1], "list of texts"),
        (["a"], [0, 1], "1 texts but 2 labels"),
        (["a", None], [0, 1], "Input 1"),
        (["a", ("b", "c")], [0, 1], "mix"),
        (["a", "b"], [0, float("nan")], "Label 1 is missing"),
    ],
)
def test_estimator_arguments_are_checked(inputs, labels, message):
    with pytest.raises(CatError, match=message):
        from_python(inputs, labels)


def test_a_class_label_column_for_each_label_is_multi_label():
    rows = datasets.Dataset.from_dict({"text": COLUMNS["text"], "rude": [1, 0], "spam": [1, 1]})
    for column in ("rude", "spam"):
        rows = rows.cast_column(column, datasets.ClassLabel(names=["false", "true"]))
    labels = read_dataset(rows, label_column=["rude", "spam"])["label"]
    assert list(labels) == [["rude", "spam"], ["spam"]]


def test_read_dataset_warns_of_what_it_dropped_or_read_instead(tmp_path):
    (tmp_path / "train.csv").write_text("text,label\ngood soup,pos\nbad soup,neg\nsome soup,\n")
    (tmp_path / "valid.csv").write_text("text,label\nfine bread,pos\nstale bread,neg\n")
    with pytest.warns(UserWarning, match="not yet labelled, and so left out: 1"):
        assert len(read_dataset(tmp_path)) == 2
    with pytest.warns(UserWarning, match="no test split, so .*valid.csv is read"):
        assert read_dataset(tmp_path, split="test")["text"][0] == "fine bread"
