"""Save a model whole or not at all, and load one or say plainly why not."""

import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, PreTrainedTokenizerBase

from hf_cat.compute.branches import check_finite
from hf_cat.compute.processes import state
from hf_cat.errors import CatError
from hf_cat.files.atomic import atomic_folder, check_output
from hf_cat.hub.card import CARD, has_own_card
from hf_cat.hub.loading import expand_home, is_export
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.encoders import first_line, has_no_vocabulary, needs_absent_hub, why_not_loaded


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
            model.save_pretrained(draft)
            for name, make in (extras or {}).items():
                _write_extra(draft / name, make)
    state().wait_for_everyone()


def load_checkpoint(name: str | Path, **hub_options: Any) -> BertWithDomainCNN:
    """A model and its tokenizer, from a folder or a Hub id."""
    name = expand_home(name)
    if is_export(name):
        raise CatError(f"'{name}' is an ONNX export. Give the model that it was made from.")
    offline = hub_options.get("local_files_only") or needs_absent_hub(str(name))
    hub_options["local_files_only"] = offline
    with _plain_errors(name, offline):
        tokenizer = load_tokenizer(name, **hub_options)
        model = BertWithDomainCNN.from_pretrained(str(name), **hub_options)
    check_finite(model, f"The model '{name}' is damaged. Train it again.")
    model.tokenizer = tokenizer
    return model.to(state().device)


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


def load_tokenizer(name: str | Path, **hub_options: Any) -> PreTrainedTokenizerBase:
    settings, _ = BertWithDomainCNNConfig.get_config_dict(str(name), **hub_options)
    if settings.get("model_type") != BertWithDomainCNNConfig.model_type:
        raise CatError(f"'{name}' is not an hf_cat model. Make one with `hf-cat train`.")
    absent = Path(name).is_dir() and not any(Path(name).rglob("tokenizer*.json"))
    tokenizer: PreTrainedTokenizerBase = (
        None if absent else AutoTokenizer.from_pretrained(str(name), **hub_options)
    )
    if absent or has_no_vocabulary(tokenizer) or tokenizer.pad_token is None:
        raise CatError(f"Cannot load the model '{name}'. Its tokenizer files are missing.")
    return tokenizer


@contextmanager
def _plain_errors(name: str | Path, offline: bool) -> Iterator[None]:
    try:
        yield
    except CatError:
        raise
    except Exception as error:  # each library below has its own kinds of error
        reason = why_not_loaded(str(name), error, offline)
        raise CatError(f"Cannot load the model '{name}'. {reason}") from error


def _write_extra(path: Path, make: Callable[[], str]) -> None:
    try:
        path.write_text(make(), encoding="utf-8")
    except Exception as error:  # nothing here is worth the weights
        path.unlink(missing_ok=True)
        warnings.warn(f"The model is saved without {path.name}: {first_line(error)}", stacklevel=3)
