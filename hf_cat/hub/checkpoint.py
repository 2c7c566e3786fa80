"""Save a model whole or not at all, and load one or say plainly why not."""

import json
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, PreTrainedTokenizerBase
from transformers.utils import find_adapter_config_file

from hf_cat.errors import CatError
from hf_cat.features.branches import check_finite
from hf_cat.features.processes import state
from hf_cat.files.atomic import atomic_folder, check_output, set_aside
from hf_cat.hub.card import CARD, has_own_card
from hf_cat.hub.loading import is_export, locate
from hf_cat.hub.model_files import MODEL_FILES
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.configuration import Json
from hf_cat.model.encoders import first_line, has_no_vocabulary, needs_absent_hub, why_not_loaded
from hf_cat.model.peft_files import HUB_OPTIONS


def save_checkpoint(
    model: BertWithDomainCNN,
    folder: str | Path,
    extras: Mapping[str, Callable[[], str]] | None = None,
    overwrite: bool = True,
) -> None:
    """Save on the main process. `extras` make further text files, and may fail with a warning."""
    if state().is_main_process:
        check_output(folder, overwrite=True, folder=True)
        with atomic_folder(folder, overwrite=overwrite) as draft:
            if has_own_card(folder):
                shutil.copy(Path(folder, CARD).expanduser(), draft)
            # A user's own, which the folder's list may count among ours.
            if (handler := Path(folder, "handler.py").expanduser()).is_file():
                shutil.copy(handler, draft)
            model.save_pretrained(draft)
            for name, make in (extras or {}).items():
                _write_extra(draft / name, make)
            written = {file.name for file in draft.iterdir()}
        for file in Path(folder).expanduser().iterdir():
            if MODEL_FILES.fullmatch(file.name) and file.name not in written:
                set_aside(file, file)
    state().wait_for_everyone()


def load_checkpoint(name: str | Path, **hub_options: Any) -> BertWithDomainCNN:
    """A model and its tokenizer, from a folder or a Hub id."""
    name = locate(name)
    if is_export(name):
        raise CatError(f"'{name}' is an ONNX export. Give the model that it was made from.")
    offline = hub_options.get("local_files_only") or needs_absent_hub(str(name))
    hub_options["local_files_only"] = offline
    hub_options.setdefault("trust_remote_code", False)  # or transformers may stop to ask
    with _plain_errors(name, offline):
        where = {key: hub_options[key] for key in HUB_OPTIONS if key in hub_options}
        if adapter := find_adapter_config_file(str(name), **where):
            model, tokenizer = _load_merged(str(name), Path(adapter), hub_options, where)
        else:
            tokenizer = load_tokenizer(name, **hub_options)
            model = BertWithDomainCNN.from_pretrained(str(name), **hub_options)
    check_finite(model, f"The model '{name}' is damaged. Train it again.")
    model.tokenizer = tokenizer
    return model.to(state().device)


def _load_merged(
    name: str, adapter_config: Path, hub_options: Json, where: Json
) -> tuple[BertWithDomainCNN, PreTrainedTokenizerBase]:
    """A PEFT adapter, merged into its base, which is beside it or where its config says."""
    from peft import PeftModel

    adapter, base = json.loads(adapter_config.read_bytes()), name
    if not Path(name, "config.json").exists():
        base = adapter.get("base_model_name_or_path")
    if not base:
        raise CatError(
            f"The adapter '{name}' names no base model. Put it on one with "
            "PeftModel.from_pretrained, and save it again."
        )
    if base != name:
        base = str(locate(base))
        hub_options = hub_options | {"revision": adapter.get("revision") or "main"}
    with _plain_errors(base, where["local_files_only"], f"the base of '{name}',"):
        tokenizer = load_tokenizer(base, **hub_options)
        model = BertWithDomainCNN.from_pretrained(base, **hub_options)
    return PeftModel.from_pretrained(model, name, **where).merge_and_unload(), tokenizer


def with_tokenizer(model: object) -> BertWithDomainCNN:
    """`from_pretrained` leaves the tokenizer where it found the model, so fetch it from there."""
    if not isinstance(model, BertWithDomainCNN):
        raise CatError(
            f"Expected a trained hf_cat model or its folder, not {type(model).__name__}."
        )
    if model.tokenizer is None:
        try:
            model.tokenizer = AutoTokenizer.from_pretrained(model.name_or_path)
        except Exception as error:
            raise CatError("This needs a tokenizer. Set `model.tokenizer` first.") from error
    return model


def load_tokenizer(name: str | Path, **hub_options: object) -> PreTrainedTokenizerBase:
    settings, _ = BertWithDomainCNNConfig.get_config_dict(str(name), **hub_options)
    if settings.get("model_type") != BertWithDomainCNNConfig.model_type:
        raise CatError(f"'{name}' is not an hf_cat model. Make one with `hf-cat train`.")
    is_absent = Path(name).is_dir() and not any(Path(name).rglob("tokenizer*.json"))
    tokenizer = None if is_absent else AutoTokenizer.from_pretrained(str(name), **hub_options)
    if tokenizer is None or has_no_vocabulary(tokenizer) or tokenizer.pad_token is None:
        raise CatError(f"Cannot load the model '{name}'. Its tokenizer files are missing.")
    return tokenizer


@contextmanager
def _plain_errors(name: str | Path, offline: bool, what: str = "the model") -> Iterator[None]:
    try:
        yield
    except CatError:
        raise
    except Exception as error:  # each library below has its own kinds of error
        reason = why_not_loaded(str(name), error, offline)
        raise CatError(f"Cannot load {what} '{name}'. {reason}") from error


def _write_extra(path: Path, make: Callable[[], str]) -> None:
    try:
        path.write_text(make(), encoding="utf-8")
    except Exception as error:  # nothing here is worth the weights
        path.unlink(missing_ok=True)
        warnings.warn(f"The model is saved without {path.name}: {first_line(error)}", stacklevel=3)
