"""Encoder vectors kept on disk, so that retraining after fixing a few labels skips the encoder."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import torch
from diskcache import Cache, Disk
from diskcache.core import DBNAME
from filelock import FileLock
from torch import Tensor

from hf_cat.features.batching import Ids
from hf_cat.features.processes import from_main, state
from hf_cat.files.cache import cache_folder
from hf_cat.model import BertWithDomainCNN

MAX_BYTES = 2 * 2**30
MAX_WAIT_SECONDS = 60
SETTINGS = {
    "eviction_policy": "least-recently-used",
    "cull_limit": 0,  # inside a transaction the file never shrinks, so culling would empty it
    "disk_min_file_size": MAX_BYTES,  # every vector stays in the database
    "sqlite_journal_mode": "truncate",  # WAL fails on a network drive
    "sqlite_synchronous": 0,  # checksums find what a power cut damages
    "sqlite_mmap_size": 0,
}
VECTOR_VERSION = 2  # rises when the same settings and weights give other vectors


class _BytesOnly(Disk):
    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> bytes:
        return value if isinstance(value, bytes) else b""  # the default would unpickle


class VectorCache:
    """Holds hashes and vectors, never texts. If it cannot be read or written, training goes on."""

    def __init__(self, folder: Path | None = None, max_bytes: int = MAX_BYTES) -> None:
        self.folder = folder or cache_folder()
        self.max_bytes = max_bytes

    def vectors(
        self,
        model: BertWithDomainCNN,
        sequences: Sequence[Ids],
        encode: Callable[[list[Ids]], Tensor],
    ) -> Tensor:
        """The model's vector for each sequence, calling `encode` for those not seen before."""
        weights = fingerprint(model)
        keys = [hashlib.sha256(weights + np.array(ids).tobytes()).digest() for ids in sequences]
        found = from_main(self._read(keys) if state().is_main_process else {})
        if missing := [i for i, key in enumerate(keys) if key not in found]:
            encoded = encode([sequences[i] for i in missing])
            new = {keys[i]: row.numpy().tobytes() for i, row in zip(missing, encoded, strict=True)}
            if state().is_main_process and encoded.sum().isfinite():
                self._write(new)
            found |= new
        joined = torch.frombuffer(bytearray().join(found[key] for key in keys), dtype=torch.float32)
        return joined.view(len(keys), len(model.config.layers), -1)

    def _read(self, keys: list[bytes]) -> dict[bytes, bytes]:
        with suppress(Exception), self._open() as cache:
            entries = ((key, cache.get(key, b"")) for key in keys)
            return {key: data[4:] for key, data in entries if data[:4] == _checksum(key, data[4:])}
        return {}

    def _write(self, vectors: dict[bytes, bytes]) -> None:
        fitting = self.max_bytes // len(next(iter(vectors.values())))
        with suppress(Exception), self._open() as cache:
            for key, vector in list(vectors.items())[:fitting]:
                cache[key] = _checksum(key, vector) + vector

    @contextmanager
    def _open(self) -> Iterator[Cache]:
        folder = self.folder / "encoder-vectors"
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        # One run at a time: opening a busy database fails too, and must not pass for damage.
        with FileLock(folder / "lock", timeout=MAX_WAIT_SECONDS):
            try:
                with Cache(folder, disk=_BytesOnly, size_limit=self.max_bytes, **SETTINGS) as cache:
                    with cache.transact():
                        yield cache
                    cache.cull()
            except Exception:  # a damaged database can raise nearly anything, so start afresh
                for path in folder.glob(f"{DBNAME}*"):
                    path.unlink()
                raise


def _checksum(key: bytes, vector: bytes) -> bytes:
    return zlib.crc32(vector, zlib.crc32(key)).to_bytes(4)


def fingerprint(model: BertWithDomainCNN) -> bytes:
    """A hash of everything but the tokens that decides a vector."""
    config = model.config
    settings = [VECTOR_VERSION, config.encoder_config.to_dict(), config.layers]
    settings += [config.pooling, config.normalize, config.pair_encoding == "together"]
    settings += [config.prompt_ids, config.pooling_start, config.projection, config.encoder_code]
    settings += [config.window]
    digest = hashlib.sha256(
        json.dumps([*settings, model.device.type], sort_keys=True, default=str).encode()
    )
    for name, tensor in model.state_dict().items():
        # A checkpoint that lacks BERT's pooler gets a random one, which is otherwise unused.
        unused = ".pooler." in name and config.pooling != "pooler"
        if name.startswith(("encoder.", "adapters.", "projection.")) and not unused:
            digest.update(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return digest.digest()
