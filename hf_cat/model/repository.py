"""An encoder's files, and what those of sentence-transformers say about its embedding."""

import json
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from huggingface_hub import hf_hub_download, metadata_load
from huggingface_hub.errors import EntryNotFoundError
from safetensors.torch import load_file
from torch import Tensor

from .configuration import ACTIVATIONS, Json

# Only their cards say that they need a prompt. With few rows it adds most of a point.
E5 = re.compile(r"intfloat/(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")
# Each pooling by its name in sentence-transformers, and by its older flag, in their order there.
MODES = {
    "cls": ("first", "cls_token"),
    "max": ("max", "max_tokens"),
    "mean": ("mean", "mean_tokens"),
    "mean_sqrt_len_tokens": ("mean_sqrt", "mean_sqrt_len_tokens"),
    "weightedmean": ("weighted_mean", "weightedmean_tokens"),
    "lasttoken": ("last", "lasttoken"),
}


@dataclass(frozen=True)
class Repository:
    """A folder or a Hub id."""

    name: str
    revision: str | None
    offline: bool

    def find(self, *parts: str) -> Path | None:
        file = str(PurePosixPath(*parts))
        if Path(self.name).exists():
            return Path(self.name, file) if Path(self.name, file).is_file() else None
        try:
            cached = hf_hub_download(
                self.name, file, revision=self.revision, local_files_only=self.offline
            )
            return Path(cached)
        except EntryNotFoundError:
            return None

    def read(self, *parts: str) -> Any:
        """A JSON file's content, which is empty if there is no such file."""
        path = self.find(*parts)
        return json.loads(path.read_bytes()) if path else {}

    def commit(self, folder: str) -> str | None:
        config = None if Path(self.name).exists() else self.find(folder, "config.json")
        # The Hub's cache keeps each commit's files in a folder of that name.
        return config.parents[len(PurePosixPath(folder).parts)].name if config else None


@dataclass
class Embedding:
    """How an encoder's authors turn its token states into one vector."""

    pooling: str | None = None
    include_prompt: bool = True
    projection: list[Json] = field(default_factory=list)
    weights: dict[str, Tensor] = field(default_factory=dict)  # of the projection


def default_prompt(repository: Repository) -> str:
    """The one that the authors wrote for classification, or else their default."""
    if E5.fullmatch(repository.name):
        return "query: "
    settings = repository.read("config_sentence_transformers.json")
    prompts = settings.get("prompts") or {}
    named = (prompt for name, prompt in prompts.items() if name.lower() == "classification")
    return next(named, None) or prompts.get(settings.get("default_prompt_name")) or ""


def read_license(repository: Repository) -> dict[str, str]:
    """The fields of the encoder's card that name its licence, if it has any."""
    with suppress(Exception):  # a card that is absent or badly written must not stop training
        card = metadata_load(repository.find("README.md") or "") or {}
        fields = ("license", "license_name")
        return {name: card[name] for name in fields if isinstance(card.get(name), str)}
    return {}


def read_embedding(repository: Repository, modules: list[Json]) -> Embedding:
    """From the entries of `modules.json` that follow the encoder."""
    embedding = Embedding()
    for module in modules:
        if not _add(embedding, repository, module):
            warnings.warn(
                f"hf_cat cannot reproduce the module {module['type']} of '{repository.name}', so "
                "it pools the bare encoder. Choose a pooling to silence this.",
                stacklevel=2,
            )
            return Embedding()
    if embedding.pooling and (
        size := repository.read("config_sentence_transformers.json").get("truncate_dim")
    ):
        embedding.projection.append({"kind": "truncate", "size": size})
    if embedding.projection[-1:] == [{"kind": "normalize"}]:
        embedding.projection.pop()  # that is the config's `normalize`, which a method may turn off
    return embedding


def _add(embedding: Embedding, repository: Repository, module: Json) -> bool:
    """Add a module to the embedding, if it is of a known kind and in its usual place."""
    kind, folder = module["type"].rpartition(".")[2], module["path"]
    if not module["type"].startswith("sentence_transformers."):
        return False
    if (kind == "Pooling") == bool(embedding.pooling):
        return False
    if kind == "Normalize":
        embedding.projection.append({"kind": "normalize"})
    if kind not in ("Pooling", "Dense", "LayerNorm"):
        return kind in ("Normalize", "Dropout")
    if not (settings := repository.read(folder, "config.json")):
        raise FileNotFoundError(f"It lacks {folder}/config.json.")
    if kind == "Pooling":
        flagged = [
            mode for mode, (_, flag) in MODES.items() if settings.get(f"pooling_mode_{flag}")
        ]
        modes = settings.get("pooling_mode") or flagged or "mean"
        modes = [modes] if isinstance(modes, str) else modes
        embedding.pooling = "+".join(MODES[mode][0] for mode in modes)
        embedding.include_prompt = settings.get("include_prompt", True)
        return True

    weights = _weights(repository, folder)
    step: Json = {"kind": "layer_norm"}
    if kind == "Dense":
        activation = settings.get("activation_function", "Tanh").rpartition(".")[2]
        ends = {settings.get(f"module_{end}_name") for end in ("input", "output")}
        unusual = settings.get("use_residual") or ends - {None, "sentence_embedding"}
        if unusual or activation not in ACTIVATIONS:
            return False
        step = {"kind": "dense", "size": len(weights["weight"]), "activation": activation}
        weights.setdefault("bias", torch.zeros(step["size"]))
    embedding.weights |= {f"{len(embedding.projection)}.{k}": v for k, v in weights.items()}
    embedding.projection.append(step)
    return True


def _weights(repository: Repository, folder: str) -> dict[str, Tensor]:
    if path := repository.find(folder, "model.safetensors"):
        weights = load_file(path)
    elif path := repository.find(folder, "pytorch_model.bin"):
        weights = torch.load(path, "cpu", weights_only=True)
    else:
        raise FileNotFoundError(f"It lacks the weights in {folder}.")
    return {name.rpartition(".")[2]: tensor for name, tensor in weights.items()}
