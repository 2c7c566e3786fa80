"""Teach PEFT this model: where LoRA goes, which parts an adapter keeps, and where its base is.

`hf_cat` imports this once peft is imported. PEFT has no hook for a model to do these, so this wraps
the constructor of its classifiers, and leaves every other kind of model as it was.
"""

import json
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from peft import PeftConfig, PeftModelForSequenceClassification
from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING
from transformers import AutoTokenizer
from wrapt import wrap_function_wrapper

from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.peft_files import BASE_WEIGHTS, is_adapters_base, load_fitted, save_fitted
from hf_cat.model.pooling import LEARNED_POOLINGS

# What the encoder families call attention's query and value, or the layer that joins them.
LORA_TARGETS = r"encoder\..*\.((query|value|q|v)(_proj|_lin)?|Wqkv|qkv_proj|c_attn|query_key_value)"


def trained_parts(model: BertWithDomainCNN) -> list[str]:
    """The modules that train whole, beside the encoder."""
    names = ["classifier"]
    if model.cnn is not None:
        names.append("cnn")
    if model.config.pooling in LEARNED_POOLINGS:
        names.append("pooling")
    return names


class CatPeftModel(PeftModelForSequenceClassification):
    """Saves an adapter that opens again, even if its base was never saved."""

    _repo_id: str | None = None  # during a push

    def add_adapter(
        self, adapter_name: str, peft_config: PeftConfig, *args: object, **kwargs: object
    ) -> None:
        _keep_trained_parts(self.get_base_model(), peft_config)
        super().add_adapter(adapter_name, peft_config, *args, **kwargs)

    def load_adapter(self, model_id: str, *args: object, **kwargs: object) -> object:
        report = super().load_adapter(model_id, *args, **kwargs)
        self.get_base_model().set_abstention(None)
        load_fitted(self.config, str(model_id), kwargs)
        return report

    def merge_and_unload(self, *args: object, **kwargs: object) -> BertWithDomainCNN:
        model = self.base_model.merge_and_unload(*args, **kwargs)
        model._differs_from_source = True
        return model

    def save_pretrained(self, save_directory: str | Path, *args: object, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        if not self.get_base_model()._saves_here(kwargs.get("is_main_process", True)):
            return
        for name in kwargs.get("selected_adapters") or self.peft_config:
            folder = Path(save_directory, "" if name == "default" else name)
            save_fitted(self.config, folder)
            if self._lacks_base:
                self._save_base(folder)
            elif (folder / BASE_WEIGHTS).exists():  # an earlier adapter's, which would be used
                (folder / BASE_WEIGHTS).unlink()
                (folder / "config.json").unlink(missing_ok=True)

    def push_to_hub(self, repo_id: str, **options: Any) -> object:
        from hf_cat.hub.push import open_repository  # which imports much that PEFT does not need

        private, token = options.get("private"), options.get("token")
        self._repo_id = open_repository(repo_id, private, token, self.get_base_model().config)
        try:
            return super().push_to_hub(self._repo_id, **options)
        finally:
            self._repo_id = None

    @property
    def _lacks_base(self) -> bool:
        """Whether a reader of the adapter could not load its base by name."""
        model = self.get_base_model()
        if not model.name_or_path or model._differs_from_source:
            return True
        return self._repo_id is not None and Path(model.name_or_path).exists()

    def _save_base(self, folder: Path) -> None:
        base = deepcopy(self).unload()
        if base.tokenizer is None:
            base.tokenizer = AutoTokenizer.from_pretrained(base.name_or_path)
        with TemporaryDirectory(dir=folder) as draft:
            base.save_pretrained(draft)
            Path(draft, "README.md").unlink(missing_ok=True)
            Path(draft, "model.safetensors").replace(folder / BASE_WEIGHTS)
            for path in [path for path in Path(draft).rglob("*") if path.is_file()]:
                (place := folder / path.relative_to(draft)).parent.mkdir(exist_ok=True)
                path.replace(place)
        _edit(folder / "config.json", transformers_weights=BASE_WEIGHTS)
        home = self._repo_id or str(folder.resolve())
        _edit(folder / "adapter_config.json", base_model_name_or_path=home, revision=None)


def _edit(path: Path, **changes: str | None) -> None:
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes, indent=2), encoding="utf-8")


def _keep_trained_parts(model: BertWithDomainCNN, config: PeftConfig) -> None:
    named = getattr(config, "modules_to_save", None) or []
    # PEFT has added "score" to the config of a saved adapter, which holds only what it names.
    if hasattr(config, "modules_to_save") and "score" not in named:
        config.modules_to_save = list(dict.fromkeys([*named, *trained_parts(model)]))


def _construct(
    construct: Callable[..., None],
    wrapper: PeftModelForSequenceClassification,
    args: tuple[object, ...],
    kwargs: dict[str, object],
) -> None:
    given = dict(zip(("model", "peft_config", "adapter_name"), args, strict=False)) | kwargs
    if isinstance(model := given.get("model"), BertWithDomainCNN):
        _keep_trained_parts(model, given["peft_config"])
        if is_adapters_base(model.config) and model._hf_peft_config_loaded:
            # transformers has loaded the adapter that lay beside this base. PEFT takes it over.
            model._hf_peft_config_loaded = False
            if set(model.peft_config) == {given.get("adapter_name", "default")}:
                del model.peft_config
        if type(wrapper) is PeftModelForSequenceClassification:
            wrapper.__class__ = CatPeftModel
    construct(*args, **kwargs)


TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING[BertWithDomainCNNConfig.model_type] = (
    LORA_TARGETS
)
wrap_function_wrapper(PeftModelForSequenceClassification, "__init__", _construct)
