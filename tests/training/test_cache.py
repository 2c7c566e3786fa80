import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch

from hf_cat import BertWithDomainCNN
from hf_cat.compute.branches import encode
from hf_cat.compute.cache import VectorCache

ROW_BYTES = 3 * 32 * 4


@pytest.fixture
def model(encoder):
    return BertWithDomainCNN.from_encoder(encoder, filter_sizes=[])


def encoded_anew(cache, model, tokens):
    """The tokens whose one-token texts reached the encoder, after checking every vector."""
    sequences, new = [(0, token, 2) for token in tokens], []

    def watched(missing):
        new.extend(ids[1] for ids in missing)
        return encode(model, missing)

    torch.testing.assert_close(cache.vectors(model, sequences, watched), encode(model, sequences))
    return new


def test_only_new_texts_reach_the_encoder(tmp_path, model):
    assert encoded_anew(VectorCache(tmp_path), model, [5, 6]) == [5, 6]
    assert encoded_anew(VectorCache(tmp_path), model, [7, 6, 5]) == [7]


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.encoder.encoder.layer[0].output.dense.bias.data[0].add_(1e-3),
        lambda model: model.config.update({"normalize": False}),
        lambda model: model.config.update({"layers": [-1]}),
    ],
)
def test_other_weights_or_settings_miss(tmp_path, model, change):
    encoded_anew(VectorCache(tmp_path), model, [5])
    change(model)
    assert encoded_anew(VectorCache(tmp_path), model, [5]) == [5]


def test_the_least_recently_used_vectors_make_room(tmp_path, model):
    cache = VectorCache(tmp_path, most_bytes=3 * ROW_BYTES)
    for tokens in ([5], [6], [7], [5], [8]):
        encoded_anew(cache, model, tokens)
    assert encoded_anew(cache, model, [5, 6, 7, 8]) == [6]
    encoded_anew(cache, model, range(10, 30))
    with closing(sqlite3.connect(tmp_path / "vectors.sqlite")) as db:
        assert db.execute("SELECT COUNT(*) FROM vectors").fetchone() == (3,)


def test_runs_at_the_same_time_all_get_right_vectors(tmp_path, model):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: encoded_anew(VectorCache(tmp_path), model, range(n, n + 20)), range(5, 13)
            )
        )
    assert encoded_anew(VectorCache(tmp_path), model, range(5, 32)) == []


def test_a_damaged_cache_only_costs_time(tmp_path, model):
    (tmp_path / "vectors.sqlite").write_bytes(b"not a database" * 100)
    assert encoded_anew(VectorCache(tmp_path), model, [5]) == [5]
