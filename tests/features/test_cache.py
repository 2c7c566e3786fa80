import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch
from diskcache.core import MODE_PICKLE

from hf_cat import BertWithDomainCNN
from hf_cat.features.branches import encode
from hf_cat.features.cache import VectorCache

DATABASE = "encoder-vectors/cache.db"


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
    def newly_encoded(numbers):
        new = []

        def large(missing):
            new.extend(ids[0] for ids in missing)
            return torch.ones(len(missing), 3, 4000)

        VectorCache(tmp_path, max_bytes=3_000_000).vectors(model, [(n,) for n in numbers], large)
        assert (tmp_path / DATABASE).stat().st_size <= 3_000_000
        return new

    for start in (0, 20, 40, 0, 60):  # there is room for three batches, not four
        newly_encoded(range(start, start + 18))
    assert newly_encoded([*range(18), *range(60, 78)]) == []
    assert newly_encoded([20]) == [20]
    newly_encoded(range(100, 300))


def test_runs_that_open_a_new_cache_together_lose_nothing(tmp_path, model):
    def store(folder, token):
        VectorCache(folder).vectors(model, [(token,)], lambda new: torch.ones(1, 3, 4))

    for attempt in range(10):
        folder = tmp_path / str(attempt)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(store, [folder] * 8, range(8)))
        VectorCache(folder).vectors(model, [(token,) for token in range(8)], pytest.fail)


def test_runs_at_the_same_time_all_get_right_vectors(tmp_path, model):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: encoded_anew(VectorCache(tmp_path), model, range(n, n + 20)), range(5, 13)
            )
        )
    assert encoded_anew(VectorCache(tmp_path), model, range(5, 32)) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry[:-4],
        lambda entry: entry[:50] + bytes([entry[50] ^ 1]) + entry[51:],
        lambda entry: entry[:-4] + b"\xff" * 4,  # NaN
        lambda entry: None,
    ],
)
def test_a_damaged_entry_is_encoded_again_once(tmp_path, model, damage):
    encoded_anew(VectorCache(tmp_path), model, [5, 6])
    with closing(sqlite3.connect(tmp_path / DATABASE)) as db, db:
        db.create_function("damage", 1, damage)
        db.execute("UPDATE Cache SET value = damage(value) WHERE rowid = 1")
    assert encoded_anew(VectorCache(tmp_path), model, [5, 6]) == [5]
    assert encoded_anew(VectorCache(tmp_path), model, [5, 6]) == []


@pytest.mark.parametrize("damage", [lambda data: b"no database" * 99, lambda data: data[:9000]])
def test_a_damaged_database_is_made_again(tmp_path, model, damage):
    encoded_anew(VectorCache(tmp_path), model, [5])
    (tmp_path / DATABASE).write_bytes(damage((tmp_path / DATABASE).read_bytes()))
    assert encoded_anew(VectorCache(tmp_path), model, [5]) == [5]
    assert encoded_anew(VectorCache(tmp_path), model, [5]) == []


def test_nothing_is_unpickled(tmp_path, model):
    encoded_anew(VectorCache(tmp_path), model, [5])
    with closing(sqlite3.connect(tmp_path / DATABASE)) as db, db:
        db.create_function("pickled", 1, pickle.dumps)
        db.execute("UPDATE Cache SET value = pickled(value), mode = ?", [MODE_PICKLE])
    assert encoded_anew(VectorCache(tmp_path), model, [5]) == [5]


def test_nan_from_the_encoder_is_not_kept(tmp_path, model):
    VectorCache(tmp_path).vectors(model, [(0, 5, 2)], lambda new: encode(model, new) * torch.nan)
    assert encoded_anew(VectorCache(tmp_path), model, [5]) == [5]


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path, model):
    (tmp_path / "file").touch()
    assert encoded_anew(VectorCache(tmp_path / "file"), model, [5]) == [5]


def test_the_folder_is_private(tmp_path, model):
    encoded_anew(VectorCache(tmp_path), model, [5])
    (folder,) = tmp_path.iterdir()
    assert folder.stat().st_mode & 0o077 == 0
