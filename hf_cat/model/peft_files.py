"""What a PEFT adapter's folder holds beside PEFT's own files."""

import json
from importlib import import_module
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from torch import nn

from .configuration import BertWithDomainCNNConfig, Json

HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only")
# Not `model.safetensors`, which `Trainer` would resume from in place of the adapter.
BASE_WEIGHTS = "base_model.safetensors"
# Not `config.json`, which transformers would take to mean that the base is there too.
FITTED_FILE = "fitted_config.json"
FITTED = (
    *("id2label", "classes", "matrix_columns", "class_label_names", "problem_type", "thresholds"),
    *("alpha", "target_mean", "target_scale", "max_tokens", "window", "vocabulary"),
    *("text_columns", "label_columns", "label_codes", "training_summary"),
)


def is_adapters_base(config: BertWithDomainCNNConfig) -> bool:
    return getattr(config, "transformers_weights", None) == BASE_WEIGHTS


def save_fitted(config: BertWithDomainCNNConfig, folder: Path) -> None:
    config.id2label = config.id2label  # in case it was edited in place
    values = {name: getattr(config, name) for name in FITTED}
    (folder / FITTED_FILE).write_text(json.dumps(values, indent=2), encoding="utf-8")


def load_with_peft(model: nn.Module, source: str, name: str, options: Json) -> None:
    """Fill an adapter that is already in place. A missing weight is a `KeyError`."""
    peft = import_module("peft")  # a plain import would make every checkpoint need it
    where = {key: options[key] for key in (*HUB_OPTIONS, "subfolder") if options.get(key)}
    weights = peft.load_peft_weights(source, device="cpu", **where)
    weights = {key.removeprefix("base_model.model."): value for key, value in weights.items()}
    report = peft.set_peft_model_state_dict(model, weights, name)
    if missing := [key for key in report.missing_keys if f".{name}." in key]:
        raise KeyError(missing[0])


def load_fitted(config: BertWithDomainCNNConfig, source: str, options: Json) -> None:
    """Take an adapter's values, from its folder or its Hub id. It need not have any."""
    subfolder = options.get("subfolder") or ""
    path = Path(source, subfolder, FITTED_FILE)
    if not Path(source).is_dir():
        where = {name: options[name] for name in HUB_OPTIONS if name in options}
        try:
            path = Path(hf_hub_download(source, FITTED_FILE, subfolder=subfolder, **where))
        except EntryNotFoundError:
            return
    if path.exists():
        # An earlier adapter names no vocabulary, and its tables replace the base's all the same.
        values = {"vocabulary": None} | json.loads(path.read_bytes())
        config.update({name: values[name] for name in FITTED if name in values})
