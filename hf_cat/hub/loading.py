"""A predictor for whatever the user calls a model. Opening an export imports no torch."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias

from hf_cat.errors import CatError
from hf_cat.files.atomic import restore
from hf_cat.files.inputs import Inputs, input_files
from hf_cat.inference.onnx_backend import GRAPH, onnx_predictor
from hf_cat.inference.predictor import Predictor
from hf_cat.inference.tokenization import FileTokenizer

if TYPE_CHECKING:
    from hf_cat.model import BertWithDomainCNN


class TrainingOutput(Protocol):
    @property
    def model(self) -> "BertWithDomainCNN": ...


class FittedEstimator(Protocol):
    @property
    def model_(self) -> "BertWithDomainCNN | Export": ...


ModelSource: TypeAlias = "str | Path | BertWithDomainCNN | TrainingOutput | FittedEstimator"


class Export:
    """What an estimator holds in place of a model. It pickles as its folder's path."""

    def __init__(self, folder: str | Path) -> None:
        from hf_cat.model import BertWithDomainCNNConfig

        self.folder = Path(folder).expanduser().resolve()
        self.predictor = _open_export(self.folder)
        self.config = BertWithDomainCNNConfig.from_pretrained(self.folder)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Export, (self.folder,)


def load_predictor(source: "ModelSource | Predictor", trust_remote_code: bool = False) -> Predictor:
    if isinstance(source, Predictor):
        return source
    if isinstance(export := getattr(source, "model_", source), Export):
        return export.predictor
    if isinstance(source, str | Path) and is_export(folder := Path(locate(source))):
        return _open_export(folder)
    from hf_cat.inference.torch_backend import torch_predictor

    return torch_predictor(load_model(source, trust_remote_code))


def load_model(source: ModelSource, trust_remote_code: bool = False) -> "BertWithDomainCNN":
    """A model that knows its tokenizer."""
    from hf_cat.hub.checkpoint import load_checkpoint, with_tokenizer

    if isinstance(source, str | Path):
        return load_checkpoint(source, trust_remote_code=trust_remote_code)
    return with_tokenizer(getattr(source, "model", getattr(source, "model_", source)))


def model_files(source: "ModelSource | Predictor | None") -> Inputs:
    """The folder that a model is read from, or was, and that of an adapter's base."""
    held = getattr(source, "model", getattr(source, "model_", source))
    name = held.folder if isinstance(held, Export) else getattr(held, "name_or_path", held)
    folders = input_files(name)
    with suppress(IndexError, OSError, ValueError):  # most models are no adapter
        adapter = json.loads(Path(str(folders[0]), "adapter_config.json").read_bytes())
        folders += input_files(adapter.get("base_model_name_or_path"))
    return folders


def model_name(source: str) -> str:
    """A Hub id, or a folder's name without the path to it."""
    folder = Path(source).expanduser()
    return folder.resolve().name if folder.is_dir() else source


def locate(name: str | Path) -> str | Path:
    """A Hub id as it is, or a folder, made whole again if a save to it was killed."""
    if str(name).startswith("~"):  # `Path` alone would turn a Hub id's slash round, on Windows
        name = Path(name).expanduser()
    restore(name)
    return name


def is_export(name: str | Path) -> bool:
    return Path(name, GRAPH).exists() and not any(Path(name).glob("*.safetensors"))


def _open_export(folder: Path) -> Predictor:
    try:
        if (folder / "tokenizer.json").exists():
            return onnx_predictor(folder, FileTokenizer(folder))
        from hf_cat.hub.checkpoint import load_tokenizer  # one that is written in Python

        return onnx_predictor(folder, load_tokenizer(folder))
    except CatError:
        raise
    except Exception as error:  # each library below has its own kinds of error
        raise CatError(f"The export '{folder}' is damaged or incomplete. ({error})") from error
