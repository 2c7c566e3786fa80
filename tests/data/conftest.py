import pytest

from hf_cat.data.labelled import TrainedColumns
from hf_cat.data.read import read_labelled
from hf_cat.files.options import ReadOptions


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
    def read(content, name="data.csv", like=(), **options):
        trained = TrainedColumns(classes=tuple(like))
        return read_labelled(save(content, name), ReadOptions(**options), trained)

    return read
