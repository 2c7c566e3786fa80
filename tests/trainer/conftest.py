import pytest

from hf_cat import BertWithDomainCNN, CatTrainingArguments
from tests.trainer.helpers import (
    dataset,
)


@pytest.fixture
def new_model(encoders):
    def build(rows=None, family="bert", **options):
        rows = dataset() if rows is None else rows
        pairs = "text_pair" in rows.column_names
        texts = zip(rows["text"], rows["text_pair"], strict=True) if pairs else rows["text"]
        small = {"word_size": 8, "num_filters": 8, "filter_sizes": [3]}
        options = {"labels": rows["label"]} | small | options
        return BertWithDomainCNN.from_encoder(encoders(family), texts, **options)

    return build


@pytest.fixture
def arguments(tmp_path):
    def build(mode="joint", **options):
        quiet = {"save_strategy": "no", "disable_tqdm": True}
        quiet |= {"num_train_epochs": 2} if mode == "joint" else {}
        return CatTrainingArguments(str(tmp_path / "run"), mode=mode, **quiet | options)

    return build


@pytest.fixture
def loop_alone(monkeypatch):
    """End joint training on the loop's own weights, with no average and no temperature."""
    monkeypatch.setattr("hf_cat.training.methods.average_with_start", lambda *_: 0)
