"""An encoder that comes with its own code. A checkpoint keeps a copy, and runs it only if asked."""

import hashlib
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import transformers
from huggingface_hub import snapshot_download
from transformers import PreTrainedModel
from transformers.dynamic_module_utils import custom_object_save, get_class_from_dynamic_module

from .configuration import BertWithDomainCNNConfig, Json
from .errors import CatError

PREFIX = "encoder_code_"  # of its files in a checkpoint, whose own may have the same names
HOW_TO_TRUST = "Read it, and then pass --trust-remote-code, or trust_remote_code=True in Python."


def is_custom(kind: type) -> bool:
    return kind.__module__.startswith("transformers_modules.")


def describe_code(encoder: PreTrainedModel) -> list[str]:
    """The config's class and the model's: `module.Class`, or a name that transformers exports."""
    return [
        f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}"
        if is_custom(kind)
        else kind.__name__
        for kind in (type(encoder.config), type(encoder))
    ]


def save_code(encoder: PreTrainedModel, checkpoint: str | Path) -> None:
    with TemporaryDirectory() as scratch:
        for part in (encoder.config, encoder):
            if is_custom(type(part)):
                custom_object_save(part, scratch)
        for file in Path(scratch).iterdir():
            shutil.copyfile(file, Path(checkpoint, PREFIX + file.name))


def custom_encoder(config: BertWithDomainCNNConfig, trust: Json | None) -> PreTrainedModel:
    """An encoder without weights. `trust` is the caller's consent, and holds the Hub's options."""
    held, source = config.encoder_config, config.name_or_path
    if held.classes is None:
        if trust is None:
            raise CatError(
                f"The encoder of '{source}' runs its own code, in {PREFIX}*.py. {HOW_TO_TRUST}"
            )
        if not Path(source).is_dir():
            source = snapshot_download(source, allow_patterns=f"{PREFIX}*.py", **trust)
        held.classes = _import(config.encoder_code, Path(source))
    config_class, model_class = held.classes
    return model_class(config_class.from_dict(held.to_dict()))


def _import(names: list[str], checkpoint: Path) -> list[type]:
    code = {file.name: file.read_bytes() for file in sorted(checkpoint.glob(f"{PREFIX}*.py"))}
    with TemporaryDirectory() as scratch:
        # transformers names its lasting copy after the folder.
        folder = Path(scratch, PREFIX + hashlib.sha256(repr(code).encode()).hexdigest()[:16])
        folder.mkdir()
        for name, content in code.items():
            (folder / name.removeprefix(PREFIX)).write_bytes(content)
        return [
            get_class_from_dynamic_module(name, str(folder))
            if "." in name
            else getattr(transformers, name)
            for name in names
        ]
