"""Encoder vectors kept on disk, so that retraining after fixing a few labels skips the encoder."""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub.constants import HF_HOME
from torch import Tensor

from hf_cat.compute.batching import Ids
from hf_cat.compute.processes import from_main, state

MAX_BYTES = 2 * 2**30
SCHEMA = """
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, used REAL, size INTEGER, vector BLOB);
CREATE INDEX IF NOT EXISTS by_use ON vectors (used, size);
"""
EVICT = """
DELETE FROM vectors WHERE rowid IN (
  SELECT rowid FROM (
    SELECT rowid, SUM(size) OVER (ORDER BY used DESC, rowid DESC) AS total FROM vectors
  ) WHERE total > ?)
"""


class VectorCache:
    """A least-recently-used store. SQLite makes it safe for runs at the same time.

    It holds hashes and vectors, never texts. If it cannot be read or written, training goes on.
    """

    def __init__(self, folder: Path | None = None, most_bytes: int = MAX_BYTES) -> None:
        self.folder = folder or Path(os.environ.get("HF_CAT_CACHE") or Path(HF_HOME, "hf_cat"))
        self.most_bytes = most_bytes

    def vectors(
        self, model: Any, sequences: Sequence[Ids], encode: Callable[[list[Ids]], Tensor]
    ) -> Tensor:
        """The model's vector for each sequence, calling `encode` for those not seen before."""
        weights = fingerprint(model)
        keys = [hashlib.sha256(weights + np.array(ids).tobytes()).digest() for ids in sequences]
        found = from_main(self._read(keys) if state().is_main_process else {})
        if missing := [i for i, key in enumerate(keys) if key not in found]:
            encoded = encode([sequences[i] for i in missing])
            new = {keys[i]: row.numpy().tobytes() for i, row in zip(missing, encoded, strict=True)}
            if state().is_main_process:
                self._write(new)
            found |= new
        joined = bytearray().join(found[key] for key in keys)
        return torch.frombuffer(joined, dtype=torch.float32).view(
            len(keys), len(model.config.layers), -1
        )

    def _read(self, keys: list[bytes]) -> dict[bytes, bytes]:
        found = {}
        with suppress(sqlite3.Error, OSError), closing(self._connect()) as db, db:
            for key in keys:
                if row := db.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
                    found[key] = row[0]
            now = time.time()
            db.executemany("UPDATE vectors SET used = ? WHERE key = ?", [(now, k) for k in found])
        return found

    def _write(self, vectors: dict[bytes, bytes]) -> None:
        fitting = self.most_bytes // len(next(iter(vectors.values())))
        now = time.time()
        rows = [(key, now, len(vector), vector) for key, vector in vectors.items()][:fitting]
        with suppress(sqlite3.Error, OSError), closing(self._connect()) as db, db:
            db.execute(EVICT, [self.most_bytes - sum(row[2] for row in rows)])
            db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        db = sqlite3.connect(self.folder / "vectors.sqlite", timeout=30)
        db.executescript(SCHEMA)
        return db


def fingerprint(model: Any) -> bytes:
    """A hash of everything but the tokens that decides a vector."""
    config = model.config
    settings = [config.format_version, config.encoder_config.to_dict(), config.layers]
    settings += [config.pooling, config.normalize, config.pair_encoding == "together"]
    digest = hashlib.sha256(
        json.dumps([*settings, model.device.type], sort_keys=True, default=str).encode()
    )
    for name, tensor in model.state_dict().items():
        # A checkpoint that lacks BERT's pooler gets a random one, which is otherwise unused.
        unused = ".pooler." in name and config.pooling != "pooler"
        if name.startswith(("encoder.", "adapters.")) and not unused:
            digest.update(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return digest.digest()
