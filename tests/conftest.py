import gc
import json
import os
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

# Tiny models gain nothing from threads, and the test processes would fight over the cores.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false"
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"

pytest_plugins = ["tests.loopback_hub"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# They go first, so that no test process is left with one of them while the others wait.
SLOW_FILES = (
    "scale_out",
    "page",
    "variants",
    "real_encoder",
    "front_doors",
    "docs",
    "every_recipe",
    "methods",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in SLOW_FILES)


@pytest.fixture(scope="module", autouse=True)
def quick_garbage_collection():
    """`Trainer` collects on every run, and would walk all the objects of torch's modules."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["HF_CAT_CACHE"] = str(tmp_path_factory.mktemp("vectors"))


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """`encoders(family)` is the folder of a tiny random encoder."""
    from recipes.tiny import tiny_encoder

    root = tmp_path_factory.mktemp("encoders")
    return lambda family="bert": tiny_encoder(root / family, family)


@pytest.fixture(scope="session")
def encoder(encoders):
    return encoders("bert")


@pytest.fixture(scope="session")
def trained(encoders):
    """`trained(task, pairs=, family=, **settings)` is a shared tiny `Trained`: only read it."""
    from hf_cat.training.settings import Settings
    from recipes.tiny import toy_rows
    from tests.helpers import train

    @cache
    def once(task, pairs, chosen):
        return train(toy_rows(90, task, pairs=pairs), chosen)

    def make(task="classification", *, pairs=False, family="bert", method="frozen", **options):
        return once(task, pairs, Settings(method, encoders(family), **{"word_size": 16} | options))

    return make


@pytest.fixture
def few_steps(monkeypatch):
    """Lower the least number of gradient steps, for tests that do not ask how well a model learns.

    Do not use it with `trained`, whose models other tests share.
    """
    monkeypatch.setattr("hf_cat.training.cnn.filters.STEPS", 1)
    monkeypatch.setattr("hf_cat.training.distillation.student.MIN_STEPS", 1)
    monkeypatch.setattr("hf_cat.training.methods.MIN_FINE_TUNING_STEPS", 1)


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    from hf_cat.data.labelled import TrainedColumns
    from hf_cat.data.read import read_labelled
    from hf_cat.files.options import ReadOptions

    def read(content, name="data.csv", like=(), **options):
        trained = TrainedColumns(classes=tuple(like))
        return read_labelled(save(content, name), ReadOptions(**options), trained)

    return read


@pytest.fixture
def write_rows(tmp_path):
    """`write_rows(data, name)` is a JSON Lines file that holds some `LabelledTexts`."""
    from hf_cat.data.labelled import as_record

    def write(data, name="rows.jsonl"):
        texts = map(as_record, data.inputs)
        rows = (row | {"label": label} for row, label in zip(texts, data.labels, strict=True))
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


@pytest.fixture
def cli(capsys, monkeypatch):
    """`cli("train", ...)` runs the command in this process, and checks its exit code."""
    from hf_cat.cli.main import main

    def run(*arguments, code=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["hf-cat", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        assert (ending.value.code or 0) == code, out + err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture(scope="session")
def public_data():
    if not Path(os.environ.get("HF_CAT_DATA") or "missing", "amazon").is_dir():
        pytest.skip("HF_CAT_DATA does not name a folder with the public data sets")
    return Path(os.environ["HF_CAT_DATA"])
