"""Read the original checkpoints, which are pickles, without running any code that they name."""

import pickle
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import torch
from torch import Tensor

from hf_cat.errors import CatError


class Network(NamedTuple):
    """The weights of a bidirectional LSTM or GRU, under torch's names for them."""

    weights: dict[str, Tensor]
    word_size: int
    state_size: int
    depth: int


def read_infersent(path: Path) -> Network:
    return _network(_read_tensors(path), "enc_lstm.", f"{path} is not an InferSent checkpoint")


def read_gensen(prefix: str | Path) -> tuple[Network, dict[str, np.ndarray]]:
    """The network in `PREFIX.model`, and the vector of each word in `PREFIX_vocab.pkl`."""
    path, vocabulary_path = Path(f"{prefix}.model"), Path(f"{prefix}_vocab.pkl")
    tensors = _read_tensors(path)
    network = _network(tensors, "encoder.", f"{path} is not a GenSen checkpoint")
    ids = _read_vocabulary(vocabulary_path)
    table = tensors.get("src_embedding.weight", torch.empty(0))
    if table.shape[1:] != (network.word_size,) or not set(ids.values()) <= set(range(len(table))):
        raise CatError(
            f"The words in {vocabulary_path} do not fit the src_embedding.weight of {path}. "
            "Give the two files of one model."
        )
    rows = table.detach().numpy()
    return network, {word: rows[ids[word]] for word in sorted(ids, key=ids.__getitem__)}


def _network(tensors: dict[str, Tensor], prefix: str, complaint: str) -> Network:
    for name in (f"{prefix}weight_ih_l0", f"{prefix}weight_hh_l0"):
        if name not in tensors or tensors[name].ndim != 2:
            raise CatError(f"{complaint}: it has no matrix {name}.")
    weights = {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
    depth = max(1, sum(name.startswith("weight_hh") for name in weights) // 2)
    word_size, state_size = weights["weight_ih_l0"].shape[1], weights["weight_hh_l0"].shape[1]
    return Network(weights, word_size, state_size, depth)


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise CatError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise CatError(
            f"{path} is damaged or holds more than tensors, and pickled code is never run. "
            "Give a plain state dict."
        ) from error
    if not isinstance(content, dict):
        raise CatError(f"{path} holds a {type(content).__name__}. Give a plain state dict.")
    return {str(name): value for name, value in content.items() if isinstance(value, Tensor)}


class _PlainUnpickler(pickle.Unpickler):
    """Builds dictionaries, strings and numbers, none of which needs a class looked up."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it names {module}.{name}, and pickled code is never run")


def _read_vocabulary(path: Path) -> dict[str, int]:
    try:
        with path.open("rb") as file:
            # Python 2 wrote the words as bytes.
            ids = dict(_PlainUnpickler(file, encoding="utf-8", errors="replace").load()["word2id"])
    except Exception as error:  # as above
        raise CatError(f"Cannot read GenSen's word2id from {path}: {error}.") from error
    if missing := {"<s>", "</s>", "<unk>"} - ids.keys():
        raise CatError(f"{path} is not a GenSen vocabulary: it lacks {', '.join(sorted(missing))}.")
    return ids
