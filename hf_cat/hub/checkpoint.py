"""Save a model whole or not at all, and load one or say plainly why not."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

from hf_cat.errors import CatError
from hf_cat.model import BertWithDomainCNN, BertWithDomainCNNConfig
from hf_cat.model.encoders import first_line, has_no_vocabulary, needs_absent_hub, why_not_loaded
from hf_cat.outputs import atomic_folder, check_output
from hf_cat.training.inference import Predictor
from hf_cat.training.processes import state


def save_checkpoint(
    model: BertWithDomainCNN,
    folder: str | Path,
    extras: Mapping[str, Callable[[], str]] | None = None,
) -> None:
    """Save on the main process. `extras` make further text files, and may fail with a warning."""
    if state().is_main_process:
        check_output(folder, overwrite=True, folder=True)
        with atomic_folder(folder) as draft:
            model.save_pretrained(draft)
            for name, make in (extras or {}).items():
                _write_extra(draft / name, make)
    state().wait_for_everyone()


def load_checkpoint(name: str | Path, **hub_options: Any) -> BertWithDomainCNN:
    """A model and its tokenizer, from a folder or a Hub id."""
    offline = hub_options.get("local_files_only") or needs_absent_hub(str(name))
    hub_options["local_files_only"] = offline
    try:
        settings, _ = BertWithDomainCNNConfig.get_config_dict(str(name), **hub_options)
        if settings.get("model_type") != BertWithDomainCNNConfig.model_type:
            raise CatError(f"'{name}' is not an hf_cat model. Make one with `hf-cat train`.")
        model = BertWithDomainCNN.from_pretrained(str(name), **hub_options)
        model.tokenizer = AutoTokenizer.from_pretrained(str(name), **hub_options)
    except CatError:
        raise
    except Exception as error:  # each library below has its own kinds of error
        reason = why_not_loaded(str(name), error, offline)
        raise CatError(f"Cannot load the model '{name}'. {reason}") from error
    if has_no_vocabulary(model.tokenizer) or model.tokenizer.pad_token is None:
        raise CatError(f"Cannot load the model '{name}'. Its tokenizer files are missing.")
    return model.to(state().device)


def load_predictor(name: str | Path) -> Predictor:
    return Predictor(load_checkpoint(name))


def _write_extra(path: Path, make: Callable[[], str]) -> None:
    try:
        path.write_text(make(), encoding="utf-8")
    except Exception as error:  # nothing here is worth the weights
        path.unlink(missing_ok=True)
        warnings.warn(f"The model is saved without {path.name}: {first_line(error)}", stacklevel=3)
